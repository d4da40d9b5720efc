"""Which pixels of an aligned face count: those on the face that can be seen."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.face import scheme

FADE = 0.07  # eye distances beyond the outline. A flow that was cut off instead would have a line of strain.


class FaceMask(NamedTuple):
    evidence: np.ndarray  # bool H×W: the pixels that tell how the face moves
    weights: np.ndarray  # float32 H×W: 1 on the face, falling to 0 just beyond it

    @classmethod
    def of(cls, shape: tuple[int, ...], landmarks: np.ndarray) -> "FaceMask":
        inside = scheme.region(shape, scheme.outline(landmarks, scheme.FOREHEAD))
        beyond = cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 5)
        return cls(inside, np.maximum(1 - beyond / (FADE * scheme.eye_distance(landmarks)), 0))

    def where_seen(self, visibility: np.ndarray) -> "FaceMask":
        seen = seen_pixels(visibility, self.weights.shape)
        return FaceMask(self.evidence & seen, self.weights * seen)


def seen_pixels(visibility: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A visibility map on the grid of a face: bool H×W."""
    return cv2.resize(visibility, shape[1::-1]) > 160


def unseen_held(faces: np.ndarray, visibility: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The T×H×W×3 faces, changed in place to stay as the first wherever the face is not seen."""
    on_face = FaceMask.of(faces.shape[1:], landmarks).weights > 0
    cells = cv2.resize(on_face.astype(np.uint8), visibility.shape[:0:-1]) > 0
    for position in np.flatnonzero((visibility[:, cells] < 255).any(axis=1)):
        np.copyto(faces[position], faces[0], where=~seen_pixels(visibility[position], on_face.shape)[..., None])
    return faces
