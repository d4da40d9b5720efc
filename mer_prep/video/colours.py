"""Convert a decoded frame to RGB, by its own colour matrix and range.

FFmpeg's fast conversion repeats each colour sample and rounds coarsely, which darkens the picture and hides small
motion. Its exact one takes longer than decoding, so the usual formats go through OpenCV, which is as exact.
"""

from functools import cache
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# The pixels that one colour sample covers, in x and y.
SUBSAMPLING = {"yuv420p": (2, 2), "yuv422p": (2, 1), "yuv444p": (1, 1)}
# The weights of red and blue in luma, by the matrix's code in H.273. As in FFmpeg, an untagged video (2) is BT.601.
LUMA = {1: (0.2126, 0.0722), 2: (0.299, 0.114), 5: (0.299, 0.114), 6: (0.299, 0.114)}


class Planes(NamedTuple):
    """A frame's Y, Cb and Cr, the pixels in x and y that a colour sample covers, and the 3×4 map to RGB."""

    luma: np.ndarray
    chroma: list[np.ndarray]
    factors: tuple[int, int]
    matrix: np.ndarray

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Planes | None":
        """The planes share the frame's memory. Returns None for an unusual pixel format."""
        name = frame.format.name
        factors = SUBSAMPLING.get(name.replace("yuvj", "yuv"))
        if factors is None or frame.colorspace not in LUMA or any(plane.line_size < 0 for plane in frame.planes):
            return None
        luma, *chroma = map(_samples, frame.planes)
        full_range = name.startswith("yuvj") or frame.color_range == ColorRange.JPEG
        return cls(luma, chroma, factors, _matrix(*LUMA[frame.colorspace], full_range))

    def rgb(self) -> np.ndarray:
        height, width = self.luma.shape
        chroma = [cv2.resize(plane, None, None, *self.factors)[:height, :width] for plane in self.chroma]
        return cv2.transform(cv2.merge([self.luma, *chroma]), self.matrix)


def to_rgb(frame: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    """A new uint8 H×W×3 array. `reformatter` keeps FFmpeg's tables from one frame to the next."""
    if planes := Planes.of(frame):
        return planes.rgb()
    return reformatter.reformat(frame, format="rgb24", interpolation=EXACT, threads=1).to_ndarray().copy()


def _samples(plane: Any) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]


@cache
def _matrix(red: float, blue: float, full_range: bool) -> np.ndarray:
    """The 3×4 affine map from Y, Cb and Cr to RGB."""
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]])
