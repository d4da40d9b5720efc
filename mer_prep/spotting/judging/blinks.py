"""Find blinks in the motion of the eyelids."""

from collections.abc import Sequence

import numpy as np

from mer_prep.spotting.judging.half import BRIEF, TOUCHING, Movement
from mer_prep.spotting.judging.pulses import Pulse, best_apart, bulge, candidates

BLINK, CLOSING = 0.8, 0.14  # pixels of the view by which lids drop in a blink, and the seconds that this may take
NOD = 0.25  # pixels of the view by which the lids may seem to move with each degree of a nod
LONGEST_BLINK = 0.8  # seconds


def find_blinks(causes: np.ndarray, rate: float) -> list[Pulse]:
    """`causes` is T×7: the position of the lids, and the head's six pose parameters."""

    def least(pulse: Pulse) -> float:
        slowness = max(1, (pulse.apex - pulse.onset) / rate / CLOSING)
        return BLINK * slowness + NOD * abs(np.degrees(bulge(causes, pulse)[1]))

    found = candidates(causes[:, :1], rate, 0.7 * BLINK, (0.13, 0.2, 0.3, 0.45))
    pulses = [p for p in found if p.offset - p.onset < LONGEST_BLINK * rate]
    pulses = [p for p in pulses if p.pattern[0] > least(p)]
    return [pulses[index] for index in best_apart(pulses, [p.pattern[0] for p in pulses], TOUCHING * rate)]


def open_eyed(movement: Movement, blinks: Sequence[Pulse], rate: float) -> Movement:
    """A long movement, with its onset and apex moved a little to avoid a blink, which would spoil their flow."""
    if movement.length <= BRIEF * rate:
        return movement

    def moved(position: float) -> float:
        edges = [end for blink in blinks if blink.onset < position < blink.offset for end in blink.ends]
        nearest = min(edges, key=lambda end: abs(end - position), default=position)
        return nearest if abs(nearest - position) < 0.15 * movement.length else position

    onset, apex = moved(movement.onset), round(moved(movement.apex))
    return movement._replace(onset=onset, apex=apex) if onset + 1 < apex < movement.offset - 1 else movement
