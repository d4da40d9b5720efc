"""Show a flow as colours and arrows."""

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.geometry.affine import pixel_grid

ARROWS = 12  # across a flow
SHORTEST = 0.2  # of the full length, below which there is no arrow
SUBPIXEL_BITS = 4


def draw_flow(flow: np.ndarray, image: np.ndarray | None = None, scale: float | None = None) -> np.ndarray:
    """An RGB uint8 picture of an H×W×2 flow, over an RGB `image` of that size if one is given.

    The hue shows the direction, starting with red to the right and going clockwise. Colours and arrows reach their
    maximum at a length of `scale` pixels. The default is the 99.5th percentile of the flow's lengths.
    """
    flow = np.asarray(flow, np.float32)
    if flow.ndim != 3 or flow.shape[2] != 2:
        raise InputError(f"a flow must have the shape H×W×2, not {flow.shape}.")
    if image is not None and image.shape != (*flow.shape[:2], 3):
        raise InputError(f"the image under a flow must be RGB and have the flow's size, not shape {image.shape}.")
    flow = flow / np.float32(scale or np.quantile(np.linalg.norm(flow, axis=2), 0.995) or 1)
    drawn = flow_colours(flow)
    if image is not None:
        grey = cv2.cvtColor(np.asarray(image, np.uint8), cv2.COLOR_RGB2GRAY)
        drawn = np.rint(drawn * (0.35 + 0.65 * grey[..., None] / 255)).astype(np.uint8)
    lines = np.rint(flow_arrows(flow) * 2**SUBPIXEL_BITS).astype(np.int32)
    return cv2.polylines(drawn, list(lines), False, (0, 0, 0), 1, cv2.LINE_AA, SUBPIXEL_BITS)


def flow_colours(flow: np.ndarray) -> np.ndarray:
    """RGB uint8, from white to a full colour at a length of 1."""
    length, angle = cv2.cartToPolar(*cv2.split(flow), angleInDegrees=True)
    colours = cv2.cvtColor(cv2.merge([angle, np.minimum(length, 1), np.ones_like(length)]), cv2.COLOR_HSV2RGB)
    return cv2.convertScaleAbs(colours, alpha=255)


def flow_arrows(flow: np.ndarray) -> np.ndarray:
    """N×5×2: the points of each arrow's line. An arrow spans its cell at a length of 1."""
    step = max(1, flow.shape[1] // ARROWS)
    starts, pulls = (a[step // 2 :: step, step // 2 :: step] @ [1, 1j] for a in (pixel_grid(flow.shape), flow))
    starts, pulls = starts[abs(pulls) > SHORTEST], pulls[abs(pulls) > SHORTEST]
    shaft_and_barbs = [-0.5, 0.5, 0.2 + 0.2j, 0.5, 0.2 - 0.2j]
    arrows = starts[:, None] + np.outer(step * pulls / np.maximum(abs(pulls), 1), shaft_and_barbs)
    return np.dstack([arrows.real, arrows.imag])
