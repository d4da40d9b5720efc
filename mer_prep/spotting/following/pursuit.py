"""Keep a view on the head from each frame to the next."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.face.head.shape import numbers, rigid
from mer_prep.spotting.following.anchor import Anchor
from mer_prep.spotting.following.cells import UNIT, Change
from mer_prep.video.picture import Picture

MOMENTUM = 0.9  # the fraction of its speed that the head is expected to keep
SETTLED, MOST_LOOKS = 0.5, 6  # pixels of the view: after a larger step, the view is made again
JERK, LOST = 0.1, 0.2  # unlikeness of two frames, beyond that of their noise
REACH = 14  # pixels of the view, within which a head that has jerked is sought


class Step(NamedTuple):
    """What a frame adds to the one before. The first of a run has no `change`."""

    part: Picture
    anchor: Anchor
    pose: np.ndarray
    change: Change | None
    motion: np.ndarray  # the six pose parameters by which the view was moved between the two


class Pursuit:
    """`detail` is the latest view, and `speed` is the head's change in six pose parameters per frame."""

    def __init__(self, anchor: Anchor, speed: np.ndarray | None = None, noise: float = 0.05) -> None:
        self.anchor, self.detail, self.speed = anchor, anchor.detail, np.zeros(6) if speed is None else speed
        self._noise, self._viewed, self._astray = noise, np.eye(4), np.zeros(6)

    @property
    def pose(self) -> np.ndarray:
        """Each view is made where the head is expected, so the head itself lies a little `_astray` of it."""
        return self._viewed @ rigid(self._astray)

    def renewed(self, anchor: Anchor) -> "Pursuit":
        """To go on from an anchor in the latest frame."""
        return Pursuit(anchor, self.speed, self._noise)

    def follow(self, picture: Picture) -> Step | None:
        """None if the head is lost."""
        anchor, correction = self.anchor, self._astray / 2  # all of it at once would set the view swinging
        pose = self._viewed @ rigid(correction + MOMENTUM * self.speed)
        part = anchor.part_of(picture, pose)
        for look in range(MOST_LOOKS):
            detail = anchor.view(part, pose)
            change = anchor.cells.change(self.detail, detail)
            step = anchor.step(change)
            if not look and change.unlikeness > JERK + self._noise:
                pose = pose @ rigid(_jerk(self.detail, detail))
            elif 2 * np.square(anchor.design @ (step + correction)).mean() < SETTLED**2:
                break
            else:
                pose = pose @ rigid(step + correction)
        else:
            return None
        if change.unlikeness > LOST + 2 * self._noise:
            return None
        motion = numbers(np.linalg.solve(self._viewed, pose))
        self._astray, self._noise = self._astray + step, self._noise + 0.05 * (change.unlikeness - self._noise)
        self._viewed, self.detail, self.speed = pose, detail, 0.3 * self.speed + 0.7 * (motion + step)
        return Step(part, anchor, pose, change._replace(lids=change.lids - UNIT * step[4]), motion)


def _jerk(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The step of a head that has moved too far to be measured from the gradient."""
    around, middle = (np.s_[margin:-margin, margin:-margin] for margin in (REACH, 2 * REACH))
    x, y = cv2.minMaxLoc(cv2.matchTemplate(second[around], first[middle], cv2.TM_CCOEFF_NORMED))[3]
    return np.array([0, 0, 0, x - REACH, y - REACH, 0]) / UNIT
