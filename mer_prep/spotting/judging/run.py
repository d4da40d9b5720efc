"""An unbroken run of frames in which the head was followed. It is judged a window at a time, and then forgotten."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mer_prep.spotting.events import Blink, Curves, Event, Evidence
from mer_prep.spotting.following import skin
from mer_prep.spotting.following.pursuit import Step
from mer_prep.spotting.judging.blinks import find_blinks, open_eyed
from mer_prep.spotting.judging.half import LONGEST, Movement
from mer_prep.spotting.judging.leaks import Leaks
from mer_prep.spotting.judging.movements import movements
from mer_prep.spotting.judging.pulses import SMOOTHING, smoothed

BEHIND, HOP, AHEAD = 2.0, 4.0, LONGEST + 0.5  # seconds of a window. Events that start in the hop are final.
REST = 1.0  # seconds over which the face's rest may drift


class Sample(NamedTuple):
    number: int
    second: float
    step: Step


class Run:
    """`rate` is the samples in a second. `evidence` computes an event's `Evidence` from onset to apex."""

    def __init__(self, rate: float, evidence: Callable[[Sequence[Sample]], Evidence | None]) -> None:
        self.samples: list[Sample] = []
        self._rate, self._evidence, self._leaks = rate, evidence, Leaks(rate)
        self._steps, self._causes = np.zeros((1, skin.COLUMNS), np.float32), np.zeros((1, 7))
        self._earlier: list[Movement] = []
        self._judged, self._blinked = 0, -np.inf  # the samples whose curves were given, and the last blink's end

    def add(self, sample: Sample) -> Iterator[Event | Blink | Curves]:
        self.samples.append(sample)
        if len(self.samples) >= self._judged + (HOP + AHEAD) * self._rate:
            yield from self._judge(self._judged + round(HOP * self._rate))
            self._forget(self._judged - round(BEHIND * self._rate))

    def finish(self) -> Iterator[Event | Blink | Curves]:
        if len(self.samples) > self._judged:
            yield from self._judge(len(self.samples))

    def _judge(self, until: int) -> Iterator[Event | Blink | Curves]:
        self._measure()
        count, rate = len(self.samples), self._rate
        path, causes = self._steps[:count].cumsum(axis=0), self._causes[:count].cumsum(axis=0)
        path = self._leaks.removed(path, causes[:, :3], until - self._judged)
        found = movements(path, causes, rate, self._earlier)

        blinks = find_blinks(causes, rate)
        for pulse in blinks:
            first, last = (self.samples[end] for end in pulse.ends)
            if pulse.onset < until and self.samples[pulse.apex].second > self._blinked:
                self._blinked = last.second
                yield Blink(first.number, last.number, first.second, last.second)
        latest = max((movement.onset for movement in self._earlier), default=0)
        for movement in found:
            if latest <= movement.onset < until:
                self._earlier.append(movement)
                yield self._event(open_eyed(movement, blinks, rate))
        yield self._curves(path, [*self._earlier, *found], slice(self._judged, until))
        self._judged = until

    def _measure(self) -> None:
        """Add the steps of the samples that have come since the last window."""
        steps, causes = [self._steps], [self._causes]
        for anchor, group in groupby((sample.step for sample in self.samples[len(self._steps) :]), lambda s: s.anchor):
            changes = [(step.change, step.motion) for step in group if step.change]
            steps.append(skin.skin_steps(np.array([c.cells for c, _ in changes]), anchor.cells.area, anchor.design))
            causes.append(np.array([(change.lids, *motion) for change, motion in changes]))
        self._steps, self._causes = np.vstack(steps), np.vstack(causes)

    def _forget(self, count: int) -> None:
        self.samples, self._steps, self._causes = self.samples[count:], self._steps[count:], self._causes[count:]
        moved = (m._replace(onset=m.onset - count, apex=m.apex - count, offset=m.offset - count) for m in self._earlier)
        self._earlier, self._judged = [m for m in moved if m.offset > 0], self._judged - count

    def _event(self, movement: Movement) -> Event:
        """Its ends may lie between two samples, at frames that were skipped."""
        positions, numbers = np.arange(len(self.samples)), [sample.number for sample in self.samples]
        onset, apex, offset = np.rint(np.interp(movement[:3], positions, numbers)).astype(int).tolist()
        frames = min(onset, numbers[movement.apex - 1]), apex, max(offset, numbers[movement.apex + 1])
        onset_s, apex_s, offset_s = np.interp(frames, numbers, [sample.second for sample in self.samples]).tolist()
        evidence = self._evidence(self.samples[min(round(movement.onset), movement.apex - 1) : movement.apex + 1])
        return Event(*frames, onset_s, apex_s, offset_s, movement.clarity / (1 + movement.clarity), evidence)

    def _curves(self, path: np.ndarray, found: list[Movement], wanted: slice) -> Curves:
        positions = np.arange(len(path))
        resting = np.ones(len(path), bool)
        for movement in found:
            resting &= (positions <= movement.onset) | (positions >= movement.offset)
        resting[0] |= not resting.any()
        places = smoothed(path[:, skin.AT_PLACES], SMOOTHING * self._rate)
        rest = np.column_stack([np.interp(positions, positions[resting], column[resting]) for column in places.T])
        sizes = skin.region_sizes(places - smoothed(rest, REST * self._rate))[wanted]
        seconds, units = np.array([(sample.second, sample.step.anchor.unit) for sample in self.samples[wanted]]).T
        return Curves(seconds, (sizes * units[:, None]).astype(np.float32))
