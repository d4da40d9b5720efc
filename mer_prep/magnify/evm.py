"""Eulerian video magnification (Wu et al. 2012): a Laplacian pyramid and an IIR band in time."""

from collections.abc import Iterable

import cv2
import numpy as np

TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
KERNEL = 5  # pixels: a level smaller than this is the pyramid's top


def temporal_band(frames: Iterable[np.ndarray], fast: float, slow: float) -> list[np.ndarray]:
    """For each RGB frame, a fast running average minus a slow one: float32, at half the size.

    Every step is linear, so time can be filtered first, once for all factors. The finest level is never magnified.
    """
    halves = (cv2.pyrDown(frame.astype(np.float32)) for frame in frames)
    first = next(halves)
    quick, lagging, band = first.copy(), first.copy(), [np.zeros_like(first)]
    for half in halves:
        band.append(cv2.accumulateWeighted(half, quick, fast) - cv2.accumulateWeighted(half, lagging, slow))
    return band


def level_gains(shape: tuple[int, ...], factor: float, cutoff: float) -> list[float]:
    """The gain of each level from the finest. Below the wavelength `cutoff` it falls, to avoid ringing."""
    levels, side = 1, min(shape[:2])
    while side >= KERNEL:
        levels, side = levels + 1, (side + 1) // 2
    wavelengths = np.hypot(shape[0], shape[1]) / 3 / 2.0 ** np.arange(levels)[::-1]
    gains = np.clip(2 * (wavelengths * (1 + factor) / cutoff - 1), 0, factor)
    return [0, *gains[1:-1].tolist(), 0]


def magnify(frame: np.ndarray, band: np.ndarray, gains: list[float], chroma: float) -> np.ndarray:
    """An RGB uint8 frame, with its entry of `temporal_band` amplified and added."""
    change = cv2.transform(_amplify(band, gains[1:]), np.linalg.solve(TO_YIQ, np.diag([1, chroma, chroma]) @ TO_YIQ))
    return cv2.add(frame, cv2.pyrUp(change, dstsize=frame.shape[1::-1]), dtype=cv2.CV_8U)


def _amplify(image: np.ndarray, gains: list[float]) -> np.ndarray:
    if len(gains) == 1:
        return gains[0] * image
    coarse = cv2.pyrDown(image)
    return gains[0] * image + cv2.pyrUp(_amplify(coarse, gains[1:]) - gains[0] * coarse, dstsize=image.shape[1::-1])
