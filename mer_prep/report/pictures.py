"""Small pictures for a page: a JPEG, with lines and dots over it as SVG paths."""

import base64
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.geometry.affine import pixel_grid

WIDTH = 176  # pixels of a JPEG
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 70, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
CANVAS = 500  # units across a picture, in which its paths are given as whole numbers
ARROWS = 12  # across a flow
# The flow's full colour is the first of these lengths that holds it, so that noise stays pale.
SCALES = (0.5, 1, 2, 3, 5, 10, 20, 50, 100)

Picture = dict[str, Any]


def picture(image: np.ndarray, **paths: Iterable[np.ndarray]) -> Picture:
    """From RGB or grey uint8. Each of `paths` is N×2 lines in its pixels, named by the style that draws them."""
    height, width = image.shape[:2]
    size = (WIDTH, max(1, round(WIDTH * height / width)))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA if width > WIDTH else cv2.INTER_LINEAR)
    jpeg = cv2.imencode(".jpg", small[..., ::-1] if small.ndim == 3 else small, JPEG)[1]
    return {
        "jpeg": base64.b64encode(jpeg).decode(),
        "size": size,
        "canvas": (CANVAS, round(CANVAS * height / width)),
        "paths": {style: path((line + 0.5) * CANVAS / width for line in lines) for style, lines in paths.items()},
    }


def decode(shown: Picture) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(base64.b64decode(shown["jpeg"]), np.uint8), cv2.IMREAD_COLOR_RGB)


def path(lines: Iterable[np.ndarray]) -> str:
    """An SVG path on whole numbers. A line of one point shows as a dot."""
    drawn = (np.rint(line).astype(int).ravel().tolist() for line in lines)
    return "".join("M" + " ".join(map(str, numbers)) + "h0" * (len(numbers) == 2) for numbers in drawn)


def stretched(values: np.ndarray) -> np.ndarray:
    return cv2.normalize(values.astype(np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def heat(values: np.ndarray) -> np.ndarray:
    """A map from its lowest value, black, to its highest, yellow: RGB uint8."""
    return cv2.applyColorMap(stretched(values), cv2.COLORMAP_INFERNO)[..., ::-1]


def skin_top(values: np.ndarray, landmarks: np.ndarray) -> float:
    """What nearly all of a map stays under, leaving out the background and a blink."""
    skin = scheme.skin_region(values.shape, landmarks)
    return float(np.quantile(values[skin] if skin.any() else values, 0.995))


def flow_scale(flow: np.ndarray, landmarks: np.ndarray) -> float:
    longest = skin_top(cv2.magnitude(*cv2.split(flow)), landmarks)
    return next((scale for scale in SCALES if longest <= scale), SCALES[-1])


def flow_picture(flow: np.ndarray, landmarks: np.ndarray, scale: float) -> Picture:
    """Hue is direction, red to the right and on clockwise. Strength is length, from white to full at `scale`."""
    height, width = flow.shape[:2]
    smooth = cv2.resize(flow / np.float32(scale), (WIDTH, max(1, round(WIDTH * height / width))))
    length, angle = cv2.cartToPolar(*cv2.split(smooth), angleInDegrees=True)
    colours = cv2.cvtColor(cv2.merge([angle, np.minimum(length, 1), np.ones_like(length)]), cv2.COLOR_HSV2RGB)

    step = WIDTH // ARROWS
    starts, pulls = (a[step // 2 :: step, step // 2 :: step] @ [1, 1j] for a in (pixel_grid(smooth.shape), smooth))
    starts, pulls = starts[abs(pulls) > 0.2], pulls[abs(pulls) > 0.2]
    # A shaft, then the two barbs, as multiples of the arrow.
    arrows = starts[:, None] + np.outer(
        step * pulls / np.maximum(abs(pulls), 1), [-0.5, 0.5, 0.2 + 0.2j, 0.5, 0.2 - 0.2j]
    )
    outline = scheme.strokes((landmarks + 0.5) * WIDTH / width - 0.5)
    image = cv2.convertScaleAbs(colours, alpha=255)
    return picture(image, outline=outline, arrows=np.dstack([arrows.real, arrows.imag])) | {"scale": scale}
