"""The head in the first frame, as a depth for every pixel, and where a change of pose takes those pixels.

The head's own coordinates have their origin between the eyes and the eyes' distance as their unit. x runs along
the eyes to the right, y down the face, and z away from the camera. A pose is a 4×4 rigid map of them.
"""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.template import SOLID
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.geometry.cholesky import solve
from mer_prep.geometry.resample import mapped_grid

CAMERA_DISTANCE = 13.0  # until a turn shows otherwise: about 80 cm
DEPTH_SHAPE = (57, 49)
FROM_DEPTH = np.array([[1 / 16, 0, -1.5], [0, 1 / 16, -1.25], [0, 0, 1]])  # from its pixels to the head's x and y
TO_DEPTH = np.linalg.inv(FROM_DEPTH)[:2]
ANCHOR_CELL = 1 / 16  # eye distances. A mesh is far denser around the eyes and lips than its depth is exact.


@dataclass(frozen=True)
class Head:
    """`to_frame` is the 3×3 map from the head's x and y to the first frame. `depth` is z on a grid of them.

    `perspective` is one over the camera's distance.
    """

    to_frame: np.ndarray
    depth: np.ndarray
    perspective: float = 1 / CAMERA_DISTANCE

    @classmethod
    def flat(cls, landmarks: np.ndarray) -> Self:
        return cls(place_crop(landmarks, (1, 1), 1, 0), np.zeros(DEPTH_SHAPE, np.float32))

    @classmethod
    def solid(cls, landmarks: np.ndarray, surface: np.ndarray | None = None) -> Self:
        """The head through a detector's N×3 `surface`, or else an average head that is fitted to the landmarks."""
        head = cls.flat(landmarks)
        if surface is None:
            points = _average_head(head.own(landmarks))
        else:
            points = _thinned(np.column_stack([head.own(surface[:, :2]), surface[:, 2] / scale_of(head.to_frame)]))
        grid = mapped_grid(FROM_DEPTH, DEPTH_SHAPE).reshape(-1, 2)
        depth = _interpolated(points[:, :2], points[:, 2], grid).clip(max=points[:, 2].max()).reshape(DEPTH_SHAPE)
        head = replace(head, depth=depth.astype(np.float32))
        return replace(head, depth=head.depth - head.lift(landmarks[scheme.INNER])[:, 2].mean(dtype=np.float32))

    @property
    def is_solid(self) -> bool:
        return bool(self.depth.any())

    def own(self, points: np.ndarray) -> np.ndarray:
        """The head's x and y at ...×2 pixels of the first frame."""
        return transform(np.linalg.inv(self.to_frame), points)

    def lift(self, points: np.ndarray) -> np.ndarray:
        """The head's points that N×2 or H×W×2 pixels of the first frame show: float32, with a last axis of 3."""
        pixels = points.astype(np.float32, copy=False).reshape(-1, *points.shape[-2:])
        plane = cv2.transform(pixels, np.linalg.inv(self.to_frame)[:2])
        cells = cv2.transform(plane, TO_DEPTH)
        z = cv2.remap(self.depth, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        widening = 1 + z * np.float32(self.perspective)
        return cv2.merge([plane[..., 0] * widening, plane[..., 1] * widening, z]).reshape(*points.shape[:-1], 3)

    def camera(self, poses: np.ndarray) -> np.ndarray:
        """The ...×3×4 projections to x and y. A step along z scales the head alike whatever the `perspective`."""
        cameras = poses[..., :3, :].copy()
        cameras[..., 2, :3] *= self.perspective
        cameras[..., 2, 3] = 1 + poses[..., 2, 3] / CAMERA_DISTANCE
        return cameras

    def project(self, points: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """The pixels at which lifted points lie when the head has this pose."""
        pixels = cv2.perspectiveTransform(points.reshape(1, -1, 3), self.to_frame @ self.camera(pose))
        return pixels.reshape(*points.shape[:-1], 2)


def rigid(step: np.ndarray) -> np.ndarray:
    """The pose of six numbers: a rotation vector in radians, then a translation."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(step[:3].astype(float))[0], step[3:]
    return pose


def stepped(poses: ArrayLike, steps: ArrayLike) -> np.ndarray:
    """T×4×4 poses, each after its step of six numbers."""
    return np.array([rigid(step) for step in np.asarray(steps)]) @ np.asarray(poses)


def numbers(poses: np.ndarray) -> np.ndarray:
    """The inverse of `rigid`, for ...×4×4 poses that turn by less than half a circle."""
    sines = (poses[..., [2, 0, 1], [1, 2, 0]] - poses[..., [1, 2, 0], [2, 0, 1]]) / 2
    angles = np.arctan2(np.sqrt(np.vecdot(sines, sines)), (np.trace(poses, axis1=-2, axis2=-1) - 2) / 2)
    return np.concatenate([sines / np.sinc(angles / np.pi)[..., None], poses[..., :3, 3]], axis=-1)


def jacobian(points: np.ndarray) -> np.ndarray:
    """How N×3 points move in the image, in eye distances, with each number of a small step: N×2×6."""
    x, y, z = points.T.astype(float)
    zero, one, distance = 0 * x, 0 * x + 1, CAMERA_DISTANCE + z
    moves = np.array([[zero, z, -y, one, zero, zero], [-z, zero, x, zero, one, zero], [y, -x, zero, zero, zero, one]])
    sideways = moves[:2] - np.array([x, y])[:, None] * moves[2] / distance
    return (sideways * CAMERA_DISTANCE / distance).transpose(2, 0, 1)


def _average_head(landmarks: np.ndarray) -> np.ndarray:
    """The template, turned as the landmarks are and then bent onto them: N×3."""
    model, seen = (points[scheme.INNER] - points[scheme.INNER].mean(axis=0) for points in (SOLID, landmarks))
    # People differ more in the length of the face than a nod could make it, so only the directions count.
    left, scales, right = np.linalg.svd(np.linalg.lstsq(model, seen)[0].T, full_matrices=False)
    across, down = left @ right
    turned = scales[0] * SOLID @ np.array([across, down, np.cross(across, down)]).T
    anchors = turned[: len(landmarks), :2]
    turned[:, :2] += _interpolated(anchors, landmarks - anchors, turned[:, :2])
    return turned


def _thinned(points: np.ndarray) -> np.ndarray:
    """The mean of the N×3 points in each cell."""
    column, row = ((points[:, :2] - points[:, :2].min(axis=0)) / ANCHOR_CELL).astype(int).T
    cells = row * (column.max() + 1) + column
    sums = np.column_stack([np.bincount(cells, weights) for weights in (*points.T, None)])
    sums = sums[sums[:, 3] > 0]
    return sums[:, :3] / sums[:, 3:]


def _interpolated(anchors: np.ndarray, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At M×2 points, a sum of rounded cones that passes near the values at N×2 anchors. It cannot overshoot."""

    def cones(places: np.ndarray) -> np.ndarray:
        return np.sqrt(squared := squared_distances(places, anchors, 0.05), out=squared)

    # A large constant in every cone leaves the surface's mean height free, and makes the system positive definite.
    height = 1e3
    weights = solve(height - cones(anchors).astype(float) + 0.01 * np.eye(len(anchors)), values)
    return height * weights.sum(axis=0) - cones(points) @ weights.astype(np.float32)


def squared_distances(first: np.ndarray, second: np.ndarray, lift: float = 0.003) -> np.ndarray:
    """Between M×2 and N×2 points of the head, on planes `lift` apart, which outweighs rounding: float32 M×N."""
    rows = np.column_stack([first, np.vecdot(first, first), np.ones(len(first))])
    columns = np.column_stack([-2 * second, np.ones(len(second)), np.vecdot(second, second) + lift**2])
    return rows.astype(np.float32) @ columns.astype(np.float32).T
