"""What spoils a recording of an expression: a cover, a blink or a moving head."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.face.findings import Finding

MIN_EYE_LIKENESS = 0.7
MAX_TURN = 3.0  # degrees
MAX_COVER = 0.03  # of the face


def cover_findings(covers: np.ndarray, numbers: Sequence[int]) -> Iterator[Finding]:
    """`covers` is the share of the face that is covered in each of these frames."""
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

    def eyes(face: np.ndarray, margin: int) -> Iterator[np.ndarray]:
        for centre in centres:
            eye = cv2.getRectSubPix(face, (width + 2 * margin, height), centre.tolist()).astype(np.float32)
            yield cv2.cvtColor(eye, cv2.COLOR_RGB2GRAY) if eye.ndim == 3 else eye

    first = list(eyes(faces[0], 0))
    pairs = (zip(eyes(face, slide), first, strict=True) for face in faces[1:])
    return [sum(float(cv2.matchTemplate(*eye, cv2.TM_CCOEFF_NORMED).max()) for eye in pair) / 2 for pair in pairs]
