"""Find where a path goes out and comes back: the onset, apex and offset of each such pulse."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

REACHES = (0.13, 0.2, 0.3, 0.45, 0.7, 1.1, 1.7, 2.5, 3.5)  # seconds to each side of an apex
RETURN = 0.45  # of the longer way, that the shorter must cover
RELAPSE = 0.3  # of its fall, by which a curve may rise again within one pulse
JUMP = 0.15  # seconds, within which no face makes a lasting movement, but a cut in the video does
SMOOTHING = 0.045  # seconds over which a path is blurred before its heights are measured
TAIL = 0.6  # of the time from three quarters to a quarter of the height, which the last quarter takes


class Pulse(NamedTuple):
    """Positions along a path. The ends are fractional, and `pattern` is the displacement at the apex."""

    onset: float
    apex: int
    offset: float
    pattern: np.ndarray

    @property
    def ends(self) -> tuple[int, int]:
        return min(round(self.onset), self.apex - 1), max(round(self.offset), self.apex + 1)


def bulge(path: np.ndarray, pulse: Pulse) -> np.ndarray:
    """How far any path of the same length lies, at a pulse's apex, from the line between the pulse's ends."""
    onset, offset = pulse.ends
    fraction = (pulse.apex - onset) / (offset - onset)
    return path[pulse.apex] - (1 - fraction) * path[onset] - fraction * path[offset]


def curvature(path: np.ndarray, rate: float, seconds: float = 0.2) -> np.ndarray:
    """How far each sample of a T×K path lies from the middle of those that are `seconds` before and after it."""
    positions, reach = np.arange(len(path)), round(seconds * rate)
    return path - (path[np.maximum(positions - reach, 0)] + path[np.minimum(positions + reach, len(path) - 1)]) / 2


def smoothed(path: np.ndarray, sigma: float) -> np.ndarray:
    """A T×K path, blurred over `sigma` samples."""
    return cv2.GaussianBlur(path, (1, 2 * round(3 * sigma) + 1), 0, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE)


def candidates(path: np.ndarray, rate: float, least: float, reaches: tuple[float, ...] = REACHES) -> Iterator[Pulse]:
    """The pulses of a T×K path with `rate` samples a second that are at least `least` high. Many of them overlap."""
    positions, known = np.arange(len(path)), set()
    products = path @ path.T
    for reach in sorted({max(2, round(seconds * rate)) for seconds in reaches}):
        before, after = np.maximum(positions - reach, 0), np.minimum(positions + reach, len(path) - 1)
        # The product of the way out and the way back, which is small for a drift or for a step.
        heights = (
            products.diagonal() - products[positions, before] - products[positions, after] + products[before, after]
        )
        for middle in _peaks(heights, reach // 2, least**2):
            direction = 2 * path[middle] - path[before[middle]] - path[after[middle]]
            start = max(0, middle - round(1.5 * reach))
            curve = path[start : middle + round(1.5 * reach) + 1] @ direction
            if (found := _bounds(curve, middle - start, reach // 2)) is not None:
                onset, apex, offset = (start + position for position in found)
                pulse = Pulse(onset, int(apex), offset, direction)
                if (key := (*pulse.ends, pulse.apex)) not in known:
                    known.add(key)
                    yield from _returning(path, pulse)


def shifts(path: np.ndarray, rate: float, least: float) -> Iterator[Pulse]:
    """Where a path moves by at least `least` within a second, as pulses that end at their apex. Jumps are skipped."""
    positions, reach = np.arange(len(path)), round(0.5 * rate)
    before, after = np.maximum(positions - reach, 0), np.minimum(positions + reach, len(path) - 1)
    for middle in _peaks(np.linalg.norm(path[after] - path[before], axis=1), reach, least):
        start = max(0, middle - 2 * reach)
        curve = path[start : middle + 2 * reach + 1] @ (path[after[middle]] - path[before[middle]])
        low, high = curve[before[middle] - start], curve[after[middle] - start]
        halfway = before[middle] - start + int((curve[before[middle] - start :] > (low + high) / 2).argmax())
        rise, rest = _foot(curve[halfway::-1]), _foot(-curve[halfway:])
        if rise and rest and rise + rest > JUMP * rate:
            onset, apex = start + halfway - rise, start + round(halfway + rest)
            yield Pulse(onset, apex, apex, path[apex] - path[round(onset)])


def best_apart(pulses: list[Pulse], worths: list[float], slack: float) -> list[int]:
    """The indices of the pulses that are worth most together, and overlap by no more than `slack` samples.

    The pause between two similar pulses looks like a pulse too, but it is worth less than those two together.
    """
    order = sorted(range(len(pulses)), key=lambda index: pulses[index].offset)
    offsets, best = [pulses[index].offset for index in order], [(0.0, list[int]())]
    for rank, index in enumerate(order):
        worth, chosen = best[min(rank, bisect_right(offsets, min(pulses[index].onset + slack, pulses[index].apex)))]
        best.append(max(best[-1], (worth + worths[index], [*chosen, index])))
    return best[-1][1]


def _peaks(values: np.ndarray, reach: int, least: float) -> list[int]:
    highest = np.lib.stride_tricks.sliding_window_view(np.pad(values, reach), 2 * reach + 1).max(axis=1)
    return np.flatnonzero((values > least) & (values == highest)).tolist()


def _bounds(curve: np.ndarray, middle: int, near: int) -> tuple[float, int, float] | None:
    apex = max(0, middle - near) + int(curve[max(0, middle - near) : middle + near + 1].argmax())
    rise, fall = _foot(curve[apex::-1]), _foot(curve[apex:])
    if rise is None or fall is None:
        return None
    first, last = round(apex - rise), round(apex + fall)
    return apex - rise, first + int(curve[first : last + 1].argmax()), apex + fall


def _foot(side: np.ndarray) -> float | None:
    """After how many samples a curve that starts at its top has come down.

    Its last part is lost in the noise, so that part is extrapolated from the steep part.
    """
    fallen = side[0] - side
    furthest = np.maximum.accumulate(fallen)
    relapses = np.flatnonzero((furthest - fallen > RELAPSE * furthest) & (furthest > 0.4 * furthest[-1]))
    furthest = furthest[: relapses[0]] if len(relapses) else furthest
    if furthest[-1] <= 0:
        return None
    steps, height = np.arange(len(furthest)), furthest[-1]
    for _ in range(2):  # The second time, a drift beyond the foot does not count.
        high, low = np.interp([0.25 * height, 0.75 * height], furthest + 1e-6 * height * steps, steps)
        foot = low + TAIL * (low - high)
        height = furthest[min(int(foot + 0.5 * (low - high)) + 1, len(furthest) - 1)]
    return float(min(foot, len(side) - 1))


def _returning(path: np.ndarray, pulse: Pulse) -> Iterator[Pulse]:
    """The pulse with its pattern, unless it comes back by another way or only a little."""
    onset, offset = pulse.ends
    if onset >= 0 and offset < len(path):
        out, back = path[pulse.apex] - path[onset], path[pulse.apex] - path[offset]
        if out @ back > RETURN * max(out @ out, back @ back):
            yield pulse._replace(pattern=bulge(path, pulse))
