"""Which pixels of an aligned face count: those on the face that can be seen."""

import cv2
import numpy as np

from mer_prep import face

# Eye distances beyond the outline over which a flow fades away. A cut would count as a line of strain.
FADE = (0.03, 0.1)


def face_weights(shape: tuple[int, ...], landmarks: np.ndarray) -> np.ndarray:
    """1 on the face, falling to 0 just beyond it: float32 H×W."""
    outside = ~face.region(shape, face.outline(landmarks, face.FOREHEAD))
    distance = cv2.distanceTransform(outside.astype(np.uint8), cv2.DIST_L2, 5) / face.eye_distance(landmarks)
    return np.clip((FADE[1] - distance) / (FADE[1] - FADE[0]), 0, 1)


def seen_pixels(visibility: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A visibility map on the grid of a face: bool H×W."""
    return cv2.resize(visibility, shape[1::-1]) > 160


def unseen_held(faces: np.ndarray, visibility: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The T×H×W×3 faces, changed in place to stay as the first wherever the face is not seen."""
    on_face = face_weights(faces.shape[1:], landmarks) > 0
    cells = cv2.resize(on_face.astype(np.uint8), visibility.shape[:0:-1]) > 0
    for position in np.flatnonzero((visibility[:, cells] < 255).any(axis=1)):
        np.copyto(faces[position], faces[0], where=~seen_pixels(visibility[position], on_face.shape)[..., None])
    return faces
