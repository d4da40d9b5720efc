"""3D-FFT (Li et al. 2018): the frame around which the LBP image has the most high frequencies."""

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.apex.lbp import lbp_codes

BLOCKS, BLOCK = 6, 42  # along each side of the face, and a block's side in pixels
REACH = 0.15  # seconds either side of a frame, which is the paper's 30 frames at 200 a second
RADIUS = 31  # of the frequencies that are left out, in cycles per block and per window of 61 frames


def spot(frames: np.ndarray, landmarks: np.ndarray, fps: float | None) -> int:
    if fps is None:
        raise InputError("the apex method fft3d needs the frame rate. Give the clip an fps in its sheet.")
    return int(high_frequencies(frames, max(1, round(REACH * fps))).argmax())


def high_frequencies(frames: np.ndarray, reach: int) -> np.ndarray:
    """For each frame, the sum of the 3-D spectrum's outer magnitudes, over all blocks of the window around it."""
    side, window = BLOCKS * BLOCK, 2 * reach + 1
    codes = np.array([lbp_codes(cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA)) for frame in frames])
    rows, columns = np.fft.fftfreq(BLOCK, 1 / BLOCK)[:, None], np.fft.rfftfreq(BLOCK, 1 / BLOCK)
    spatial = (rows**2 + columns**2).ravel()
    order = np.argsort(-spatial)  # so that the outer frequencies are always a leading run
    # Only half of a real image's spectrum is stored. The other half has the same magnitudes.
    copies = np.where((columns > 0) & (columns < BLOCK / 2), 2, 1) + 0 * rows
    times = np.arange(-reach, len(codes) + reach)
    curve = np.zeros(len(codes))
    for block in (
        codes.reshape(-1, BLOCKS, BLOCK, BLOCKS, BLOCK).transpose(1, 3, 0, 2, 4).reshape(BLOCKS**2, -1, BLOCK, BLOCK)
    ):
        spectra = (np.fft.rfft2(block.astype(np.float32)) * copies.astype(np.float32)).reshape(len(codes), -1)[:, order]
        spectra = spectra[times.clip(0, len(codes) - 1)]
        for cycles in range(-reach, reach + 1):
            if outer := int((spatial + (cycles * 30 / reach) ** 2 >= RADIUS**2).sum()):
                # A window's transform is a difference of two running sums, up to a phase.
                turns = np.exp(-2j * np.pi * cycles * times / window).astype(np.complex64)
                sums = np.cumulative_sum(spectra[:, :outer] * turns[:, None], axis=0, include_initial=True)
                curve += np.abs(sums[window:] - sums[:-window]).sum(axis=1)
    return curve
