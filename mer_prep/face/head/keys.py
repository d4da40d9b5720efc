"""Follow the head through a few of a clip's frames: evenly spaced ones, and more where it moves fast."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mer_prep.face.head.shape import numbers, rigid
from mer_prep.face.head.tracker import FaceLost, HeadTracker, Look

FEWEST_KEYS = 12
LONGEST_STRIDE = 8
MOMENTUM = 0.8  # the fraction of its speed that the head is expected to keep
# A head that has gone further than this, or has lost more of its likeness, may have been mistaken for something else.
FARTHEST, MOST_FADING = 0.12, 0.15  # eye distances, and correlation


class Key(NamedTuple):
    position: int
    frame: np.ndarray
    look: Look


def even_keys(count: int) -> list[int]:
    keys = min(count, max(FEWEST_KEYS, 1 - (1 - count) // LONGEST_STRIDE))
    return np.linspace(0, count - 1, keys).round().astype(int).tolist()


def followed_keys(frames: Sequence[np.ndarray], tracker: HeadTracker) -> Iterator[Key]:
    """The key frames after the first, in order. A gap with an unreliable result is halved, down to one frame."""
    last, pose, likeness, speed = 0, np.eye(4), 1.0, np.zeros(6)
    for target in even_keys(len(frames))[1:]:
        waiting = [(target, frames[target])]
        while waiting:
            position, frame = waiting[-1]
            gap = position - last
            look = tracker.find(frame, rigid(gap * speed) @ pose)
            if gap > 1 and not is_sure(tracker, look, pose, likeness):
                waiting.append((last + gap // 2, frames[last + gap // 2]))
                continue
            if look.lost and speed.any():  # it may have stopped short
                look = tracker.find(frame, pose)
            if look.lost:
                raise FaceLost(position)
            yield Key(*waiting.pop(), look)
            found = look.sighting.pose
            # The pose of a face that looks much changed is too rough to estimate a speed.
            speed = (look.likeness > 0.9) * MOMENTUM * numbers(found @ np.linalg.inv(pose)) / gap
            last, pose, likeness = position, found, look.likeness


def unmoved_keys(frames: Sequence[np.ndarray], tracker: HeadTracker) -> Iterator[Key]:
    """The key frames after the first, for a head that is not followed."""
    for position in even_keys(len(frames))[1:]:
        frame = frames[position]
        yield Key(position, frame, tracker.unmoved(frame))


def is_sure(tracker: HeadTracker, look: Look, pose: np.ndarray, likeness: float) -> bool:
    """Whether a look can be trusted without the frames that lead to it from a known `pose` and `likeness`."""
    faded = look.lost or look.likeness < likeness - MOST_FADING
    return not faded and tracker.finest.distance(pose, look.sighting.pose) < FARTHEST
