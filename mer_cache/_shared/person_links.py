"""Join the names that belong to one person, from what is known of each clip.

If the evidence is unclear, two names count as one person. That mistake only costs a fold, but the opposite one leaks.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from mer_cache._shared.fingerprints import Fingerprint, parse_fingerprint

SHOWN = 3  # groups of names in a remark
SAME_FRAMES = "they have frames in common"
SAME_VALUES = "they have clips with equal feature values"
SAME_FOLDER = "they have the same subject name and their files are in one folder"
SAME_RECORDING = "they are cut from one recording"
SAME_CORPUS = "they are one subject of a published dataset"
SAME_NAMING = "they have the same subject name in datasets that share other people"


def _names(group: str, subject: str, clip: str, own_group: str) -> tuple[str, str]:
    """The person and the video, as the dataset `group` would call them.

    SMIC's releases spell one person as s1 and as s01. 4DME gives two ids to some people: S13_1st and S13_2nd.
    """
    if group == "smic":
        subject, clip = (re.sub("^s0+", "s", name) for name in (subject, clip))
    who = re.sub(r"^([Ss]?[0-9]+)_.*", r"\1", subject) if "4dme" in (group.lower(), own_group.lower()) else subject
    return f"{group}/{who}", f"{group}/{subject}/{clip}"


class Trace(NamedTuple):
    """Everything that identifies the person in a clip. It is `saved` if it comes from a saved model."""

    source: str
    dataset: str
    subject: str
    clip: str
    values: Sequence[str]
    cell: str
    saved: bool
    fingerprint: Fingerprint | None
    person: str
    video: str


def new_trace(
    group: str, dataset: str, subject: str, clip: str, values: Sequence[str], cell: str, saved: bool
) -> Trace:
    found = parse_fingerprint(cell) if cell else None
    names = _names(group, subject, clip, group)
    return Trace(group, dataset, subject, clip, values, cell if found else "", saved, found, *names)


def _trace_text(trace: Trace) -> str:
    return json.dumps([*trace[:4], " ".join(trace.values), trace.cell])


def parse_trace(text: str, saved: bool) -> Trace | None:
    """None for a plain name, which is all that the models of earlier releases have."""
    try:
        match json.loads(text):
            case [str(group), str(dataset), str(subject), str(clip), str(values), str(cell)]:
                return new_trace(group, dataset, subject, clip, values.split(), cell, saved)
    except (ValueError, TypeError, RecursionError):
        pass
    return None


class _Groups:
    """A union-find. The first name in the alphabet stands for its group, so the order of the clips does not count."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}

    def find(self, name: str) -> str:
        while (parent := self.parents.get(name, name)) != name:
            self.parents[name] = name = self.parents.get(parent, parent)
        return name

    def join(self, one: str, other: str) -> bool:
        """Returns whether they were in different groups."""
        first, second = sorted((self.find(one), self.find(other)))
        if first != second:
            self.parents[second] = first
        return first != second


_Filmed = tuple[Trace, Fingerprint]


