"""A clip's faces with the eyes level and the head's motion removed. Each is made when it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np

from mer_prep.face.crop import place_crop
from mer_prep.face.detectors import Found
from mer_prep.face.findings import Finding
from mer_prep.face.findings.recording import blink_findings, cover_findings, turn_findings
from mer_prep.face.head.motion import Motion, track_head
from mer_prep.face.head.shape import Head
from mer_prep.face.visibility import Lookout
from mer_prep.geometry.affine import pixel_grid, scale_of, transform
from mer_prep.geometry.resample import sample

# Small arrays, from which any of a clip's faces can be made again.
Track = Mapping[str, np.ndarray]


def track_face(
    frames: Sequence[np.ndarray], numbers: Sequence[int], found: Found, head: str | None
) -> tuple[Track, list[Finding]]:
    """Follow the face that was `found` in the first RGB frame, as a `solid` or `flat` head, or with None not at all.

    `numbers` are the frames' own, for the findings. A face that is lost raises `FaceLost` with its `position`.
    """
    points = found.points.astype(float)
    shape = Head.solid(points, found.surface) if head == "solid" else Head.flat(points)
    motion = track_head(frames, points, shape) if head else Motion(shape, np.array([np.eye(4)] * len(frames)))
    track = {"points": points, "poses": motion.poses} | {f"head_{k}": v for k, v in vars(motion.head).items()}
    faces = AlignedFaces.cropped(frames, track, (256, 256), 0.34, 0.23)
    covers = np.array([faces._look(position)[1] for position in range(len(faces))])
    return track, [
        *cover_findings(covers, numbers),
        *blink_findings(list(faces), numbers, faces.landmarks),
        *turn_findings(motion.readable(), numbers),
    ]


class AlignedFaces(Sequence[np.ndarray]):
    """RGB uint8 faces of one size. A face is the same whichever others were made, and in whatever order.

    `pixels(position)` gives the H×W×2 points of the first frame that the face's pixels show, if that is not simply
    the 3×3 map `to_source` of a grid of `size`. `landmarks` are on the faces' grid.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray],
        track: Track,
        size: tuple[int, int],
        to_source: np.ndarray,
        landmarks: np.ndarray,
        pixels: Callable[[int], np.ndarray] | None = None,
    ) -> None:
        self.frames, self.track, self.size, self.to_source, self.landmarks = frames, track, size, to_source, landmarks
        self._pixels = pixels or (lambda position: transform(to_source, pixel_grid(size)))
        self._motion = Motion(Head(*(track[f"head_{field.name}"] for field in fields(Head))), track["poses"])

    @classmethod
    def cropped(
        cls, frames: Sequence[np.ndarray], track: Track, size: tuple[int, int], eye_distance: float, eye_height: float
    ) -> "AlignedFaces":
        to_source = place_crop(track["points"], size, eye_distance, eye_height)
        return cls(frames, track, size, to_source, transform(np.linalg.inv(to_source), track["points"]))

    @property
    def key_positions(self) -> list[int]:
        """The frames that were tracked at once. They span the clip, and are the cheapest to make faces of."""
        return list(range(len(self)))

    def __len__(self) -> int:
        return len(self._motion.poses)

    def __getitem__(self, position: Any) -> np.ndarray:
        return sample(self.frames[position], self._places(position), scale_of(self.to_source))

    def visibility(self, position: int) -> np.ndarray:
        """As `Lookout` gives it."""
        return self._look(position)[0]

    def cover(self, position: int) -> float:
        """The fraction of the face that is covered."""
        return self._look(position)[1]

    def head_pose(self, position: int) -> np.ndarray:
        """The rotation vector in degrees, then the translation in eye distances."""
        return self._motion.readable()[position]

    def head_motion(self, position: int) -> np.ndarray:
        """The 2×3 affine map from the first frame that comes nearest to the head's motion at the landmarks."""
        return self._motion.affine(self.track["points"])[position]

    def _places(self, position: int) -> np.ndarray:
        head = self._motion.head
        return head.project(head.lift(self._pixels(position)), self._motion.poses[position])

    def _look(self, position: int) -> tuple[np.ndarray, float]:
        return self._lookout.look(self[position], self._places(position))

    @cached_property
    def _lookout(self) -> Lookout:
        return Lookout(self[0], self._places(0), self.frames[0].shape, self.landmarks)
