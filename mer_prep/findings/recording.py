"""What spoils a recording of an expression: a cover, a blink or a moving head."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mer_prep import face
from mer_prep.findings import BLINK, COVERED, HEAD_MOTION, Finding

MIN_EYE_LIKENESS = 0.7
MAX_TURN = 3.0  # degrees
MAX_COVER = 0.03  # of the face


def cover_findings(covers: np.ndarray, numbers: Sequence[int]) -> Iterator[Finding]:
    """`covers` is the share of the face that is covered in each of these frames."""
    if (most := covers.max()) > MAX_COVER:
        number = numbers[int(covers.argmax())]
        reason = f"In frame {number}, {most:.0%} of the face is covered or has changed beyond recognition."
        yield Finding(COVERED, reason, 2 + float(most))


def blink_findings(faces: Sequence[np.ndarray], numbers: Sequence[int], landmarks: np.ndarray) -> Iterator[Finding]:
    likeness, number = min(zip(eye_likenesses(faces, landmarks), numbers[1:], strict=True))
    if likeness < MIN_EYE_LIKENESS:
        reason = f"The lids close or open between the onset and frame {number} (likeness {likeness:.2f})."
        yield Finding(BLINK, reason, 1 + 3 * (MIN_EYE_LIKENESS - likeness))


def turn_findings(poses: np.ndarray, numbers: Sequence[int]) -> Iterator[Finding]:
    """`poses` are the `head_pose` of these frames."""
    turns = np.hypot(poses[:, 0], poses[:, 1])
    if (most := float(turns.max())) > MAX_TURN:
        reason = f"The head has nodded or turned by {most:.1f}° in frame {numbers[turns.argmax()]}."
        yield Finding(HEAD_MOTION, reason, most / MAX_TURN)


def eye_likenesses(faces: Sequence[np.ndarray], landmarks: np.ndarray) -> list[float]:
    """The eyes' correlation in each later face with the first. They may slide sideways, so a glance is no blink."""
    width, height, slide = (round(share * face.eye_distance(landmarks)) + 1 for share in (0.3, 0.16, 0.16))
    centres = [centre.tolist() for centre in face.eye_centres(landmarks)]

    def eyes(image: np.ndarray, width: int) -> list[np.ndarray]:
        parts = (cv2.getRectSubPix(image, (width, height), centre, patchType=cv2.CV_32F) for centre in centres)
        return [cv2.cvtColor(part, cv2.COLOR_RGB2GRAY) for part in parts]

    first = eyes(faces[0], width)
    return [
        sum(
            float(cv2.matchTemplate(*pair, cv2.TM_CCOEFF_NORMED).max())
            for pair in zip(eyes(later, width + slide), first, strict=True)
        )
        / 2
        for later in faces[1:]
    ]
