"""Which of the faces in a frame is the subject's."""

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.detectors import Found
from mer_prep.face.scheme import BROWS, CHIN_TIP, JAW

CLEARLY_LARGER = 1.5  # times as wide
HOW_TO_CHOOSE = "set the dataset's `face`, or a manifest's face column, to left, right or a point on the face."


class NoneLargest(InputError):
    def __init__(self, alike: list[Found]) -> None:
        super().__init__(
            f"there are {len(alike)} faces, at {_places(alike)}, and none is clearly the largest. "
            f"To choose one, {HOW_TO_CHOOSE}"
        )
        self.widest = max(alike, key=width_of)


def choose(faces: list[Found], choice: FaceChoice | None) -> Found:
    if not faces:
        raise InputError("no face was found.")
    faces = sorted(faces, key=lambda face: centre_of(face)[0])
    if isinstance(choice, str):
        return faces[{"left": 0, "right": -1}[choice]]
    if choice is not None:
        point = np.array(choice, float)
        if not (under := [face for face in faces if is_on(face, point)]):
            raise InputError(f"no face is at {_listed([point])}, only at {_places(faces)}. Correct the clip's `face`.")
        return min(under, key=lambda face: float(np.linalg.norm(centre_of(face) - point)))
    widest = max(map(width_of, faces))
    if len(alike := [face for face in faces if widest < CLEARLY_LARGER * width_of(face)]) > 1:
        raise NoneLargest(alike)
    return max(faces, key=width_of)


def cut_off(centre: np.ndarray) -> InputError:
    return InputError(
        f"the largest face, at {_listed([centre])}, is cut off by the frame's edge. To use another, {HOW_TO_CHOOSE}"
    )


def narrowest_rival(faces: list[Found], choice: FaceChoice | None) -> float:
    """The width that a face must have to change the result of `choose` for the faces found so far."""
    if choice is None:
        return max(map(width_of, faces), default=0) / CLEARLY_LARGER
    return np.inf if not isinstance(choice, str) and any(is_on(face, np.array(choice)) for face in faces) else 0


def centre_of(face: Found) -> np.ndarray:
    return face.points.mean(axis=0)


def width_of(face: Found) -> float:
    return float(np.linalg.norm(face.points[JAW[-1]] - face.points[JAW[0]]))


def is_on(face: Found, point: np.ndarray) -> bool:
    """Whether the point is on the face or its forehead, whichever way up it is."""
    brows = face.points[BROWS]
    forehead = brows + 0.4 * (brows.mean(axis=0) - face.points[CHIN_TIP])
    hull = cv2.convexHull(np.vstack([face.points, forehead]).astype(np.float32))
    return cv2.pointPolygonTest(hull, point.astype(float).tolist(), True) >= -0.05 * width_of(face)


def _places(faces: list[Found]) -> str:
    return _listed([centre_of(face) for face in faces])


def _listed(points: list[np.ndarray]) -> str:
    return " and ".join(f"[{x:.0f}, {y:.0f}]" for x, y in points)
