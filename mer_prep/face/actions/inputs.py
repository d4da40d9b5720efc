"""The network's input, from a flow or from a ready-made flow image: `SIZE`×`SIZE`×`CHANNELS`, float32."""

import cv2
import numpy as np

from mer_cache._shared.strain import strain

SIZE, CHANNELS = 28, 8
FINE = 2 * SIZE  # of the grid on which strain is taken
# The part of a face that is read, in eye distances from the point between the eyes.
LEFT, TOP, RIGHT, BOTTOM = -1.05, -0.65, 1.05, 1.8
FAINT = 0.002  # eye distances: about the noise of a flow


def window(flow: np.ndarray, left_eye: np.ndarray, right_eye: np.ndarray) -> np.ndarray:
    """The upright face in a float32 flow: `FINE`×`FINE`×2, in eye distances. It is zero beyond the flow's edge."""
    dx, dy = right_eye - left_eye
    axes, distance = np.array([[dx, -dy], [dy, dx]]), np.hypot(dx, dy)
    cells = FINE * max(1, round(distance * (RIGHT - LEFT) / FINE))  # about one for each pixel
    cell = np.array([RIGHT - LEFT, BOTTOM - TOP]) / cells
    to_flow = np.column_stack([axes * cell, (left_eye + right_eye) / 2 + axes @ (cell / 2 + (LEFT, TOP))])
    cut = cv2.warpAffine(flow, to_flow, (cells, cells), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.transform(_resized(cut, FINE), np.linalg.inv(axes))


def flow_image(flow: np.ndarray) -> np.ndarray:
    """`SIZE`×`SIZE`×3: u, v and strain."""
    return _resized(np.dstack([flow, strain(flow)]), SIZE)


def from_flow(flow: np.ndarray) -> np.ndarray:
    """From a `window`. Besides the pattern of its motion, it shows how large that is."""
    image = flow_image(flow)
    motion = _centred(image[..., :2])
    return np.dstack([_pattern(motion, image[..., 2]), np.arcsinh(motion / FAINT), np.ones_like(image[..., 2])])


def from_image(image: np.ndarray) -> np.ndarray:
    """From u, v and strain that may each have been stretched, which loses their sizes."""
    image = _resized(image.astype(np.float32), SIZE)
    image = cv2.merge([cv2.normalize(part, None, 0, 1, cv2.NORM_MINMAX) for part in cv2.split(image)])
    motion = _centred(image[..., :2])
    # The contributions of u and v to the strain reveal how far each was stretched.
    gradients = np.square(np.gradient(motion, axis=(0, 1))).sum(axis=0)
    terms = cv2.blur(np.dstack([gradients, np.square(image[..., 2])]), (3, 3)).reshape(-1, 3)
    terms = terms / np.sqrt(terms[:, 2:] + 0.01)  # so that one blink does not decide it
    factors = np.linalg.lstsq(terms[:, :2], terms[:, 2])[0]
    motion = motion * np.sqrt(np.maximum(factors, max(factors.max() / 50, 1e-9)))
    return np.dstack([_pattern(motion, image[..., 2]), np.zeros_like(image)])


def mirrored(shown: np.ndarray) -> np.ndarray:
    """The ...×`SIZE`×`SIZE`×`CHANNELS` input of the same face in a mirror."""
    return shown[..., ::-1, :] * np.array([-1, 1, -1, 1, 1, -1, 1, 1], np.float32)


def _pattern(motion: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Five channels that do not depend on the motion's size. A blink must not hide what is a tenth of its size."""
    detail = motion - cv2.GaussianBlur(motion, (0, 0), 3.5, borderType=cv2.BORDER_REPLICATE)
    return np.dstack([_compressed(motion), _compressed(detail), _compressed(stretch - stretch.min())])


def _compressed(values: np.ndarray) -> np.ndarray:
    return np.arcsinh(values / (2 * np.abs(values).mean() + 1e-9))


def _centred(motion: np.ndarray) -> np.ndarray:
    return motion - np.sort(motion.reshape(-1, 2), axis=0)[SIZE**2 // 2 - 1 : SIZE**2 // 2 + 1].mean(axis=0)


def _resized(image: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)
