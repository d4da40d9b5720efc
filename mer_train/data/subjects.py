"""Find recordings that a bundle holds under two names, which would otherwise be trained and tested on at once."""

import hashlib
from collections.abc import Sequence

import numpy as np

from mer_cache._shared.people import ClipRow, identify
from mer_cache.read import Feature

SAMPLED = 256  # values, which are usually enough to show that an array is varied
# An equal array counts as a copy only if it has this many different steps between neighbouring values.
STEPS_OF_ROUND_NUMBERS, STEPS_OF_MEASUREMENTS = 16, 6


def mark_copies(clips: Sequence[ClipRow], features: Sequence[Feature]) -> list[ClipRow]:
    """The rows with who is in them, from their names, their fingerprints and these features' values.

    Give all the clips of the bundle, in any order: one that takes no part in a task may still link two names.
    """
    hashes: dict[str, list[str]] = {clip["clip_id"]: [] for clip in clips}
    for feature in features:
        for clip_id, array in zip(feature.clip_ids, feature, strict=True):
            if clip_id in hashes and (found := _distinctive_hash(np.ravel(array))):
                hashes[clip_id].append(found)
    return identify(clips, [hashes[clip["clip_id"]] for clip in clips])


def _distinctive_hash(values: np.ndarray) -> str | None:
    """None if two people could have these values by chance. Saved models hold these hashes, so keep the formula."""
    if values.dtype != np.uint8:
        with np.errstate(over="ignore"):
            values = values.astype("<f4", copy=False)
    middle = values[len(values) // 2 :][:SAMPLED]
    return hashlib.sha256(values.data).hexdigest()[:16] if _is_varied(middle) or _is_varied(values) else None


def _is_varied(values: np.ndarray) -> bool:
    """Counting steps, not values, also rules out a run of frame numbers or of times."""
    if len(values) <= STEPS_OF_MEASUREMENTS:
        return False
    with np.errstate(all="ignore"):
        steps = np.subtract(values[1:], values[:-1], dtype=np.float32)
        count = len(np.unique(np.rint(steps * (1000 / np.abs(steps).max()))))
        if count >= STEPS_OF_ROUND_NUMBERS:
            return True
        return min(count, len(np.unique(values[values.round(2) != values]))) >= STEPS_OF_MEASUREMENTS
