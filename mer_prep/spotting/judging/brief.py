"""Time a brief pulse by the shape that fits all of its samples. Two frames decide whether it is micro or macro."""

from functools import cache

import numpy as np

from mer_prep.spotting.events import LONGEST_MICRO

RISES, FALLS = (0.06, 0.55), (0.06, 0.75)  # seconds
MARGIN = 0.2  # seconds of rest that are fitted on each side of the longest shape
PLAY = 0.1  # seconds by which the apex may move
MEMORY = 0.2  # seconds over which the curve's noise is correlated
DRIFTS = 2  # terms of the polynomial that the curve may follow at rest
DOUBT = 3  # times its own noise, since no shape is exact
PLAUSIBLE = 0.2  # the probability of half a second or less, from which a pulse is taken to be that short
ROUNDED = 0.3  # the fraction of a raised cosine in each flank. The rest is a straight line.


def fitted(curve: np.ndarray, apex: int, rate: float) -> tuple[float, int, float]:
    """The onset, apex and offset of the pulse near `apex` in an unsmoothed curve, which may also drift."""
    flanks, times, shapes, keep = _shapes(rate)
    apexes = np.arange(max(1, apex - round(PLAY * rate)), min(len(curve) - 1, apex + round(PLAY * rate) + 1))
    windows = _whitened(curve[np.clip(apexes[:, None] + times, 0, len(curve) - 1)], keep)
    explained = np.maximum(windows @ shapes.T, 0) ** 2
    noise = (np.square(windows).sum(axis=1) - explained.max(axis=1)).min() / len(times) + 1e-20
    # The mean of all shapes, weighted by their likelihood, is more stable than the best shape.
    odds = np.exp((explained - explained.max()) / (2 * DOUBT * noise)) / flanks.prod(axis=1)
    # Noise and compression lengthen a pulse and never shorten it, so a pulse that is plausibly micro counts as micro.
    micro = flanks.sum(axis=1) <= LONGEST_MICRO * rate + 1e-3
    odds = odds * micro if odds[:, micro].sum() > PLAUSIBLE * odds.sum() else odds
    odds /= odds.sum()
    middle, (rise, fall) = float(odds.sum(axis=1) @ apexes), odds.sum(axis=0) @ flanks
    onset = round(middle - rise)
    return max(0, onset), round(middle), min(len(curve) - 1, onset + round(rise + fall))


def _whitened(curves: np.ndarray, keep: float) -> np.ndarray:
    """Along the last axis: with independent noise, and without a slow drift."""
    steps = curves[..., 1:] - keep * curves[..., :-1]
    drifts = np.linalg.qr(np.vander(np.linspace(-1, 1, steps.shape[-1]), DRIFTS))[0]
    return steps - steps @ drifts @ drifts.T


@cache
def _shapes(rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """S×2 lengths of the flanks, W sample times around the apex, S×(W-1) whitened shapes, and the noise's memory."""
    rises, falls = (np.arange(max(1, round(low * rate)), round(high * rate) + 1) for low, high in (RISES, FALLS))
    flanks = np.stack(np.meshgrid(rises, falls), axis=-1).reshape(-1, 2)
    times = np.arange(-rises[-1] - round(MARGIN * rate), falls[-1] + round(MARGIN * rate) + 1)
    heights = np.maximum(1 - np.abs(times) / np.where(times < 0, flanks[:, :1], flanks[:, 1:]), 0)
    keep = float(np.exp(-1 / (MEMORY * rate)))
    shapes = _whitened(ROUNDED * np.sin(heights * np.pi / 2) ** 2 + (1 - ROUNDED) * heights, keep)
    return flanks, times, shapes / np.linalg.norm(shapes, axis=1, keepdims=True), keep
