"""Score a file of spotted events against the truth: pair the recordings, align their frame numbers, apply the rules."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError, check_choice
from mer_prep.datasets.event_tables import EventTable, Listed, read_names, read_table, read_truth
from mer_prep.spotting.events import type_of
from mer_prep.spotting.names import Name, pair_names
from mer_prep.spotting.scoring import ANY_TYPE, RULES, Counts, Interval, SpotThenRecognise, by_type, spot_then_recognise

FilePath = str | PathLike[str]


@dataclass
class Scores:
    """The scores of one dataset. `counts` is by rule, `megc` or `one-to-one`, and then by type."""

    recordings: int
    counts: dict[str, dict[str, Counts]]
    strs: SpotThenRecognise | None  # if both sides have labels


@dataclass
class Comparison:
    """`notes` says what was assumed. A truth with no column `dataset` is the one dataset `all`."""

    datasets: dict[str, Scores]
    notes: list[str]

    def rows(self) -> list[dict[str, Any]]:
        """A record for each dataset, rule and type. STRS goes with the counts that it is made of."""
        return [
            {"dataset": dataset, "rule": rule, "type": kind}
            | {name: getattr(counts, name) for name in ("tp", "fp", "fn", "precision", "recall", "f1")}
            | (
                {"analysis_f1": scores.strs.analysis, "strs": scores.strs.score}
                if scores.strs and (rule, kind) == ("one-to-one", ANY_TYPE)
                else {"analysis_f1": None, "strs": None}
            )
            for dataset, scores in self.datasets.items()
            for rule, types in scores.counts.items()
            for kind, counts in types.items()
        ]


def score_events(
    events: FilePath,
    truth: FilePath,
    *,
    videos: FilePath | None = None,
    predictions: FilePath | None = None,
    dataset: str | None = None,
    fps: float | None = None,
    count_from: int | None = None,
    truth_count_from: int | None = None,
    classes: Collection[str] | None = None,
) -> Comparison:
    """Score any spotter's table of events against a table of true ones, or a long dataset's sheet or folder."""
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"--fps is {fps}. Give the frame rate of the recordings, such as 30.")
    for path in filter(None, (events, truth, videos, predictions)):
        if not Path(path).exists():
            raise InputError(f"{path} does not exist. Correct the path.")
    spotted, true = read_table(Path(events), Path(predictions) if predictions else None), read_truth(Path(truth))
    if dataset is not None:
        _keep_dataset(dataset, spotted, true)
    if not any(listed.events for listed in true.recordings.values()):
        raise InputError(f"{truth} lists no events. Give the table of true events with --truth.")
    notes = [f"{truth} was read by {true.reader}. Repaired events: {true.repaired}."] if true.reader else []
    partners = _partners(spotted, true, Path(videos) if videos else None, notes)
    shifts = _shifts(spotted, true, partners, count_from, truth_count_from, notes)

    groups: dict[str, list[Name]] = defaultdict(list)
    for name in dict.fromkeys([*true.recordings, *partners.values()]):
        groups[name.dataset].append(name)
    if fps and len({name.dataset for name in partners.values()}) > 1:
        notes.append(f"--fps {fps:g} is used for every dataset. If the frame rates differ, choose one with --dataset.")
    ours = {partner: name for name, partner in partners.items()}
    rate = fps or next(iter(true.recordings.values())).fps
    datasets = {}
    for group, names in groups.items():
        if ours and ours.keys().isdisjoint(names):
            notes.append(f"{group} is not scored, because {events} has none of its recordings.")
            continue
        found, known = list[Interval](), list[Interval]()
        for number, name in enumerate(names):
            known += _placed(true.recordings.get(name, Listed()), number, 0, rate)
            if name in ours:
                found += _placed(spotted.recordings[ours[name]], number, shifts[ours[name]], rate)
        if silent := [name for name in names if name not in ours and true.recordings[name].events]:
            notes.append(f"{events} lacks {_some(silent)}, so the true events there count as missed.")
        counts = {rule: by_type(found, known, function) for rule, function in RULES.items()}
        datasets[group or "all"] = Scores(len(names), counts, _recognition(found, known, classes, notes))
    for table in (spotted, true):
        if any(not event.type for listed in table.recordings.values() for event in listed.events):
            notes.append(
                f"Events without a type in {table.path} count as micro if they last at most 0.5 s at {rate:g} fps."
                if rate
                else f"Events in {table.path} have no type. For scores by type, give --fps or add a column type."
            )
    return Comparison(datasets, notes)


def _keep_dataset(dataset: str, *tables: EventTable) -> None:
    check_choice("dataset", dataset, sorted({name.dataset for table in tables for name in table.recordings} - {""}))
    for table in tables:
        if kept := {name: listed for name, listed in table.recordings.items() if name.dataset == dataset}:
            table.recordings = kept


def _partners(spotted: EventTable, true: EventTable, videos: Path | None, notes: list[str]) -> dict[Name, Name]:
    """Each spotted recording's name in the truth. One that has no true events gets a new name in its dataset."""
    pairs = pair_names(spotted.recordings, true.recordings)
    if respelt := [name for name, partner in pairs.items() if str(name) != str(partner)]:
        more = f" In all, {len(respelt)} names were paired with another spelling." * (len(respelt) > 1)
        notes.append(f"{respelt[0]} was paired with {pairs[respelt[0]]} in the ground truth.{more}")
    homes = {name.dataset: partner.dataset for name, partner in pairs.items()}
    forms = {name.form: partner.dataset for name, partner in pairs.items()}
    unknown = [name for name in spotted.recordings if name not in pairs]
    if others := {name.dataset for name in unknown if homes and name.dataset not in homes}:
        notes.append(
            f"The dataset {' and '.join(sorted(others))} is not scored, because it is not in the ground truth."
        )
        unknown = [name for name in unknown if name.dataset not in others]
    unpaired = sorted(
        name for name in true.recordings.keys() - pairs.values() if name.dataset in homes.values() or not homes
    )

    if videos:
        listed = read_names(videos)
        annotated = [name for name, each in true.recordings.items() if each.events]
        if lacking := sorted(set(annotated) - pair_names(annotated, listed).keys()):
            raise InputError(f"{videos} lacks {_some(lacking)} of {true.path}. List every recording under that name.")
        rest = listed - set(pair_names(true.recordings, listed).values())
        doubtful = sorted(set(unknown) - pair_names(unknown, rest).keys())
    else:
        # A name is not a misspelling if every true recording is paired, or if most names have its form and are paired.
        doubtful = [name for name in unknown if unpaired and (name.form not in forms or len(unknown) > len(pairs))]
        if twice := next(((name, other) for name in unknown for other in pairs if name.is_like(other)), None):
            raise InputError(
                f"{spotted.path} has both {twice[0]} and {twice[1]}. If they are one recording, use one spelling. "
                "Otherwise give them clearly different names."
            )
    if doubtful:
        theirs = [str(name) for name in unpaired or true.recordings]
        nearest = (get_close_matches(str(doubtful[0]), theirs, n=1) or theirs)[0]
        remedy = f"add it to {videos}" if videos else "list all recordings in a table, and give that with --videos"
        raise InputError(
            f"{true.path} lacks {_some(doubtful)} of {spotted.path}. "
            f"Use the names of the ground truth, such as {nearest}. If a recording has no true events, {remedy}."
        )
    if unknown:
        count = sum(len(spotted.recordings[name].events) for name in unknown)
        notes.append(f"The ground truth has no events in {_some(unknown)}. False positives there: {count}.")
    anywhere = next(iter(true.recordings)).dataset
    for name in unknown:
        pairs[name] = Name(repr(name), dataset=forms.get(name.form, homes.get(name.dataset, anywhere)))
    return pairs


