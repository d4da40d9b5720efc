"""A head's motion through a clip: fitted over the key frames, and measured in any other frame on demand."""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mer_prep.face.head.keys import is_sure
from mer_prep.face.head.priors import between_keys
from mer_prep.face.head.shape import Head, numbers, rigid
from mer_prep.face.head.skin import Expected, Skin
from mer_prep.face.head.tracker import FaceLost, HeadTracker

# Small arrays, from which any of a clip's faces can be made again.
Track = Mapping[str, np.ndarray]


def as_track(
    points: np.ndarray, head: Head, keys: Mapping[int, float], poses: np.ndarray | None, patterns: np.ndarray | None
) -> Track:
    """`keys` has the likeness at each key position, and `poses` is None for a head that is not followed."""
    steps = np.zeros((len(keys), 6)) if poses is None else numbers(poses)
    patterns = np.zeros((1, 1, 2)) if patterns is None else patterns
    # Contiguous, as they are when read from a file, because another memory layout could change the rounding.
    return {
        "points": np.ascontiguousarray(points),
        "depth": np.ascontiguousarray(head.depth),
        "perspective": np.array(head.perspective),
        "followed": np.array(poses is not None),
        "keys": np.ascontiguousarray(np.column_stack([list(keys.items()), steps]), np.float32),
        "patterns": np.ascontiguousarray(patterns, np.float32),
    }


def readable(poses: np.ndarray) -> np.ndarray:
    """Of ...×4×4 poses: the rotation vector in degrees, then the translation in eye distances."""
    return numbers(poses) * np.repeat([180 / np.pi, 1], 3)


class Motion:
    """The head of a `track`, and its pose at any position.

    `frame` gives one of the RGB `frames`, and is used for those that the caller will want too.
    """

    def __init__(self, track: Track, frames: Sequence[np.ndarray], frame: Callable[[int], np.ndarray]) -> None:
        self.points, self._patterns, keys = (np.asarray(track[name]) for name in ("points", "patterns", "keys"))
        depth, perspective = np.asarray(track["depth"]), float(np.asarray(track["perspective"]))
        self.head = replace(Head.flat(self.points), depth=depth, perspective=perspective)
        self.keys: list[int] = keys[:, 0].astype(int).tolist()
        self._frames, self._frame = frames, frame
        self._followed, self._likenesses = bool(np.asarray(track["followed"])), keys[:, 1]
        self._path = keys[:, 2:].astype(float)
        self._poses: dict[int, np.ndarray | None] = dict(zip(self.keys, map(rigid, self._path), strict=True))

    def pose(self, position: int) -> np.ndarray:
        """4×4. It depends on the track and the frames alone, never on what was asked before."""
        if (pose := self._known(position, self._frame)) is None:
            raise FaceLost(position)
        return pose

    def affine(self, position: int) -> np.ndarray:
        """The 2×3 affine map that comes nearest to the motion of the landmarks."""
        lifted, fitting = self._landmarks
        return np.eye(2, 3) + (fitting @ (self.head.project(lifted, self.pose(position)) - self.points)).T

    def _known(self, position: int, read: Callable[[int], np.ndarray]) -> np.ndarray | None:
        """The pose, or None where the face is lost."""
        if position not in self._poses:
            self._poses[position] = self._measure(position, read) if self._followed else np.eye(4)
        return self._poses[position]

    def _measure(self, position: int, read: Callable[[int], np.ndarray]) -> np.ndarray | None:
        tracker, frame, later = self._tracker, read(position), bisect(self.keys, position)
        likely, covariance = between_keys(self.keys, self._path, position)
        start, likeness = rigid(likely), float(self._likenesses[later - 1 : later + 1].min())
        look = tracker.find(frame, start, likeness)
        if not is_sure(tracker, look, start, likeness):
            # The head may have gone out and back between the keys, so it is also followed frame by frame.
            way = [self._known(each, self._frames.__getitem__) for each in range(self.keys[later - 1], position)]
            followed = tracker.find(frame, [pose for pose in way if pose is not None][-1])
            look = max(look, followed, key=lambda each: (not each.lost, each.likeness))
        if look.lost:
            return None
        if not self.head.is_solid:
            return look.sighting.pose
        expected = Expected(numbers(start @ np.linalg.inv(look.sighting.assumed)), covariance)
        return rigid(self._skin.lone_step(look.sighting, self._patterns, expected)) @ look.sighting.assumed

    @cached_property
    def _tracker(self) -> HeadTracker:
        return HeadTracker(self._frame(0), self.points, self.head)

    @cached_property
    def _skin(self) -> Skin:
        return Skin(self._tracker.finest)

    @cached_property
    def _landmarks(self) -> tuple[np.ndarray, np.ndarray]:
        return self.head.lift(self.points), np.linalg.pinv(np.column_stack([self.points, np.ones(len(self.points))]))
