"""Change the number of a clip's frames."""

import random
from collections.abc import Iterator, Sequence

import cv2
import numpy as np


def retime(frames: Sequence[np.ndarray] | np.ndarray, count: int) -> Iterator[np.ndarray]:
    """`count` frames at equal steps from the first to the last, each a linear blend of its two neighbours."""
    return blends(frames, np.linspace(0, len(frames) - 1, count))


def blends(frames: Sequence[np.ndarray] | np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
    for time in times:
        before, share = int(time), time % 1
        yield cv2.addWeighted(frames[before], 1 - share, frames[before + 1], share, 0) if share else frames[before]


def subset(length: int, share: float, seed: str) -> list[int]:
    """A random `share` of a clip's positions, in order. It has the first, and at least one more."""
    # Of Python's generator, only `random` is promised to give the same numbers in every version.
    draw = random.Random(f"{seed}/{share}").random
    return [0, *sorted(sorted(range(1, length), key=lambda _: draw())[: max(1, round(share * length) - 1)])]
