"""The parts of a face in the 68-point scheme. Left and right are those of the image."""

import cv2
import numpy as np

BROWS = slice(17, 27)
LEFT_EYE = slice(36, 42)
RIGHT_EYE = slice(42, 48)
MOUTH = slice(48, 68)
INNER = slice(17, 68)


def eye_centres(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return landmarks[LEFT_EYE].mean(axis=0), landmarks[RIGHT_EYE].mean(axis=0)


def eye_distance(landmarks: np.ndarray) -> float:
    left, right = eye_centres(landmarks)
    return float(np.linalg.norm(right - left))


def region(shape: tuple[int, ...], points: np.ndarray, margin: float = 0) -> np.ndarray:
    """The convex hull of `points`, grown by `margin` pixels (shrunk if negative): bool H×W."""
    mask = np.zeros(shape[:2], np.uint8)
    hull = cv2.convexHull(np.rint(points).astype(np.int32))
    cv2.fillConvexPoly(mask, hull, 1)
    if thickness := round(2 * abs(margin)):
        cv2.polylines(mask, [hull], isClosed=True, color=int(margin > 0), thickness=thickness)
    return mask.astype(bool)


def outline(landmarks: np.ndarray, forehead: float) -> np.ndarray:
    """Points whose hull is the face, up to `forehead` eye distances above the brows."""
    return np.vstack([landmarks, landmarks[BROWS] - [0, forehead * eye_distance(landmarks)]])


def eyes_region(shape: tuple[int, ...], landmarks: np.ndarray, margin: float) -> np.ndarray:
    """Both eyes, grown by `margin` eye distances: bool H×W."""
    pixels = margin * eye_distance(landmarks)
    return region(shape, landmarks[LEFT_EYE], pixels) | region(shape, landmarks[RIGHT_EYE], pixels)


def skin_region(shape: tuple[int, ...], landmarks: np.ndarray) -> np.ndarray:
    """The face without its eyes, and without the skin around them that a blink moves: bool H×W."""
    return region(shape, outline(landmarks, forehead=0.2)) & ~eyes_region(shape, landmarks, 0.16)


def landmark_name(index: int) -> str:
    """Such as `left brow 17`."""
    ends = {17: "jaw", 22: "left brow", 27: "right brow", 36: "nose", 42: "left eye", 48: "right eye", 60: "outer lip"}
    return f"{next((part for end, part in ends.items() if index < end), 'inner lip')} {index}"