def _shifts(
    spotted: EventTable,
    true: EventTable,
    partners: dict[Name, Name],
    count_from: int | None,
    truth_count_from: int | None,
    notes: list[str],
) -> dict[Name, int]:
    """What to add to each spotted recording's frame numbers, to get those of the truth."""
    if true.reader and truth_count_from is not None:
        raise InputError(f"the frame numbering of {true.reader} is already known. Remove --truth-count-from.")
    shifts, converted = dict.fromkeys(partners, 0), []
    for name, partner in partners.items():
        if partner not in true.recordings:
            continue
        listed, first = spotted.recordings[name], true.recordings[partner].first
        ours = listed.first if count_from is None else count_from
        theirs = first if truth_count_from is None else truth_count_from
        start = min((event.onset for event in listed.events), default=math.inf)
        if ours is not None and theirs is not None:
            shifts[name] = theirs - ours
            converted += [f"Frame {ours} of {name} is frame {theirs} in the ground truth"] * (ours != theirs)
        elif count_from is not None or truth_count_from is not None:
            raise InputError("one table's first frame is unknown. Give both --count-from and --truth-count-from.")
        elif theirs is not None and start < theirs:
            raise InputError(
                f"{spotted.path} has frame {start} of {name}, whose frames count from {theirs}. "
                "Use --count-from to give the number of a recording's first frame in that table."
            )
    if converted:
        more = f" In all, the frame numbers of {len(converted)} recordings were shifted." * (len(converted) > 1)
        notes.append(f"{converted[0]}.{more}")
    elif count_from is None and truth_count_from is None:
        options = "--count-from" if true.reader else "--count-from and --truth-count-from"
        notes.append(f"Frame numbers are compared as they are. If only one table counts from 0, give {options}.")
    return shifts


def _placed(listed: Listed, recording: int, shift: int, fps: float | None) -> Iterable[Interval]:
    for _, onset, offset, kind, label in listed.events:
        kind = kind or (type_of((offset - onset) / fps) if fps else None)
        yield Interval(str(recording), onset + shift, offset + shift, kind, label)


def _recognition(
    spotted: list[Interval], true: list[Interval], classes: Collection[str] | None, notes: list[str]
) -> SpotThenRecognise | None:
    given, actual = ({event.label for event in events if event.label} for events in (spotted, true))
    if not (given and actual):
        if classes:
            raise InputError("--classes needs labels in both tables. Add a column label, or remove --classes.")
        return None
    classes = [name.strip().lower() for name in classes] if classes else None
    for name in classes or ():
        check_choice("true label", name, sorted(actual), "--classes")
    if foreign := sorted(given - actual):
        notes.append(f"No true event has the label {' or '.join(foreign[:5])}, so that label is always wrong.")
    return spot_then_recognise(spotted, true, classes)


def _some(names: list[Name]) -> str:
    more = f" and {len(names) - 3} more" * (len(names) > 3)
    return f"the recording{'s' * (len(names) > 1)} {', '.join(map(str, names[:3]))}{more}"
