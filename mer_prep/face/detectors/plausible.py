"""Reject landmarks that would give a bad crop."""

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.face.scheme import INNER, eye_distance
from mer_prep.face.template import TEMPLATE

MIN_EYE_DISTANCE = 16


def in_frame(landmarks: np.ndarray, frame_shape: tuple[int, ...]) -> bool:
    """Whether most of the brows, eyes, nose and mouth are inside the frame. A tight crop may lack the jaw."""
    inner = landmarks[INNER]
    return bool(((inner >= 0) & (inner < frame_shape[1::-1])).all(axis=1).mean() >= 0.8)


def check_landmarks(landmarks: np.ndarray, frame_shape: tuple[int, ...]) -> None:
    """Raise `InputError` unless the 68×2 points have the shape of a face and lie in the frame."""
    if not np.isfinite(landmarks).all():
        raise InputError("some landmarks are not numbers.")
    if (distance := eye_distance(landmarks)) < MIN_EYE_DISTANCE:
        raise InputError(
            f"the landmarks put the eyes {distance:.1f} px apart, but the minimum is {MIN_EYE_DISTANCE} px."
        )
    inner, (height, width) = landmarks[INNER], frame_shape[:2]
    if not in_frame(landmarks, frame_shape):
        raise InputError(f"the landmarks lie outside the {width}x{height} frame.")

    # An affine fit absorbs position, size and a moderate turn of the head.
    design = np.column_stack([TEMPLATE[INNER], np.ones(len(inner))])
    fit = np.linalg.lstsq(design, inner)[0]
    longest, shortest = np.linalg.svd(fit[:2], compute_uv=False)
    misfit = np.sqrt(np.square(design @ fit - inner).sum(axis=1).mean())
    if misfit > 0.18 * longest or shortest < 0.45 * longest:
        raise InputError("the landmarks do not have the shape of a face seen from the front.")
    if np.linalg.det(fit[:2]) < 0:
        raise InputError("the landmarks are mirrored. Their columns must be x, then y, with y pointing down.")
