"""The folder that spotting gives, for the command and for the workflow: tables, exports and a report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mer_cache._shared.spreadsheet import csv_table
from mer_prep.report.recordings import PAGE, PAGES, write_report
from mer_prep.spotting.results import exports
from mer_prep.spotting.results.stored import Found, Row

EVENTS, UNSEEN, ELAN, SUBTITLES = "events.csv", "unseen.csv", "elan/{}.eaf", "subtitles/{}.srt"
NAMED = 20  # recordings in a summary
NAMED_SPANS = 3  # of a recording

Recordings = Sequence[tuple[Row, Found]]  # each with its `subject`, `name`, `path`, `fps` and stored `file`


def output_names(recordings: Sequence[str]) -> list[str]:
    """All that may be written for recordings of these names."""
    patterns = (ELAN, SUBTITLES, f"{PAGES}/{{}}.html")
    return [EVENTS, UNSEEN, PAGE, *(pattern.format(name) for name in recordings for pattern in patterns)]


def write_outputs(recordings: Recordings, folder: Path) -> None:
    def write(name: str, contents: str | bytes) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

    write(EVENTS, csv_table([row for one in recordings for row in exports.event_rows(*one)], exports.EVENT_COLUMNS))
    write(UNSEEN, csv_table([row for one in recordings for row in exports.unseen_rows(*one)], exports.UNSEEN_COLUMNS))
    for recording, found in recordings:
        if not found.problem:
            write(ELAN.format(recording["name"]), exports.elan(Path(recording["path"]), found))
            write(SUBTITLES.format(recording["name"]), exports.subtitles(found))
    write_report(recordings, folder)


def summary(recordings: Recordings) -> list[str]:
    """What was found in each, and what could not be seen."""
    seen, lines = [(recording["name"], found) for recording, found in recordings if not found.problem], []
    for name, found in seen if len(seen) <= NAMED else ():
        lines.append(f"{name}: {_counts([found])}")
        longest = sorted(found.unseen, key=lambda span: span["onset_s"] - span["offset_s"])[:NAMED_SPANS]
        for span in (span for span in found.unseen if span in longest):
            lines.append(f"  unseen from {span['onset_s']:.2f} s to {span['offset_s']:.2f} s: {span['reason']}")
        lines += [f"  and {more:,} shorter unseen, in {UNSEEN}"] if (more := len(found.unseen) - len(longest)) else []
    return lines + [f"{len(seen):,} recordings: {_counts([found for _, found in seen])}"] * (len(seen) > 1)


def _counts(spotted: Sequence[Found]) -> str:
    types = Counter(event["type"] for found in spotted for event in found.events)
    seconds, unseen = sum(found.seconds for found in spotted), sum(found.unseen_seconds for found in spotted)
    text = f"{types['micro']:,} micro and {types['macro']:,} macro events in {seconds:,.1f} s"
    return text + f", of which {unseen:,.1f} s could not be seen" * bool(unseen)
