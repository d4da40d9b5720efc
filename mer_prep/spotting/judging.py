"""Decide which pulses in a stretch of the skin's path are events, and which of the lids' are blinks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mer_prep.geometry.median import quantile
from mer_prep.spotting.pulses import SMOOTHING, Pulse, best_apart, bulge, candidates, curvature, shifts, smoothed
from mer_prep.spotting.brief import fitted
from mer_prep.spotting.skin import HALVES

SHORTEST, LONGEST = 0.15, 7.0  # seconds
CLEAR = 3.0  # times the noise, from which a pulse is an event
QUIET = 0.35  # the share of the time in which the face is taken to rest
AROUND = 1.0  # seconds to each side of an event. A mouth that moves all this time is talking, and raises the noise.
LEAST_NOISE, MOST_NOISE = 0.0012, 0.008  # eye distances, as the length of a half's pattern. More is the face's own.
BUSY, BUSY_SHARE = 0.12, 0.2  # that length in a second, and a share of an event's own speed, from which a half moves
PAUSE = 0.2  # seconds. Movements with shorter pauses, such as syllables, are one long event.
DRIFT = 0.4  # the power of a pulse's duration with which the noise grows
BLINK_DOUBT, TURN_DOUBT = 0.2, 0.5  # times the noise, for each pixel of the lids and each degree of the head
LASTING, HELD = 2.5, 0.5  # times as clear must a movement be that does not return; seconds for which it is shown
BLINK, LONGEST_BLINK = 1.4, 0.8  # pixels of the view, and seconds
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


def blinks(lids: np.ndarray, rate: float) -> list[Pulse]:
    """In the T positions of the lids."""
    found = candidates(lids[:, None], rate, 0.7 * BLINK, (0.13, 0.2, 0.3, 0.45))
    pulses = [p for p in found if p.pattern[0] > BLINK and p.offset - p.onset < LONGEST_BLINK * rate]
    return [pulses[index] for index in best_apart(pulses, [p.pattern[0] for p in pulses], TOUCHING * rate)]


def open_eyed(movement: Movement, blinks: Sequence[Pulse]) -> Movement:
    """With its onset and its apex moved out of a blink, if that is not far, since their flow tells what has moved."""

    def moved(position: float) -> float:
        edges = [end for blink in blinks if blink.onset < position < blink.offset for end in blink.ends]
        nearest = min(edges, key=lambda end: abs(end - position), default=position)
        return nearest if abs(nearest - position) < 0.15 * movement.length else position

    onset, apex = moved(movement.onset), round(moved(movement.apex))
    return movement._replace(onset=onset, apex=apex) if onset + 1 < apex < movement.offset - 1 else movement


def movements(path: np.ndarray, causes: np.ndarray, rate: float, earlier: Sequence[Movement]) -> list[Movement]:
    """The events in a path, by their onsets, apart from those that were found `earlier`. `causes` are as for `Leaks`."""
    halves = [_Half(path[:, columns], causes, rate, index) for index, columns in enumerate(HALVES)]
    kept = list(earlier)
    pulses = [movement for half in halves for movement in half.pulses(earlier)]
    lasting = [movement for half in halves for movement in half.lasting()]
    for new in sorted(pulses, key=lambda movement: -movement.clarity):
        if all(_distinct(new, old, halves) for old in kept):
            kept.append(new)
    for new in sorted(lasting, key=lambda movement: -movement.clarity):
        moving = new._replace(offset=new.apex)
        # Each end of a long pulse is such a movement, and so is what it leaves in the other half.
        if all(moving.overlap(old) < 0.3 * moving.length or (old.half != new.half and old.clarity < 0.5 * new.clarity) for old in kept):
            kept.append(new)
    return sorted(kept[len(earlier) :])


def _distinct(new: Movement, old: Movement, halves: list["_Half"]) -> bool:
    """Whether a movement is more than another part of a clearer one: a twitch of the brows during a smile, say."""
    if new.overlap(old) < 0.35 * min(new.length, old.length):
        return True
    if new.half == old.half or 0.4 < new.length / old.length < 2.5 or new.clarity < 1.5:
        return False
    pulse = Pulse(new.onset, new.apex, new.offset, np.zeros(0))
    return bool(np.linalg.norm(bulge(halves[new.half].path, pulse)) > np.linalg.norm(bulge(halves[old.half].path, pulse)))


class _Half:
    """The upper or the lower face, each with its own noise, so that the brows are still watched during speech."""

    def __init__(self, path: np.ndarray, causes: np.ndarray, rate: float, index: int) -> None:
        self.path, self._causes = (smoothed(each, SMOOTHING * rate) for each in (path, causes))
        self._raw, self._rate, self._index = path, rate, index
        self._unrest = np.linalg.norm(curvature(self.path, rate), axis=1)
        self._noise = min(MOST_NOISE, float(np.hypot(quantile(self._unrest, QUIET), LEAST_NOISE)))
        self._speeds = rate * np.linalg.norm(np.gradient(self.path, axis=0), axis=1) if len(path) > 1 else np.zeros(1)

    def pulses(self, earlier: Sequence[Movement]) -> list[Movement]:
        slack, pulses, found, worths = TOUCHING * self._rate, [], [], []
        for pulse in candidates(self.path, self._rate, 0.7 * CLEAR * self._noise):
            if not SHORTEST <= (seconds := (pulse.offset - pulse.onset) / self._rate) <= LONGEST:
                continue
            size = float(np.linalg.norm(pulse.pattern))
            movement = Movement(*pulse[:3], size / self._threshold(pulse, bulge(self._causes, pulse)), self._index)
            if movement.clarity >= 1 and all(old.half != self._index or movement.overlap(old) <= slack for old in earlier):
                pulses.append(pulse)
                found.append(movement)
                worths.append(movement.clarity - PRICE)
        timed = [self._timed(found[index], pulses[index].pattern) for index in best_apart(pulses, worths, slack)]
        start = max((old.offset for old in earlier if old.half == self._index), default=0)
        return [self._bout(movement, start) for movement in timed]

    def _bout(self, movement: Movement, start: float) -> Movement:
        """A brief movement with those that adjoin it, if there are any. It does not reach back before `start`."""
        first, last, pause = round(movement.onset), round(movement.offset), PAUSE * self._rate
        if movement.length > BRIEF * self._rate:
            return movement
        busy = np.flatnonzero(self._speeds > max(BUSY, BUSY_SHARE * self._speeds[first : last + 1].max()))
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
        for shift in shifts(self.path, self._rate, LASTING * CLEAR * self._noise):
            onset, apex = shift.ends[0], shift.apex
            threshold = self._threshold(shift, self._causes[apex] - self._causes[onset])
            offset, clarity = apex + HELD * self._rate, float(np.linalg.norm(shift.pattern)) / threshold / LASTING
            if clarity >= 1 and offset < len(self.path) - 1:
                yield Movement(shift.onset, apex, offset, clarity, self._index)

    def _threshold(self, pulse: Pulse, causes: np.ndarray) -> float:
        (onset, offset), reach = pulse.ends, round(AROUND * self._rate)
        around = np.concatenate([self._unrest[max(0, onset - reach) : onset + 1], self._unrest[offset : offset + reach]])
        noise = max(self._noise, 0.8 * quantile(around, QUIET) * (offset - onset <= BRIEF * self._rate))
        drift = max(1, (offset - onset) / self._rate / 0.45) ** DRIFT
        doubts = drift, BLINK_DOUBT * causes[0], TURN_DOUBT * np.degrees(np.hypot(causes[1], causes[2]))
        return CLEAR * noise * float(np.linalg.norm(doubts))
