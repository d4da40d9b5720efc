"""Faults of a recording: an occlusion (a cover), a blink or a moving head."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.face.findings import Finding
from mer_prep.face.findings.correlation import standardised

MIN_EYE_LIKENESS = 0.7
GREY = np.array([0.299, 0.587, 0.114], np.float32)
MAX_TURN = 3.0  # degrees
MAX_COVER = 0.03  # of the face


def cover_findings(covers: np.ndarray, numbers: Sequence[int]) -> Iterator[Finding]:
    """`covers` is the fraction of the face that is covered in each of these frames."""
    if (most := covers.max()) > MAX_COVER:
        number = numbers[int(covers.argmax())]
        yield Finding("cover", 2 + float(most), {"frame": number, "share": float(most)})


def blink_findings(faces: Sequence[np.ndarray], numbers: Sequence[int], landmarks: np.ndarray) -> Iterator[Finding]:
    likeness, number = min(zip(eye_likenesses(faces, landmarks), numbers[1:], strict=True))
    if likeness < MIN_EYE_LIKENESS:
        yield Finding("blink", 1 + 3 * (MIN_EYE_LIKENESS - likeness), {"frame": number, "likeness": likeness})


def turn_findings(poses: np.ndarray, numbers: Sequence[int]) -> Iterator[Finding]:
    """`poses` are the `head_pose` of these frames."""
    turns = np.hypot(poses[:, 0], poses[:, 1])
    if (most := float(turns.max())) > MAX_TURN:
        yield Finding("turn", most / MAX_TURN, {"frame": numbers[turns.argmax()], "degrees": most})


def eye_likenesses(faces: Sequence[np.ndarray], landmarks: np.ndarray) -> list[float]:
    """The eyes' correlation in each later face with the first. They may slide sideways, so a glance is no blink."""
    unit, centres = scheme.eye_distance(landmarks), scheme.eye_centres(landmarks)
    width, height, slide = (round(share * unit) + 1 for share in (0.3, 0.16, 0.07))

    def eyes(face: np.ndarray) -> np.ndarray:
        """Both eyes in grey, with the columns first, so that each slid window is one run of values."""
        both = np.array([cv2.getRectSubPix(face, (width + 2 * slide, height), c.tolist()) for c in centres], np.float32)
        return (both @ GREY if both.ndim == 4 else both).mT.reshape(2, -1)

    size, starts = width * height, height * np.arange(2 * slide + 1)
    first = standardised(eyes(faces[0])[:, slide * height :][:, :size])[..., None]
    slid = (np.stack([pair[:, start : start + size] for start in starts], axis=1) for pair in map(eyes, faces[1:]))
    return [float((standardised(windows) @ first).max(axis=1).mean()) for windows in slid]
