"""The parts of a face in the 68-point scheme. Left and right are those of the image."""

import cv2
import numpy as np

# Lines run from left to right, or downward. Rings start at their left corner and run clockwise.
JAW = [*range(17)]
LEFT_BROW, RIGHT_BROW = [*range(17, 22)], [*range(22, 27)]
NOSE_RIDGE, NOSE_BASE = [*range(27, 31)], [*range(31, 36)]
LEFT_EYE, RIGHT_EYE = [*range(36, 42)], [*range(42, 48)]
OUTER_LIPS, INNER_LIPS = [*range(48, 60)], [*range(60, 68)]

BROWS = LEFT_BROW + RIGHT_BROW
NOSE = NOSE_RIDGE + NOSE_BASE
MOUTH = OUTER_LIPS + INNER_LIPS
INNER = BROWS + NOSE + LEFT_EYE + RIGHT_EYE + MOUTH
CHIN, CHIN_TIP = JAW[6:11], JAW[8]
NOSE_BRIDGE, NOSE_TIP, UNDER_NOSE = NOSE_RIDGE[:3], NOSE_RIDGE[3], NOSE_BASE[2]
MOUTH_CORNERS, INNER_CORNERS = OUTER_LIPS[::6], INNER_LIPS[::4]
# Each point of an upper edge faces the one at the same position of the lower edge.
UPPER_LIDS, LOWER_LIDS = LEFT_EYE[1:3] + RIGHT_EYE[1:3], LEFT_EYE[:3:-1] + RIGHT_EYE[:3:-1]
UPPER_LIP, LOWER_LIP = INNER_LIPS[1:4], INNER_LIPS[:4:-1]

PARTS = {
    "jaw": JAW,
    "left brow": LEFT_BROW,
    "right brow": RIGHT_BROW,
    "nose": NOSE,
    "left eye": LEFT_EYE,
    "right eye": RIGHT_EYE,
    "outer lip": OUTER_LIPS,
    "inner lip": INNER_LIPS,
}

# Runs of landmarks that a mirror reverses, and for each landmark its twin on the other side.
_RUNS = [JAW, BROWS, NOSE_BASE, LEFT_EYE[:4] + RIGHT_EYE[:4], LEFT_EYE[4:] + RIGHT_EYE[4:]]
_RUNS += [OUTER_LIPS[:7], OUTER_LIPS[7:], INNER_LIPS[:5], INNER_LIPS[5:], *([point] for point in NOSE_RIDGE)]
MIRROR = {point: twin for run in _RUNS for point, twin in zip(run, reversed(run), strict=True)}
FOREHEAD = 0.5  # eye distances above the brows, up to which a face is followed


def closed(ring: list[int]) -> list[int]:
    return [*ring, ring[0]]


def eye_centres(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    left, right = landmarks[LEFT_EYE[0] : RIGHT_EYE[-1] + 1].reshape(2, len(LEFT_EYE), -1).mean(axis=1)
    return left, right


def eye_distance(landmarks: np.ndarray) -> float:
    left, right = eye_centres(landmarks)
    return float(np.linalg.norm(right - left))


def roll(landmarks: np.ndarray) -> float:
    """The angle of the line through the eyes, in radians clockwise."""
    left, right = eye_centres(landmarks)
    return float(np.arctan2(*(right - left)[::-1]))


def strokes(landmarks: np.ndarray) -> list[np.ndarray]:
    """The 68 points as the lines of a drawn face: the jaw, the ridge of the nose, then the rest."""
    lines = [JAW, NOSE_RIDGE, LEFT_BROW, RIGHT_BROW, NOSE_BASE]
    rings = [LEFT_EYE, RIGHT_EYE, OUTER_LIPS, INNER_LIPS]
    return [landmarks[run] for run in (*lines, *map(closed, rings))]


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
    """The face without its rim, which a turn shows and hides, and without what a blink moves: bool H×W."""
    inside = region(shape, outline(landmarks, forehead=0.35), -0.15 * eye_distance(landmarks))
    return inside & ~eyes_region(shape, landmarks, 0.16)


def landmark_name(index: int) -> str:
    """Such as `left brow 17`."""
    return f"{next(name for name, part in PARTS.items() if index in part)} {index}"