class Links:
    """The people, videos and sources of some clips."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        self.traces = sorted(traces, key=lambda trace: trace[:4])
        self.people, self.videos, self.sources = _Groups(), _Groups(), _Groups()
        self._reasons: list[tuple[str, str]] = []
        filmed = [(trace, trace.fingerprint) for trace in self.traces if trace.fingerprint]
        self._recordings = _shared(([found.recording], (trace, found)) for trace, found in filmed)
        for clips in self._recordings:
            self._join_overlapping(clips, by_span=True)
        for clips in _shared((found.frames, (trace, found)) for trace, found in filmed):
            self._join_overlapping(clips, by_span=False)
        for copies in _shared((trace.values, trace) for trace in self.traces):
            self._join_equal(copies)
        places = (([(key, _plain(t.subject)) for key in (f.recording, *f.folders)], (t, f)) for t, f in filmed)
        for clips in _shared(places):
            self._join_namesakes(clips)
        self._apart = [names for clips in self._recordings for names in self._join_spans(clips)]
        self._join_by_naming()

    def _join(self, one: Trace, other: Trace, reason: str) -> None:
        if self.people.join(one.person, other.person):
            self._reasons.append((one.person, reason))
        if one.subject == other.subject:
            self.sources.join(one.source, other.source)
        if reason in (SAME_FRAMES, SAME_VALUES):
            self.videos.join(one.video, other.video)

    def _join_overlapping(self, clips: list[_Filmed], by_span: bool) -> None:
        latest: list[_Filmed] = []  # for each face, the clip that ends last
        for trace, found in sorted(clips, key=lambda clip: clip[1].first):
            others, longest = [], (trace, found)
            for earlier in latest:
                if by_span and earlier[1].end < found.first:
                    continue
                if found.has_face_of(earlier[1]):
                    self._join(earlier[0], trace, SAME_FRAMES)
                    longest = earlier if earlier[1].end > longest[1].end else longest
                else:
                    others.append(earlier)
            latest = [*others, longest]

    def _join_equal(self, copies: list[Trace]) -> None:
        """Skip an array that several subjects of one dataset each have several times. It is a code, such as a class."""
        times = Counter((trace.saved, trace.dataset, trace.subject) for trace in copies)
        if max(Counter(key[:2] for key, count in times.items() if count > 1).values(), default=0) < 2:
            for trace in copies[1:]:
                self._join(copies[0], trace, SAME_VALUES)

    def _join_namesakes(self, clips: list[_Filmed]) -> None:
        """A sheet of conversations may be read twice, once for the left face and once for the right."""
        by_name: dict[str, dict[str, _Filmed]] = defaultdict(dict)
        for trace, found in clips:
            by_name[trace.person][found.recording] = trace, found
        for one, other in combinations(by_name.values(), 2):
            alike = [one[key][1].has_face_of(other[key][1]) for key in one.keys() & other.keys()]
            sides = sorted(sorted({found.face for _, found in own.values()}) for own in (one, other))
            if any(alike) or not (alike or sides == [["left"], ["right"]]):
                self._join(next(iter(one.values()))[0], next(iter(other.values()))[0], SAME_FOLDER)

    def _join_spans(self, clips: list[_Filmed]) -> Iterator[set[str]]:
        """A face is one person throughout a recording, unless a sheet names several people. Yields those names."""
        faces: list[list[_Filmed]] = []
        for clip in clips:
            if same := next((face for face in faces if clip[1].has_face_of(face[0][1])), None):
                same.append(clip)
            else:
                faces.append([clip])
        for traces in ([trace for trace, _ in face] for face in faces):
            named = {(trace.saved, trace.dataset, self.people.find(trace.person)) for trace in traces}
            if len(named) > len({sheet[:2] for sheet in named}):
                yield {trace.person for trace in traces}
            else:
                for trace in traces[1:]:
                    self._join(traces[0], trace, SAME_RECORDING)

    def _other_names(self) -> Iterator[tuple[Trace, str, str]]:
        """Each clip with the names that its person and video have in each dataset of its source."""
        alike: dict[str, set[str]] = defaultdict(set)
        for trace in self.traces:
            alike[self.sources.find(trace.source)].add(trace.source)
        for trace in self.traces:
            for group in sorted(alike[self.sources.find(trace.source)]):
                yield trace, *_names(group, trace.subject, trace.clip, trace.source)

    def _join_by_naming(self) -> None:
        first: dict[str, Trace] = {}
        for trace, name, _ in list(self._other_names()):
            self._join(first.setdefault(name, trace), trace, SAME_NAMING)
        # Two sheets over one folder may each count their clips from 1, so a name alone does not show a copy.
        unfilmed = {trace.source for trace in self.traces if not trace.fingerprint}
        videos: dict[str, Trace] = {}
        for trace, _, name in self._other_names():
            if unfilmed & {trace.source, (other := videos.setdefault(name, trace)).source}:
                self.videos.join(other.video, trace.video)

    def aliases(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, set[str]] = defaultdict(set)
        for trace, name, _ in self._other_names():
            found[self.people.find(trace.person)].add(name)
        for trace in self.traces:
            found[self.people.find(trace.person)].add(_trace_text(trace))
        return {who: tuple(sorted(texts)) for who, texts in found.items()}

    def remarks(self) -> dict[str, tuple[tuple[str, str], ...]]:
        names: dict[str, set[str]] = defaultdict(set)
        first: dict[str, str] = {}
        reasons = list(self._reasons)
        for trace in self.traces:
            names[self.people.find(trace.person)].add(name := f"{trace.dataset}/{trace.subject}")
            if first.setdefault(trace.person, name) != name:
                reasons.append((trace.person, SAME_CORPUS))
        found: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for who, reason in {(self.people.find(name), reason) for name, reason in reasons}:
            found[who].add((f"one person: {{}}, because {reason}", listed(names[who], " = ")))
        for people in ({self.people.find(name) for name in apart} for apart in self._apart):
            line = "different people: {}, as their sheet says, though they are cut from one recording"
            for who in people if len(people) > 1 else ():
                found[who].add((line, listed(people, ", ")))
        return {who: tuple(sorted(remarks)) for who, remarks in found.items()}


def _plain(subject: str) -> str:
    """One sheet may have S1 for another's s01."""
    return re.sub(r"(?<![0-9.])0+(?=[0-9])", "", subject.casefold())


def _shared(entries: Iterable[tuple[Iterable[Hashable], Any]]) -> list[list[Any]]:
    """For each key that several entries have, their items."""
    items = defaultdict(list)
    for keys, item in entries:
        for key in keys:
            items[key].append(item)
    return [found for found in items.values() if len(found) > 1]


def listed(names: Collection[str], between: str) -> str:
    return between.join(sorted(names)[:SHOWN]) + f" (and {len(names) - SHOWN} more)" * (len(names) > SHOWN)
