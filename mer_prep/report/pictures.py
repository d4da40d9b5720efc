"""Small pictures for a page: a JPEG, with lines and dots over it as SVG paths."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.flow.drawing import flow_arrows, flow_colours

WIDTH = 176  # pixels of the smallest JPEG
MOST_WIDTH = 320  # up to which an image keeps all its pixels, for the enlarged view
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 70, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
CANVAS = 500  # units across a picture, in which its paths are given as whole numbers
SUMMARY_WIDTH = 48  # of the flow that is kept for its class's mean
# The flow's full colour is the first of these lengths that holds the skin's motion, so that noise stays pale.
SCALES = (0.5, 1, 2, 3, 5, 10, 20, 50, 100)

Picture = dict[str, Any]


def picture(image: np.ndarray, **paths: Iterable[np.ndarray]) -> Picture:
    """From RGB or grey uint8. Each of `paths` is N×2 lines in its pixels, named by the style that draws them."""
    height, width = image.shape[:2]
    size = _size(image, min(max(width, WIDTH), MOST_WIDTH))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA if width > WIDTH else cv2.INTER_LINEAR)
    jpeg = cv2.imencode(".jpg", small[..., ::-1] if small.ndim == 3 else small, JPEG)[1]
    return {
        "jpeg": base64.b64encode(jpeg).decode(),
        "size": size,
        "canvas": (CANVAS, round(CANVAS * height / width)),
        "paths": {style: path((line + 0.5) * CANVAS / width for line in lines) for style, lines in paths.items()},
    }


def flicking(before: np.ndarray, after: np.ndarray, caption: str) -> Picture:
    """A motion of one pixel is visible only when the two pictures alternate."""
    return picture(after) | {"before": picture(before)["jpeg"], "caption": caption}


def bars(fractions: Mapping[str, float], mark: float) -> Picture:
    """A bar for each named fraction. Those that reach `mark` are dark."""
    row, left, longest = WIDTH // len(fractions), 44, WIDTH - 50
    image = np.full((row * len(fractions) + 4, WIDTH, 3), 255, np.uint8)
    image[:, [left, left + round(mark * longest), left + longest]] = 200
    for index, (name, value) in enumerate(fractions.items(), 1):
        colour = (30, 80, 160) if value >= mark else (165, 185, 215)
        cv2.rectangle(image, (left, row * (index - 1) + 5), (left + round(value * longest), row * index), colour, -1)
        cv2.putText(image, name, (3, row * index), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0), 1, cv2.LINE_AA)
    return picture(image)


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
    """The 99.5th percentile of a map on the skin, which leaves out the background and the eyelids."""
    skin = scheme.skin_region(values.shape, landmarks)
    return float(np.quantile(values[skin] if skin.any() else values, 0.995))


def flow_scale(flow: np.ndarray, landmarks: np.ndarray) -> float:
    longest = skin_top(cv2.magnitude(*cv2.split(flow)), landmarks)
    return next((scale for scale in SCALES if longest <= scale), SCALES[-1])


def flow_picture(flow: np.ndarray, landmarks: np.ndarray, scale: float | None = None) -> Picture:
    """The colours are full at the length `scale`, which by default suits the skin. The eyelids may move further."""
    scale = scale or flow_scale(flow, landmarks)
    smooth = cv2.resize(flow / np.float32(scale), _size(flow, WIDTH))
    outline = scheme.strokes((landmarks + 0.5) * WIDTH / flow.shape[1] - 0.5)
    lengths = {"scale": scale, "largest": float(cv2.magnitude(*cv2.split(flow)).max())}
    return picture(flow_colours(smooth), outline=outline, arrows=flow_arrows(smooth)) | lengths


def flow_summary(flow: np.ndarray, landmarks: np.ndarray) -> dict[str, Any]:
    """A small copy, as JSON can hold it, for the mean of the clip's class."""
    width, size = flow.shape[1], _size(flow, SUMMARY_WIDTH)
    return {
        "flow": base64.b64encode(cv2.resize(flow, size, interpolation=cv2.INTER_AREA).astype(np.float16)).decode(),
        "landmarks": ((landmarks + 0.5) * SUMMARY_WIDTH / width - 0.5).astype(float).round(2).tolist(),
    }


def read_summary(summary: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The small flow, in pixels of the full one, and the landmarks on its grid."""
    flow = np.frombuffer(base64.b64decode(summary["flow"]), np.float16)
    return flow.reshape(-1, SUMMARY_WIDTH, 2).astype(np.float32), np.array(summary["landmarks"])


def _size(image: np.ndarray, width: int) -> tuple[int, int]:
    """The width and height of the image, when it is scaled to this width."""
    return width, max(1, round(width * image.shape[0] / image.shape[1]))
