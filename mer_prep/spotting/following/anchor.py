"""A head as its landmarks show it in one frame, from which it is followed for a few seconds."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.detectors import Found
from mer_prep.face.head import priors
from mer_prep.face.head.shape import Head, jacobian
from mer_prep.face.visibility import Lookout
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.geometry.cholesky import solve
from mer_prep.geometry.resample import mapped_grid, sample, within
from mer_prep.spotting.following.cells import CENTRES, TO_HEAD, UNIT, VIEW, Cells, Change
from mer_prep.video.picture import Picture

WIDEST = 140  # pixels between the eyes of a face that is kept. A larger one is halved.
AROUND = np.array([[-1.55, -1.0], [1.55, -1.0], [1.55, 2.35], [-1.55, 2.35]])  # what a crop needs, in eye distances
SMALL, SMALL_EYES = (64, 64), (0.34, 0.3)  # the view that is checked for occlusion
SLACK = 0.05  # pixels of the view by which a cell may differ from the head
VOTES = 0.1 / (0.1 + priors.mobility(CENTRES) ** 2)


class Anchor:
    """`design` is N×2×6: how the cells move in the view with each of the six parameters of a small head motion."""

    def __init__(self, picture: Picture, found: Found, second: float) -> None:
        self.second, self.unit, self._shape = second, scheme.eye_distance(found.points), picture.shape
        self.head = head = Head.solid(found.points, found.surface)
        self._surface = found.surface
        self.landmarks, to_frame = head.lift(found.points), head.to_frame @ TO_HEAD
        pixels = mapped_grid(to_frame, VIEW)
        self._points, self._around = head.lift(pixels), np.column_stack([AROUND, np.zeros(4)]).astype(np.float32)
        self.cells = Cells(
            transform(np.linalg.inv(to_frame), found.points), within(picture.shape, pixels, 0.1 * self.unit)
        )
        self.design = (UNIT * jacobian(head.lift(transform(head.to_frame, CENTRES)))).astype(np.float32)
        x, y = self.design.swapaxes(0, 1)
        xy = x[:, :, None] * y[:, None]
        self._squares = np.array([x[:, :, None] * x[:, None], xy + xy.mT, y[:, :, None] * y[:, None]]).reshape(-1, 36)
        self._pulls, self._factor = np.vstack([x, y]), _halving(self.unit, WIDEST)
        self.part = self.part_of(picture, np.eye(4))
        self.detail = self.view(self.part, np.eye(4))

    def part_of(self, picture: Picture, pose: np.ndarray) -> Picture:
        """What is needed of a frame in which the head has this pose."""
        return picture.part(cv2.boundingRect(self.head.project(self._around, pose)), self._factor)

    def view(self, part: Picture, pose: np.ndarray) -> np.ndarray:
        """The `detail` of the face, turned back to the anchor's pose."""
        head = replace(self.head, to_frame=part.from_frame @ self.head.to_frame)
        scale = self.unit / self._factor / UNIT
        return self.cells.detail(sample(part.grey(), head.project(self._points, pose), scale, rough=True))

    def step(self, change: Change) -> np.ndarray:
        """The head's six pose parameters that best explain a change. They only have to keep the view in place."""
        xx, _, yy, _, _, gap = change.cells
        weights = (VOTES / (1 + gap / (self.cells.area + 1) + SLACK**2 * (xx + yy))).astype(np.float32)
        normal = ((weights * change.cells[:3]).ravel() @ self._squares).reshape(6, 6).astype(float)
        return solve(
            normal + np.diag([1e5, 1e5, 1e2, 1e2, 1e2, 1]), (weights * change.cells[3:5]).ravel() @ self._pulls
        )

    def points(self, pose: np.ndarray) -> np.ndarray:
        """The landmarks in a frame."""
        return self.head.project(self.landmarks, pose).astype(float)

    def found(self, pose: np.ndarray, part: Picture) -> Found:
        """The face in a part of a frame, without running the detector again."""
        points, surface = transform(part.from_frame, self.points(pose)), self._surface
        if surface is None:
            return Found(points)
        lifted = self.head.lift(surface[:, :2])
        depth = (lifted @ pose[2, :3]) * self.unit / scale_of(part.to_frame)
        return Found(points, np.column_stack([transform(part.from_frame, self.head.project(lifted, pose)), depth]))

    def turn(self, pose: np.ndarray) -> float:
        """The absolute yaw of the head, in degrees."""
        x, y, z = pose[:3, :3] @ (self.landmarks[scheme.RIGHT_EYE] - self.landmarks[scheme.LEFT_EYE]).mean(axis=0)
        return float(np.degrees(np.arctan2(abs(z), np.hypot(x, y))))

    def cover(self, picture: Picture, pose: np.ndarray) -> float:
        """The fraction of the face that is covered in this frame or in the anchor's, but not in both."""
        return self._lookout.look(*self._small_face(picture, self.head.project(self._small, pose)))[1]

    def cover_at(self, picture: Picture, points: np.ndarray) -> float:
        """As `cover`, for a face that was not followed, and is known only by its landmarks."""
        solid = np.column_stack([self.landmarks, np.ones(len(points))])[scheme.INNER]
        camera = np.linalg.lstsq(solid, points[scheme.INNER])[0].T
        return self._lookout.look(*self._small_face(picture, cv2.transform(self._small, camera)))[1]

    def _small_face(self, picture: Picture, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unit = self.unit / scale_of(picture.to_frame)
        box = cv2.boundingRect(cv2.transform(places, picture.from_frame[:2]).reshape(-1, 2))
        part = picture.part(box, _halving(unit, 60))
        scale = scale_of(self._to_small) / scale_of(part.to_frame)
        face = sample(part.rgb(), cv2.transform(places, part.from_frame[:2]), scale, rough=True)
        return cv2.convertScaleAbs(face), places

    @cached_property
    def _to_small(self) -> np.ndarray:
        return place_crop(self.points(np.eye(4)), SMALL, *SMALL_EYES)

    @cached_property
    def _small(self) -> np.ndarray:
        return self.head.lift(mapped_grid(self._to_small, SMALL))

    @cached_property
    def _lookout(self) -> Lookout:
        face, places = self._small_face(self.part, mapped_grid(self._to_small, SMALL))
        return Lookout(face, places, self._shape, transform(np.linalg.inv(self._to_small), self.points(np.eye(4))))


def _halving(size: float, most: float) -> int:
    """The power of two that brings a size down to `most` or less."""
    return 2 ** max(0, int(np.ceil(np.log2(size / most))))
