"""Sub-pixel samples of an image, as exact as Lanczos's and several times cheaper.

OpenCV's bilinear warps are its fastest, and only they do not round coordinates. However, they blur an image by an
amount that depends on the sample positions. OpenCV's cubic kernel shifts an image by up to 0.05 px. We therefore
upsample the image by 2 with a spline, which makes it smooth enough for bilinear samples.
"""

import cv2
import numpy as np

# The inverse of the filter (1, 6, 1)/8, which is what `pyrUp` does to the pixels that it is given.
_TAPS = (8**0.5 - 3) ** np.abs(np.arange(-3, 4))
SHARPEN = (_TAPS / _TAPS.sum()).astype(np.float32)


def doubled(image: np.ndarray, kernel: np.ndarray = SHARPEN) -> np.ndarray:
    """A float32 image of (2H - 1)×(2W - 1) pixels, whose pixel 2p is the image's pixel p."""
    sharp = cv2.sepFilter2D(image, cv2.CV_32F, kernel, kernel)
    # The filter mirrors every edge, but pyrUp repeats the far ones.
    return cv2.pyrUp(cv2.copyMakeBorder(sharp, 0, 1, 0, 1, cv2.BORDER_REFLECT_101))[:-3, :-3]


def shrunk(image: np.ndarray, factor: int) -> np.ndarray:
    """Block means, for a power of two. OpenCV halves an image several times faster than it shrinks one by 4."""
    for _ in range(factor.bit_length() - 1):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def reduced(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The image at a smaller `size` (W, H). Halving is faster, so it does most of the reduction."""
    while image.shape[1] >= 3 * size[0] and image.shape[0] >= 3 * size[1]:
        image = shrunk(image, 2)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def like(image: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Float32 samples of an image, rounded to its type if that is uint8."""
    return cv2.add(samples, 0, dtype=cv2.CV_8U) if image.dtype == np.uint8 else samples
