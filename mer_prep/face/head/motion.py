"""A head's motion through a clip, and the frames with that motion taken out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mer_prep.face.head.separation import separate
from mer_prep.face.head.shape import Head, numbers, rigid
from mer_prep.face.head.tracker import HeadTracker

UNITS = np.repeat([180 / np.pi, 1], 3)


class Motion(NamedTuple):
    """The head in the first frame, and its T×4×4 poses."""

    head: Head
    poses: np.ndarray

    def carry(self, points: np.ndarray) -> np.ndarray:
        """Where the head takes N×2 points of the first frame: T×N×2."""
        lifted = self.head.lift(points)
        return np.array([self.head.project(lifted, pose) for pose in self.poses])

    def affine(self, points: np.ndarray) -> np.ndarray:
        """The T×2×3 affine maps that come nearest to the motion of these points."""
        moves = np.linalg.pinv(np.column_stack([points, np.ones(len(points))])) @ (self.carry(points) - points)
        return np.eye(2, 3) + moves.mT

    def readable(self) -> np.ndarray:
        """T×6: the rotation vector in degrees, then the translation in eye distances."""
        return numbers(self.poses) * UNITS

    @classmethod
    def from_readable(cls, head: Head, poses: np.ndarray) -> "Motion":
        return cls(head, np.array([rigid(pose) for pose in poses / UNITS]))


def track_head(frames: Iterable[np.ndarray], landmarks: np.ndarray, head: Head) -> Motion:
    """The motion of the head that is at `landmarks` in the first of these RGB frames."""
    rest = iter(frames)
    tracker = HeadTracker(next(rest), landmarks, head)
    for frame in rest:
        tracker.track(frame)
    if head.is_solid:
        return Motion(*separate(tracker))
    # The parallax of a head that is taken for flat would pass for its expression, so each frame stands alone.
    return Motion(head, np.array([sighting.pose for sighting in tracker.sightings]))
