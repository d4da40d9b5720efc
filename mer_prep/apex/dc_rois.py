"""D&C-RoIs (Liong et al. 2015): divide and conquer over the change of a region's LBP histogram."""

import numpy as np

from mer_prep.apex.lbp import lbp_codes
from mer_prep.face import scheme

REGIONS = [scheme.LEFT_BROW + scheme.LEFT_EYE, scheme.RIGHT_BROW + scheme.RIGHT_EYE, scheme.MOUTH]
MARGIN = 0.1  # eye distances around each region's landmarks


def spot(frames: np.ndarray, landmarks: np.ndarray, fps: float | None) -> int:
    margin, boxes = MARGIN * scheme.eye_distance(landmarks), []
    for points in (landmarks[region] for region in REGIONS):
        (left, top), (right, bottom) = np.maximum([points.min(0) - margin, points.max(0) + margin], 0).astype(int)
        boxes.append(np.s_[top:bottom, left:right])
    counts = [[np.bincount(codes[box].ravel(), minlength=256) for box in boxes] for codes in map(lbp_codes, frames)]
    histograms = np.array(counts, float)
    histograms /= np.linalg.norm(histograms, axis=2, keepdims=True).clip(1)
    curves = histograms[0].any(axis=1) * (1 - (histograms * histograms[0]).sum(axis=2))
    return divide_and_conquer(curves[:, curves.max(axis=0).argmax()])


def divide_and_conquer(curve: np.ndarray) -> int:
    """Keep the half whose local peaks sum higher, until one peak is left."""
    padded = np.pad(curve, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((curve > padded[:-2]) & (curve >= padded[2:]))
    start, end = 0.0, float(len(curve))
    while len(peaks) > 1:
        cut = (start + end) / 2
        early, late = peaks[peaks < cut], peaks[peaks >= cut]
        if len(early) and (not len(late) or curve[early].sum() >= curve[late].sum()):
            peaks, end = early, cut
        else:
            peaks, start = late, cut
    return int(peaks[0])
