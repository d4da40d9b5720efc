"""Decide which movements of the upper and the lower face are events of their own."""

from collections.abc import Sequence

import numpy as np

from mer_prep.spotting.following.skin import HALVES
from mer_prep.spotting.judging.half import Half, Movement


def movements(path: np.ndarray, causes: np.ndarray, rate: float, earlier: Sequence[Movement]) -> list[Movement]:
    """The events in a path, by their onsets, without those that were found `earlier`.

    `causes` is T×7: the position of the lids, and the head's six pose parameters.
    """
    halves = [Half(path, causes, rate, index) for index in range(len(HALVES))]
    kept = list(earlier)
    pulses = [movement for half in halves for movement in half.pulses(earlier)]
    lasting = [movement for half in halves for movement in half.lasting()]
    for new in sorted(pulses, key=lambda movement: -movement.clarity):
        if all(_distinct(new, old) for old in kept):
            kept.append(new)
    for new in sorted(lasting, key=lambda movement: -movement.clarity):
        moving = new._replace(onset=max(new.onset, new.apex - 0.7 * rate), offset=new.apex)
        # Each end of a long pulse is such a movement, and so is what it leaves in the other half.
        if all(
            moving.overlap(old) < 0.3 * moving.length or (old.half != new.half and old.clarity < 0.5 * new.clarity)
            for old in kept
        ):
            kept.append(new)
    return sorted(kept[len(earlier) :])


def _distinct(new: Movement, old: Movement) -> bool:
    """Whether a movement is more than another part of a clearer one: a twitch of the brows during a smile, say."""
    if new.overlap(old) < 0.35 * min(new.length, old.length):
        return True
    return new.half != old.half and not 0.4 < new.length / old.length < 2.5 and new.clarity > 1.5
