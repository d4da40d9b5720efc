"""Tell landmarks of a face from points that would give a bad crop."""

import numpy as np

from mer_prep.errors import InputError
from mer_prep.face import INNER, eye_distance

MIN_EYE_DISTANCE = 16

# Brows, nose, eyes and mouth of the two synthetic portraits, averaged with their mirror images.
# The origin lies between the eyes, which are 100 apart.
_TYPICAL = """
    -92 -11 -81 -28 -62 -34 -42 -33 -24 -25 24 -25 42 -33 62 -34 81 -28 92 -11 0 -3 0 17 0 36 0 56
    -24 65 -12 69 0 72 12 69 24 65 -68 1 -57 -7 -43 -7 -31 3 -44 5 -57 5 31 3 43 -7 57 -7 68 1 57 5 44 5
    -47 94 -30 91 -13 90 0 93 13 90 30 91 47 94 31 110 14 118 0 119 -14 118 -31 110 -41 96 -13 98 0 100
    13 98 41 96 13 106 0 107 -13 106
"""
TYPICAL = np.array(_TYPICAL.split(), float).reshape(-1, 2) / 100


def check_landmarks(landmarks: np.ndarray, frame_shape: tuple[int, ...]) -> None:
    """Raise `InputError` unless the 68×2 points have the shape of a face and lie in the frame."""
    if not np.isfinite(landmarks).all():
        raise InputError("some landmarks are not numbers.")
    if (distance := eye_distance(landmarks)) < MIN_EYE_DISTANCE:
        raise InputError(
            f"the landmarks put the eyes {distance:.1f} px apart, and at least {MIN_EYE_DISTANCE} are needed."
        )
    inner, (height, width) = landmarks[INNER], frame_shape[:2]
    if ((inner >= 0) & (inner < [width, height])).all(axis=1).mean() < 0.8:
        raise InputError(f"the landmarks lie outside the {width}x{height} frame.")

    # An affine fit absorbs position, size and a moderate turn of the head.
    design = np.column_stack([TYPICAL, np.ones(len(TYPICAL))])
    fit = np.linalg.lstsq(design, inner)[0]
    longest, shortest = np.linalg.svd(fit[:2], compute_uv=False)
    misfit = np.sqrt(np.square(design @ fit - inner).sum(axis=1).mean())
    if misfit > 0.18 * longest or shortest < 0.45 * longest:
        raise InputError("the landmarks do not have the shape of a face seen from the front.")
    if np.linalg.det(fit[:2]) < 0:
        raise InputError("the landmarks are mirrored. Their columns must be x, then y, with y pointing down.")
