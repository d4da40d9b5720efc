"""Find recordings that a bundle holds under two names, which would otherwise be trained and tested on at once."""

from collections.abc import Sequence

import numpy as np

from mer_cache._shared.people import ClipRow, person, source
from mer_cache.read import Feature


def mark_copies(clips: Sequence[ClipRow], feature: Feature) -> list[ClipRow]:
    """Two datasets are one source if a clip has the same subject, name and values in both."""
    first = {source(clip): source(clip) for clip in clips}
    namesakes: dict[tuple[str, str], list[ClipRow]] = {}
    for clip in clips:
        earlier = namesakes.setdefault((clip["subject"], clip["clip"]), [])
        for other in earlier:
            kept, merged = sorted([first[source(clip)], first[source(other)]])
            if kept != merged and _same(feature[clip["clip_id"]], feature[other["clip_id"]]):
                first = {name: kept if value == merged else value for name, value in first.items()}
        earlier.append(clip)
    return [{**clip, "copy_of": first[source(clip)]} for clip in clips]


def known_as(clips: Sequence[ClipRow]) -> list[set[str]]:
    """For each of the clips that `mark_copies` returned, its person under the name of every copy of its dataset.

    Which copy gives its name to the rest depends on the bundle, so people from two bundles are matched by all of them.
    """
    copies: dict[str, set[str]] = {}
    for clip in clips:
        copies.setdefault(source(clip), set()).add(source({**clip, "copy_of": None}))
    return [{person({**clip, "copy_of": name}) for name in copies[source(clip)]} for clip in clips]


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    """Constant values, such as the flow of a still clip, do not tell recordings apart."""
    return np.array_equal(one, other) and bool(one.min() < one.max())
