"""Find the subject's face with any detector, in a full frame or in one that is already cropped."""

from collections.abc import Callable

import cv2
import numpy as np

from mer_prep.errors import InputError

# (longer side in pixels, border as a share of it). Detectors miss a face that fills the image, and a small one.
ATTEMPTS = ((400, 0.2), (1280, 0.0))


def find_face(image: np.ndarray, detect: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The face's box (left, top, right, bottom) in the image, given a function from an image to N×4 boxes."""
    for side, border in ATTEMPTS:
        scale, margin = side / max(image.shape[:2]), round(side * border)
        smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        view = cv2.resize(image, None, fx=scale, fy=scale, interpolation=smooth)
        view = cv2.copyMakeBorder(view, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        boxes = (np.reshape(detect(view), (-1, 4)) - margin + 0.5) / scale - 0.5
        if len(boxes):
            break
    return boxes[_main_face((boxes[:, 2] - boxes[:, 0]).tolist())]


def _main_face(widths: list[float]) -> int:
    """Which of the detected faces is the subject's: the only one, or one that is clearly the largest."""
    if not widths:
        raise InputError("no face was found.")
    order = np.argsort(widths)[::-1]
    if len(order) > 1 and widths[order[0]] < 1.5 * widths[order[1]]:
        raise InputError(
            f"there are {len(order)} faces and none is clearly the largest. "
            "Crop the video to one, or give its landmarks."
        )
    return int(order[0])
