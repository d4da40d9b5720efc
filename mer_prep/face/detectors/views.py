"""An image as a detector should see it: turned, brightened, or cut down to one face."""

import cv2
import numpy as np

from mer_prep.geometry.affine import scale_of, similarity, transform, window
from mer_prep.geometry.median import quantile

BRIGHT = 180  # the grey level that the lightest parts are raised to
MOST_GAIN = 16


def turned(image: np.ndarray, quarters: int) -> tuple[np.ndarray, np.ndarray]:
    """The image turned clockwise, and the 3×3 map from it to the original."""
    codes = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
    view = cv2.rotate(image, codes[quarters]) if quarters else image
    source, target = ((np.array(each.shape[1::-1]) - 1) / 2 for each in (view, image))
    return view, np.rint(similarity(1, -quarters * np.pi / 2, source, target))


def brightened(image: np.ndarray, part: np.ndarray | None = None) -> np.ndarray:
    """A uint8 image, with the gain that it needs if it is dim, or that its `part` needs."""
    lightest = quantile((image if part is None else part)[::3, ::3], 0.98)
    gain = BRIGHT / max(lightest, BRIGHT / MOST_GAIN)
    return cv2.convertScaleAbs(image, alpha=gain) if gain > 1 else image


def cut_out(image: np.ndarray, to_image: np.ndarray, side: int) -> np.ndarray:
    """A square cut from the image. `to_image` maps the square's pixels to the image, whose edge is repeated.

    It is several times faster than `geometry.resample`, whose accuracy a detector does not need.
    """
    size = np.array(image.shape[1::-1])
    if (scale := scale_of(to_image)) > 1.5:  # finer detail would alias
        corners = transform(to_image, np.array([[-1, -1], [side, -1], [-1, side], [side, side]]))
        low = np.clip(corners.min(axis=0), 0, size - 1).astype(int)
        high = np.clip(corners.max(axis=0) + 1, low + 1, size).astype(int)
        smaller = np.ceil((high - low) / scale).astype(int)
        image = cv2.resize(image[low[1] : high[1], low[0] : high[0]], smaller, interpolation=cv2.INTER_AREA)
        to_image = np.linalg.inv(window(low, high - low, image.shape)) @ to_image
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image[:2], (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
