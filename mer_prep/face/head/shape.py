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
from mer_prep.geometry.affine import pixel_grid, scale_of, transform

CAMERA_DISTANCE = 13.0  # until a turn shows otherwise: about 80 cm
DEPTH_SHAPE = (57, 49)
FROM_DEPTH = np.array([[1 / 16, 0, -1.5], [0, 1 / 16, -1.25], [0, 0, 1]])  # from its pixels to the head's x and y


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
            points = np.column_stack([head.own(surface[:, :2]), surface[:, 2] / scale_of(head.to_frame)])
        grid = transform(FROM_DEPTH, pixel_grid(DEPTH_SHAPE))
        depth = _interpolated(points[:, :2], points[:, 2], grid).clip(max=points[:, 2].max())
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
        plane = self.own(points).astype(np.float32).reshape(-1, *points.shape[-2:])
        cells = cv2.transform(plane, np.linalg.inv(FROM_DEPTH)[:2])
        z = cv2.remap(self.depth, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[..., None]
        return np.concatenate([plane * (1 + z * np.float32(self.perspective)), z], axis=-1).reshape(
            *points.shape[:-1], 3
        )

    def camera(self, pose: np.ndarray) -> np.ndarray:
        """The 3×4 projection to x and y. A step along z scales the head alike whatever the `perspective`."""
        return np.array([pose[0], pose[1], [*(self.perspective * pose[2, :3]), 1 + pose[2, 3] / CAMERA_DISTANCE]])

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


def _interpolated(anchors: np.ndarray, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At ...×2 points, a sum of rounded cones that passes near the values at N×2 anchors. It cannot overshoot."""

    def cones(places: np.ndarray) -> np.ndarray:
        x, y = (np.subtract.outer(places[..., axis], anchors[:, axis], dtype=np.float32) for axis in (0, 1))
        return -np.sqrt(x * x + y * y + 0.05**2)

    count = len(anchors)
    system = np.block([[cones(anchors) + 0.01 * np.eye(count), np.ones((count, 1))], [np.ones(count), 0]])
    weights = np.linalg.solve(system, np.concatenate([values, 0 * values[:1]]))
    return cones(points) @ weights[:-1].astype(np.float32) + weights[-1]
