"""The mask of an aligned face: the pixels that are on the face and visible."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.face import scheme

FADE = 0.07  # eye distances beyond the outline. A sharp edge would appear as a line of strain.


class FaceMask(NamedTuple):
    evidence: np.ndarray  # bool H×W: the pixels from which motion is estimated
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
    """Replace the hidden pixels of T×H×W×3 faces with those of the first face, in place."""
    on_face = FaceMask.of(faces.shape[1:], landmarks).weights > 0
    cells = cv2.resize(on_face.astype(np.uint8), visibility.shape[:0:-1]) > 0
    for position in np.flatnonzero((visibility[:, cells] < 255).any(axis=1)):
        np.copyto(faces[position], faces[0], where=~seen_pixels(visibility[position], on_face.shape)[..., None])
    return faces
