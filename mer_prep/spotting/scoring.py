"""Score spotted events against true ones. An interval includes both ends, and a hit is an IoU of 0.5 or more."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

TYPES = ("micro", "macro")
OVERALL, ANY_TYPE = "overall", "any type"


class Interval(NamedTuple):
    """An event, spotted or true. Only those of one `recording` can hit each other."""

    recording: str
    onset: int
    offset: int
    type: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Counts:
    """`tp` of the `true` events were hit by the `spotted` ones. Counts of several recordings or types add up."""

    tp: int = 0
    spotted: int = 0
    true: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.tp + other.tp, self.spotted + other.spotted, self.true + other.true)

    @property
    def fp(self) -> int:
        return self.spotted - self.tp

    @property
    def fn(self) -> int:
        return self.true - self.tp

    @property
    def precision(self) -> float:
        return _fraction(self.tp, self.spotted)

    @property
    def recall(self) -> float:
        return _fraction(self.tp, self.true)

    @property
    def f1(self) -> float:
        return _fraction(2 * self.tp, self.spotted + self.true)


class SpotThenRecognise(NamedTuple):
    """`analysis` is the F1 of the class-mean precision and the class-mean recall of the labels of `judged` hits."""

    spotting: Counts
    analysis: float
    judged: int

    @property
    def score(self) -> float:
        return self.spotting.f1 * self.analysis


Rule = Callable[[Sequence[Interval], Sequence[Interval]], Counts]


def any_hit(spotted: Sequence[Interval], true: Sequence[Interval]) -> Counts:
    """The MEGC rule: a true event counts if anything hits it, so one spotted event can give several TP."""
    return Counts(len({event for event, _, _ in hits(spotted, true)}), len(spotted), len(true))


def one_to_one(spotted: Sequence[Interval], true: Sequence[Interval]) -> Counts:
    return Counts(len(match(spotted, true)), len(spotted), len(true))


RULES: dict[str, Rule] = {"megc": any_hit, "one-to-one": one_to_one}


def by_type(spotted: Sequence[Interval], true: Sequence[Interval], rule: Rule = one_to_one) -> dict[str, Counts]:
    """`micro` and `macro` matched separately, their sum `overall`, and `any type`, which is matched regardless of type.

    If any event has no type, the result has only `any type`.
    """
    counts = {}
    if all(event.type for event in (*spotted, *true)):
        for kind in TYPES:
            counts[kind] = rule(*([event for event in events if event.type == kind] for events in (spotted, true)))
        counts[OVERALL] = sum(counts.values(), Counts())
    return counts | {ANY_TYPE: rule(spotted, true)}


def match(spotted: Sequence[Interval], true: Sequence[Interval]) -> list[tuple[Interval, Interval]]:
    """The largest one-to-one matching of spotted and true events. Ties are broken by the total overlap.

    Types and labels are ignored.
    """
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    spotted, true = (sorted(events, key=lambda event: event[:3]) for events in (spotted, true))
    # Each true event has an extra column that means "unmatched". It costs more than any gain in overlap.
    edges = [(event, other, 2 - iou) for event, other, iou in hits(spotted, true)]
    if not edges:
        return []
    edges += [(event, len(spotted) + event, len(true) + 2) for event in range(len(true))]
    rows, columns, costs = zip(*edges, strict=True)
    pairs = zip(*min_weight_full_bipartite_matching(csr_matrix((costs, (rows, columns)))), strict=True)
    return [(spotted[other], true[event]) for event, other in pairs if other < len(spotted)]


def spot_then_recognise(
    spotted: Sequence[Interval], true: Sequence[Interval], classes: Collection[str] | None = None
) -> SpotThenRecognise:
    """STRS: the one-to-one F1 of all events, times the F1 of the labels of the hits.

    A hit's label is judged if its true event has one, and that is among `classes`. The means are over the true
    labels of those hits.
    """
    pairs = match(spotted, true)
    labels = [(a.label, b.label) for a, b in pairs if b.label and (classes is None or b.label in classes)]
    given, actual = Counter(label for label, _ in labels), Counter(label for _, label in labels)
    right = Counter(label for label, other in labels if label == other)
    precision, recall = (
        fmean([_fraction(right[label], among[label]) for label in actual] or [0]) for among in (given, actual)
    )
    analysis = _fraction(2 * precision * recall, precision + recall)
    return SpotThenRecognise(Counts(len(pairs), len(spotted), len(true)), analysis, len(labels))


def hits(spotted: Sequence[Interval], true: Sequence[Interval]) -> Iterator[tuple[int, int, float]]:
    """The index of a true event, that of a spotted one that hits it, and their IoU."""
    onsets: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index in sorted(range(len(spotted)), key=lambda index: spotted[index].onset):
        onsets[spotted[index].recording].append((spotted[index].onset, index))
    for number, event in enumerate(true):
        # A spotted event that starts more than this event's length before it has an IoU below 0.5.
        near, length = onsets[event.recording], event.offset - event.onset + 1
        start, stop = bisect_left(near, (event.onset - length, 0)), bisect_right(near, (event.offset, len(spotted)))
        for _, index in near[start:stop]:
            other = spotted[index]
            shared = min(event.offset, other.offset) - max(event.onset, other.onset) + 1
            union = max(event.offset, other.offset) - min(event.onset, other.onset) + 1
            if 2 * shared >= union:
                yield number, index, shared / union


def _fraction(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
