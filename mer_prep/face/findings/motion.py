"""What is wrong with the motion from an onset to an apex, as the aligned faces show it."""

from collections.abc import Iterator

import numpy as np

from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.findings import Finding
from mer_prep.flow.subpixel import grey, subpixel_flow
from mer_prep.geometry.affine import transform
from mer_prep.geometry.resample import resample

MAX_HEAD_MOTION = 0.005
MIN_MOTION = 0.0025
MIN_PEAK_SHARE = 0.4
VIEW = (96, 96)
VIEW_EYES = (0.45, 0.25)


def drift_findings(onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray) -> Iterator[Finding]:
    """Head motion that the crop has not removed."""
    if (head := motion_sizes(onset, apex, landmarks)[0]) > MAX_HEAD_MOTION:
        yield Finding("drift", head / MAX_HEAD_MOTION, {"pixels": head * scheme.eye_distance(landmarks)})


def expression_findings(
    onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray, peak_share: float
) -> Iterator[Finding]:
    """`peak_share` is the motion curve's value at the apex."""
    unit, expression = scheme.eye_distance(landmarks), motion_sizes(onset, apex, landmarks)[1]
    if expression < MIN_MOTION:
        yield Finding("still", 2 - expression / MIN_MOTION, {"pixels": expression * unit})
    if peak_share < MIN_PEAK_SHARE:
        yield Finding("off peak", 1 + MIN_PEAK_SHARE - max(0, peak_share), {"share": max(0, peak_share)})


def motion_sizes(onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray) -> tuple[float, float]:
    """How far the upper face moves as a whole, and how much further the skin that moves most, in eye distances.

    An expression leaves more than a quarter of the upper face at rest. A shift or a turn of the head does not.
    """
    to_image = place_crop(landmarks, VIEW, *VIEW_EYES)
    points = transform(np.linalg.inv(to_image), landmarks)
    unit = scheme.eye_distance(points)
    views = (resample(grey(image), to_image, VIEW, rough=True) for image in (onset, apex))
    lengths = np.linalg.norm(subpixel_flow(*views), axis=2) / unit
    skin = scheme.skin_region(VIEW, points)
    upper = lengths[skin & (np.arange(VIEW[0]) < points[scheme.UNDER_NOSE, 1])[:, None]]
    quarter, half = np.quantile(upper, [0.25, 0.5])
    return float(quarter), float(np.quantile(lengths[skin], 0.98) - half)
