"""A frame, or a part of one, whose colours are converted only if they are needed."""

from functools import cached_property

import cv2
import numpy as np

from mer_prep.geometry.affine import window
from mer_prep.geometry.spline import shrunk
from mer_prep.video.colours import Planes

THUMBNAIL, PLAINLY = (32, 24), 0.2  # its size, and a change of one of its pixels as a logarithm


class Picture:
    """`pixels` is RGB uint8 or a video's planes. `to_frame` is the 3×3 map from them to the whole frame."""

    def __init__(self, pixels: np.ndarray | Planes, to_frame: np.ndarray | None = None) -> None:
        self._pixels, self.to_frame = pixels, np.eye(3) if to_frame is None else to_frame
        self.shape = (pixels.luma if isinstance(pixels, Planes) else pixels).shape[:2]

    def grey(self) -> np.ndarray:
        pixels = self._pixels
        return pixels.luma if isinstance(pixels, Planes) else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)

    def rgb(self) -> np.ndarray:
        return self._pixels.rgb() if isinstance(self._pixels, Planes) else self._pixels

    def rgb_like(self, other: "Picture") -> np.ndarray:
        """At the size of another part. Each part lies around the head, so the head is kept at about the same place."""
        zoom = self.to_frame[0, 0] / other.to_frame[0, 0]
        image = self.rgb() if zoom == 1 else cv2.resize(self.rgb(), None, fx=zoom, fy=zoom)
        below, right = (max(0, wanted - size) for wanted, size in zip(other.shape, image.shape, strict=False))
        return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)[: other.shape[0], : other.shape[1]]

    @cached_property
    def from_frame(self) -> np.ndarray:
        return np.linalg.inv(self.to_frame)

    def changed(self, other: "Picture") -> float:
        """The fraction of the picture that clearly differs from another, ignoring the overall brightness."""
        if self.shape != other.shape:
            return 1.0
        return float((np.abs(self._thumbnail - other._thumbnail) > PLAINLY).mean())

    @cached_property
    def _thumbnail(self) -> np.ndarray:
        stride = max(1, self.shape[0] // (4 * THUMBNAIL[1]))
        small = cv2.resize(self.grey()[::stride, ::stride], THUMBNAIL, interpolation=cv2.INTER_AREA) + 10.0
        return np.log(small / small.mean())

    def part(self, box: tuple[int, int, int, int], factor: int) -> "Picture":
        """A copy of what it has of a box (left, top, width, height), made smaller by a power of two."""
        step = 2 * factor  # so that any two parts share their grid, and that of the colours too
        rows, columns = (
            _span(start, length, size, step)
            for start, length, size in zip(box[1::-1], box[:1:-1], self.shape, strict=True)
        )

        def cut(plane: np.ndarray, across: int = 1, down: int = 1) -> np.ndarray:
            view = plane[rows.start // down : rows.stop // down, columns.start // across : columns.stop // across]
            return shrunk(view, factor) if factor > 1 else view.copy()

        to_frame = self.to_frame @ window(np.array([columns.start, rows.start]), np.full(2, factor), (1, 1))
        if isinstance(planes := self._pixels, Planes):
            chroma = [cut(plane, *planes.factors) for plane in planes.chroma]
            return Picture(planes._replace(luma=cut(planes.luma), chroma=chroma), to_frame)
        return Picture(cut(planes), to_frame)


def _span(start: int, length: int, size: int, step: int) -> slice:
    """In whole steps, and at least one."""
    first = min(max(start // step, 0), size // step - 1)
    return slice(first * step, min(max(-(-(start + length) // step), first + 1), size // step) * step)
