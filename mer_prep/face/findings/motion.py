"""What is wrong with the motion from an onset to an apex, as the aligned faces show it."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.findings import Finding
from mer_prep.flow.subpixel import grey, subpixel_flow
from mer_prep.geometry.affine import transform
from mer_prep.geometry.median import quantile
from mer_prep.geometry.resample import resample
from mer_prep.geometry.spline import shrunk

MAX_HEAD_MOTION = 0.005
MIN_MOTION = 0.0025
MIN_PEAK_SHARE = 0.4
VIEW = (96, 96)
VIEW_EYES = (0.45, 0.25)
UNIT = VIEW_EYES[0] * VIEW[1]  # its pixels in an eye distance
CELL = 8  # pixels of the view, which share one rough shift
SUSPECT = 0.6  # of the limit, from which a rough drift is measured properly


def drift_findings(onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray) -> Iterator[Finding]:
    """Head motion that the crop has not removed."""
    views = _Views.of(onset, apex, landmarks)
    if views.rough_drift() > SUSPECT * MAX_HEAD_MOTION and (head := views.sizes()[0]) > MAX_HEAD_MOTION:
        yield Finding("drift", head / MAX_HEAD_MOTION, {"pixels": head * scheme.eye_distance(landmarks)})


def expression_findings(
    onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray, peak_share: float
) -> Iterator[Finding]:
    """`peak_share` is the motion curve's value at the apex."""
    unit, expression = scheme.eye_distance(landmarks), _Views.of(onset, apex, landmarks).sizes()[1]
    if expression < MIN_MOTION:
        yield Finding("still", 2 - expression / MIN_MOTION, {"pixels": expression * unit})
    if peak_share < MIN_PEAK_SHARE:
        yield Finding("off peak", 1 + MIN_PEAK_SHARE - max(0, peak_share), {"share": max(0, peak_share)})


class _Views(NamedTuple):
    """The onset and the apex, small and grey, and the masks of the skin and of its upper part."""

    first: np.ndarray
    second: np.ndarray
    skin: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray) -> "_Views":
        to_image = place_crop(landmarks, VIEW, *VIEW_EYES)
        points = transform(np.linalg.inv(to_image), landmarks)
        first, second = (resample(grey(image), to_image, VIEW, rough=True) for image in (onset, apex))
        skin = scheme.skin_region(VIEW, points)
        return cls(first, second, skin, skin & (np.arange(VIEW[0]) < points[scheme.UNDER_NOSE, 1])[:, None])

    def sizes(self) -> tuple[float, float]:
        """How far the upper face moves as a whole, and how much further the skin that moves most, in eye distances.

        An expression leaves more than a quarter of the upper face at rest. A shift or a turn of the head does not.
        """
        lengths = np.linalg.norm(subpixel_flow(self.first, self.second), axis=2) / UNIT
        upper = lengths[self.upper]
        return quantile(upper, 0.25), quantile(lengths[self.skin], 0.98) - quantile(upper, 0.5)

    def rough_drift(self) -> float:
        """The first of `sizes`, from one step of Lucas-Kanade in each cell."""
        first, second = (cv2.GaussianBlur(v, (0, 0), 1) - cv2.blur(v, (11, 11)) for v in (self.first, self.second))
        dx, dy = (cv2.Sobel(first + second, -1, x, 1 - x, ksize=1, scale=0.25) for x in (1, 0))
        change = second - first
        xx, yy, xy, x, y = (shrunk(p, CELL) for p in (dx * dx, dy * dy, dx * dy, dx * change, dy * change))
        lengths = np.hypot(yy * x - xy * y, xx * y - xy * x) / (np.abs(xx * yy - xy * xy) + 1e-9)
        return quantile(lengths.repeat(CELL, axis=0).repeat(CELL, axis=1)[self.upper], 0.25) / UNIT
