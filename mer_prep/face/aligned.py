"""A clip's faces with the eyes level and the head's motion removed. Each face is computed on demand."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Generic, TypeVar

import numpy as np

from mer_prep.face.crop import place_crop
from mer_prep.face.detectors import Found
from mer_prep.face.findings import Finding
from mer_prep.face.findings.recording import turn_findings
from mer_prep.face.findings.watch import Watch
from mer_prep.face.head.keys import followed_keys, unmoved_keys
from mer_prep.face.head.motion import Motion, Track, as_track, readable
from mer_prep.face.head.separation import separate
from mer_prep.face.head.shape import Head
from mer_prep.face.head.tracker import HeadTracker
from mer_prep.face.visibility import Lookout
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.geometry.resample import mapped_grid, sample

T = TypeVar("T")


def track_face(
    frames: Sequence[np.ndarray], numbers: Sequence[int], found: Found, head: str | None
) -> tuple[Track, list[Finding]]:
    """Track the face that was `found` in the first RGB frame. `head` is "solid", "flat", or None for no tracking.

    Only the key frames are read and checked. The findings refer to the frames by their `numbers`.
    A face that is lost raises `FaceLost` with its `position`.
    """
    points, first = found.points.astype(float), frames[0]
    shape = Head.solid(points, found.surface) if head == "solid" else Head.flat(points)
    tracker = HeadTracker(first, points, shape)
    watch, sightings, likenesses = Watch(tracker, first, points, numbers), {0: tracker.first_sighting()}, {0: 1.0}
    for key in (followed_keys if head else unmoved_keys)(frames, tracker):
        watch.see(key)
        sightings[key.position], likenesses[key.position] = key.look.sighting, key.look.likeness

    if head == "solid":
        shape, poses, patterns = separate(tracker, sightings)
    else:  # With a flat model, parallax would be mistaken for an expression, so each frame is fitted alone.
        poses, patterns = np.array([sighting.pose for sighting in sightings.values()]), None
    track = as_track(points, shape, likenesses, poses if head else None, patterns)
    turns = turn_findings(readable(poses), [numbers[position] for position in sightings])
    return track, [*watch.findings(), *turns]


class AlignedFaces(Sequence[np.ndarray]):
    """RGB uint8 faces of one size. A face does not depend on which other faces were computed, or in what order.

    By default, the 3×3 map `to_source` takes a face's pixels to the first frame. `pixels` replaces that map with H×W×2
    points of the first frame, or with a function from a position to such points. `landmarks` are in a face's pixels.

    A frame between the key frames is tracked on first use, which may raise `FaceLost`. Only the first and the latest
    position are cached, so read everything about one position before the next.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray],
        track: Track,
        size: tuple[int, int],
        to_source: np.ndarray,
        landmarks: np.ndarray,
        pixels: np.ndarray | Callable[[int], np.ndarray] | None = None,
    ) -> None:
        self.frames, self.track, self.size, self.to_source, self.landmarks = frames, track, size, to_source, landmarks
        self._pixels, self._frames = pixels, _Recent[np.ndarray]()
        self._faces, self._looks = _Recent[tuple[np.ndarray, np.ndarray]](), _Recent[tuple[np.ndarray, float]]()
        # Nothing here refers back to `self`, so the frames are freed as soon as the faces are dropped.
        self._frame = partial(self._frames.get, make=frames.__getitem__)
        self._motion = Motion(track, frames, self._frame)

    @classmethod
    def cropped(
        cls, frames: Sequence[np.ndarray], track: Track, size: tuple[int, int], eye_distance: float, eye_height: float
    ) -> "AlignedFaces":
        points = np.asarray(track["points"])
        to_source = place_crop(points, size, eye_distance, eye_height)
        return cls(frames, track, size, to_source, transform(np.linalg.inv(to_source), points))

    @property
    def key_positions(self) -> list[int]:
        """The positions of the key frames. They span the clip, and their faces are the cheapest to compute."""
        return list(self._motion.keys)

    def __len__(self) -> int:
        return self._motion.keys[-1] + 1

    def __getitem__(self, position: int) -> np.ndarray:  # type: ignore[override]  # it takes no slices
        return self._face(position)[0].copy()

    def visibility(self, position: int) -> np.ndarray:
        """The visibility map, as `mer_prep.face.visibility` defines it."""
        return self._looks.get(self._index(position), self._look)[0].copy()

    def cover(self, position: int) -> float:
        """The fraction of the face that is covered."""
        return self._looks.get(self._index(position), self._look)[1]

    def head_pose(self, position: int) -> np.ndarray:
        """The rotation vector in degrees, then the translation in eye distances."""
        return readable(self._motion.pose(self._index(position)))

    def head_motion(self, position: int) -> np.ndarray:
        """The 2×3 affine map from the first frame that comes nearest to the head's motion at the landmarks."""
        return self._motion.affine(self._index(position))

    def _index(self, position: int) -> int:
        return range(len(self))[position]

    def _face(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """The face, and the points of its frame that it shows."""
        return self._faces.get(self._index(position), self._sample)

    def _sample(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        head, pose = self._motion.head, self._motion.pose(position)
        places = head.project(head.lift(self._pixels(position)) if callable(self._pixels) else self._lifted, pose)
        return sample(self._frame(position), places, scale_of(self.to_source)), places

    def _look(self, position: int) -> tuple[np.ndarray, float]:
        return self._lookout.look(*self._face(position)) if position else (self._lookout.first_seen, 0.0)

    @cached_property
    def _lifted(self) -> np.ndarray:
        fixed = self._pixels if isinstance(self._pixels, np.ndarray) else mapped_grid(self.to_source, self.size)
        return self._motion.head.lift(fixed)

    @cached_property
    def _lookout(self) -> Lookout:
        return Lookout(*self._face(0), self._frame(0).shape, self.landmarks)


class _Recent(Generic[T]):
    """A cache for the latest position, and for the first position, with which all others are compared."""

    def __init__(self) -> None:
        self._kept: dict[int, T] = {}

    def get(self, position: int, make: Callable[[int], T]) -> T:
        if position not in self._kept:
            made = make(position)
            self._kept = {key: value for key, value in self._kept.items() if 0 in (key, position)} | {position: made}
        return self._kept[position]
