"""The output folder of spotting, for the command and for the workflow: tables, exports and a report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mer_cache._shared.spreadsheet import csv_table
from mer_prep.report.recordings import PAGE, PAGES, write_report
from mer_prep.spotting.events import Reason
from mer_prep.spotting.results import exports
from mer_prep.spotting.results.stored import Found, Row

EVENTS, UNSEEN, ELAN, SUBTITLES = "events.csv", "unseen.csv", "elan/{}.eaf", "subtitles/{}.srt"
MOST_LISTED = 20  # recordings that a summary lists one by one
MOST_SPANS = 3  # unseen spans that it lists for a recording
CAUSES: dict[Reason, str] = {
    "no face": "no face was found",
    "turned away": "the face was turned away",
    "covered": "the face was covered",
    "scene cut": "the scene changed",
    "fast motion": "the head moved too fast",
}

Recordings = Sequence[tuple[Row, Found]]  # each with its `subject`, `name`, `path`, `fps` and stored `file`


def output_names(recordings: Sequence[str]) -> list[str]:
    """Every file that may be written for recordings with these names."""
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
    """Lines that say what was found in each recording, and where the face could not be analysed."""
    seen, lines = [(recording["name"], found) for recording, found in recordings if not found.problem], []
    for name, found in seen if len(seen) <= MOST_LISTED else ():
        lines.append(f"{name}: {_counts([found])}")
        longest = sorted(found.unseen, key=lambda span: span["onset_s"] - span["offset_s"])[:MOST_SPANS]
        for span in (span for span in found.unseen if span in longest):
            lines.append(f"  from {span['onset_s']:.2f} s to {span['offset_s']:.2f} s: {CAUSES[span['reason']]}")
        if len(found.unseen) > len(longest):
            lines.append(f"  These are the longest of {len(found.unseen):,} such spans. {UNSEEN} lists them all.")
    return lines + [f"{len(seen):,} recordings: {_counts([found for _, found in seen])}"] * (len(seen) > 1)


def _counts(spotted: Sequence[Found]) -> str:
    types = Counter(event["type"] for found in spotted for event in found.events)
    seconds, unseen = sum(found.seconds for found in spotted), sum(found.unseen_seconds for found in spotted)
    text = f"{types['micro']:,} micro and {types['macro']:,} macro events in {seconds:,.1f} s of video."
    return text + f" The face could not be analysed for {unseen:,.1f} s." * bool(unseen)
