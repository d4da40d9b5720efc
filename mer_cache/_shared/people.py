"""Decide which clips show the same person, from their names and frames. docs/training.md states the rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mer_cache._shared.fingerprints import COLUMN
from mer_cache._shared.person_links import Links, Trace, listed, new_trace, parse_trace

ClipRow = Mapping[str, Any]  # a row of a bundle's table of clips


UNKNOWN = "unknown"  # the subject of a clip whose person nobody has named yet

# Three cameras, each in a short and a long release, filmed the same people.
SMIC = ("smic", "smic_vis", "smic_nir", "smic_e", "smic_e_vis", "smic_e_nir")

IDENTITY = ""  # the key that `identify` adds to a row; no column can have this name
JOIN_OPENINGS = ("one person", "one dataset", "different people")  # of the lines from `joins`


class Identity(NamedTuple):
    person: str
    video: str
    source: str
    aliases: tuple[str, ...]  # all of the person's names, and a trace of each of their clips
    remarks: tuple[tuple[str, str], ...]  # about the person: a line's template, and the names that go into it


def identify(clips: Sequence[ClipRow], values: Sequence[Sequence[str]] | None = None) -> list[ClipRow]:
    """Add an identity to each row, so that `person`, `video` and `source` agree for rows that belong together.

    `values` has, for each clip, the hashes of its arrays that are too varied to be equal to another clip's by chance.
    Give all the clips of a bundle, since any of them may link two names.
    """
    traces = [_trace(clip, hashes) for clip, hashes in zip(clips, values or [()] * len(clips), strict=True)]
    links = Links(trace for trace in traces if trace.subject != UNKNOWN)  # an unknown subject links no names
    aliases, remarks = links.aliases(), links.remarks()
    rows: list[ClipRow] = []
    for clip, trace in zip(clips, traces, strict=True):
        who = links.people.find(trace.person)
        found = links.videos.find(trace.video), links.sources.find(trace.source)
        rows.append({**clip, IDENTITY: Identity(who, *found, aliases.get(who, ()), remarks.get(who, ()))})
    return rows


def corpus(clip: ClipRow) -> str:
    """The published dataset that a clip comes from, whatever a bundle calls it. Otherwise, its dataset's name."""
    return clip["corpus"] or clip["dataset"]


def person(clip: ClipRow) -> str:
    """A key for the clip's person. Without `identify`, this, `video` and `source` use only the row's names."""
    return _identity(clip).person


def video(clip: ClipRow) -> str:
    """A key that is equal for copies of a clip, and for clips of one face that overlap."""
    return _identity(clip).video


def source(clip: ClipRow) -> str:
    """A key that is equal for datasets that give the same names to the same people."""
    return _identity(clip).source


def count_people(clips: Iterable[ClipRow]) -> int:
    return len({person(clip) for clip in clips if clip["subject"] != UNKNOWN})


def known_as(clips: Iterable[ClipRow]) -> list[set[str]]:
    """For each clip, all the texts that identify its person. A saved model keeps them, for `are_new`."""
    return [set(_identity(clip).aliases) for clip in clips]


def are_new(clips: Sequence[ClipRow], known: Collection[str]) -> list[bool]:
    """For each row from `identify`, whether its person is not among the `known`. An unknown subject is never new."""
    ours = {person(clip): _identity(clip).aliases for clip in clips}
    sides = ((False, set().union(*ours.values())), (True, known))
    traces = [trace for saved, texts in sides for text in sorted(texts) if (trace := parse_trace(text, saved))]
    people = Links(traces).people
    seen = {people.find(name) for name in (*known, *(trace.person for trace in traces if trace.saved))}
    new = {who for who, aliases in ours.items() if seen.isdisjoint(map(people.find, aliases))}
    return [clip["subject"] != UNKNOWN and person(clip) in new for clip in clips]


def joins(clips: Iterable[ClipRow]) -> list[str]:
    """Lines that say which names count as one person, and why. They accompany every count and score."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    datasets: dict[str, set[str]] = defaultdict(set)
    for clip in clips:
        for line, names in _identity(clip).remarks:
            found[line][names] = None
        datasets[source(clip)].add(clip["dataset"])
    for joined in (joined for joined in datasets.values() if len(joined) > 1):
        found["one dataset: {}, because they name the same people"][listed(joined, " = ")] = None
    return [line.format(listed(groups, "; ")) for line, groups in sorted(found.items())]


def _identity(clip: ClipRow) -> Identity:
    if isinstance(found := clip.get(IDENTITY), Identity):
        return found
    trace = _trace(clip, ())
    return Identity(trace.person, trace.video, trace.source, (trace.person,), ())


def _named_source(clip: ClipRow) -> str:
    return "smic" if corpus(clip) in SMIC else corpus(clip)


def _trace(clip: ClipRow, values: Sequence[str]) -> Trace:
    names = _named_source(clip), clip["dataset"], clip["subject"], clip["clip"]
    return new_trace(*names, values, clip.get(COLUMN) or "", False)
