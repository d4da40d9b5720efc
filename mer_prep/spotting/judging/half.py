"""The movements of one half of the face that stand out from its noise."""

from collections.abc import Iterator, Sequence
from math import hypot
from typing import NamedTuple

import numpy as np

from mer_prep.geometry.median import quantile
from mer_prep.spotting.following.skin import HALVES
from mer_prep.spotting.judging.brief import fitted
from mer_prep.spotting.judging.jumps import jumpiness, without_jumps
from mer_prep.spotting.judging.pulses import (
    SMOOTHING,
    Pulse,
    best_apart,
    bulge,
    candidates,
    curvature,
    shifts,
    smoothed,
)

SHORTEST, LONGEST = 0.15, 7.0  # seconds
CLEAR = 3.0  # times the noise, from which a pulse is an event
QUIET = 0.35  # the fraction of the time in which the face is assumed to rest
AROUND = 1.0  # seconds to each side of an event. A mouth that moves all this time is talking, and raises the noise.
LEAST_NOISE, MOST_NOISE = 0.0012, 0.008  # eye distances, as the length of a half's pattern. More is the face's own.
JUMPS = 0.55  # of their size, that count as noise
# A half moves if its speed is above both of these: that length per second, and a fraction of the event's own speed.
BUSY, BUSY_FRACTION = 0.12, 0.2
PAUSE = 0.2  # seconds. Movements with shorter pauses, such as syllables, are one long event.
DRIFT = 0.4  # the power of a pulse's duration with which the noise grows
BLINK_DOUBT, TURN_DOUBT = 0.2, 0.5  # times the noise, for each pixel of the lids and each degree of the head
SWING = 0.0005  # eye distances for each square degree. A large turn reveals skin whose depth is unknown.
AS_DEGREES = np.array([57, 57, 20, 15, 15, 2])  # weights of the pose parameters, by the error that each causes
ECHO = 0.2  # of the motion of one half of the face, that may show in the other
LASTING, HELD = 2.5, 0.5  # for a movement that does not return: its threshold's factor, and the seconds it is shown
PRICE = 0.6  # of clarity for each event, so that a long one is not split into faint ones
BRIEF = 1.0  # seconds, up to which a pulse is timed by its whole shape
TOUCHING = 0.1  # seconds by which two events in a row may overlap


class Movement(NamedTuple):
    """Positions along the path. `clarity` is 1 at the threshold."""

    onset: float
    apex: int
    offset: float
    clarity: float
    half: int

    def overlap(self, other: "Movement") -> float:
        return min(self.offset, other.offset) - max(self.onset, other.onset)

    @property
    def length(self) -> float:
        return self.offset - self.onset


class Half:
    """The upper or the lower face, each with its own noise, so that the brows are still watched during speech."""

    def __init__(self, path: np.ndarray, causes: np.ndarray, rate: float, index: int) -> None:
        own, other = path[:, HALVES[index]], path[:, HALVES[1 - index]]
        self._raw, self._rate, self._index = without_jumps(own), rate, index
        self._path = smoothed(self._raw, SMOOTHING * rate)
        self._others = smoothed(np.hstack([causes, other]), SMOOTHING * rate)
        self._unrest = np.linalg.norm(curvature(self._path, rate), axis=1)
        self._noise = min(MOST_NOISE, hypot(quantile(self._unrest, QUIET), JUMPS * jumpiness(own), LEAST_NOISE))
        self._speeds = rate * np.linalg.norm(np.gradient(self._path, axis=0), axis=1) if len(path) > 1 else np.zeros(1)

    def pulses(self, earlier: Sequence[Movement]) -> list[Movement]:
        """The pulses above the threshold that overlap neither each other nor this half's `earlier` movements."""
        earlier = [old for old in earlier if old.half == self._index]
        slack, pulses, found, worths = TOUCHING * self._rate, [], [], []
        for pulse in candidates(self._path, self._rate, 0.7 * CLEAR * self._noise):
            if not SHORTEST <= (pulse.offset - pulse.onset) / self._rate <= LONGEST:
                continue
            size = float(np.linalg.norm(pulse.pattern))
            movement = Movement(*pulse[:3], size / self._threshold(pulse, bulge(self._others, pulse)), self._index)
            if movement.clarity >= 1 and all(movement.overlap(old) <= slack for old in earlier):
                pulses.append(pulse)
                found.append(movement)
                worths.append(movement.clarity - PRICE)
        timed = [self._timed(found[index], pulses[index].pattern) for index in best_apart(pulses, worths, slack)]
        start = max((old.offset for old in earlier), default=0)
        return [self._bout(movement, start) for movement in timed]

    def _bout(self, movement: Movement, start: float) -> Movement:
        """A brief movement with those that adjoin it, if there are any. It does not reach back before `start`."""
        first, last, pause = round(movement.onset), round(movement.offset), PAUSE * self._rate
        if movement.length > BRIEF * self._rate:
            return movement
        busy = np.flatnonzero(self._speeds > max(BUSY, BUSY_FRACTION * self._speeds[first : last + 1].max()))
        busy = np.union1d(busy[busy >= start], np.arange(first, last + 1))
        [bout] = [part for part in np.split(busy, np.flatnonzero(np.diff(busy) > pause) + 1) if movement.apex in part]
        if len(bout) < movement.length + 1.5 * pause:
            return movement
        onset = float(max(bout[0], last - LONGEST * self._rate))
        return movement._replace(onset=onset, offset=float(min(bout[-1], onset + LONGEST * self._rate)))

    def _timed(self, movement: Movement, pattern: np.ndarray) -> Movement:
        if movement.length > BRIEF * self._rate:
            return movement
        return Movement(*fitted(self._raw @ pattern, movement.apex, self._rate), *movement[3:])

    def lasting(self) -> Iterator[Movement]:
        """Large movements that do not return, or whose return is not seen."""
        for shift in shifts(self._path, self._rate, LASTING * CLEAR * self._noise):
            onset, apex = shift.ends[0], shift.apex
            threshold = self._threshold(shift, self._others[apex] - self._others[onset])
            offset, clarity = apex + HELD * self._rate, float(np.linalg.norm(shift.pattern)) / threshold / LASTING
            if clarity >= 1 and offset < len(self._path) - 1:
                yield Movement(shift.onset, apex, offset, clarity, self._index)

    def _threshold(self, pulse: Pulse, others: np.ndarray) -> float:
        """`others` is how far the lids, the head and the other half move with the pulse, which all leak into it."""
        (onset, offset), reach = pulse.ends, round(AROUND * self._rate)
        around = np.append(self._unrest[max(0, onset - reach) : onset + 1], self._unrest[offset : offset + reach])
        noise = max(self._noise, 0.8 * quantile(around, QUIET) * (offset - onset <= BRIEF * self._rate))
        drift = max(1, (offset - onset) / self._rate / 0.45) ** DRIFT
        doubts = drift, BLINK_DOUBT * others[0], TURN_DOUBT * np.degrees(np.hypot(others[1], others[2]))
        swing = np.linalg.norm(np.ptp(self._others[onset : offset + 1, 1:7], axis=0) * AS_DEGREES)
        leaks = ECHO * np.linalg.norm(others[7:]), SWING * swing**2
        return hypot(CLEAR * noise * hypot(*doubts), *leaks)
