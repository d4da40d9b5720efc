"""Short recordings of a synthetic face that moves once, and a user's spotter for them."""

import csv
import sys
from functools import cache

from helpers import run

from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import Take

FPS, FRAMES, ONSET, APEX, OFFSET = 25, 60, 30, 35, 40
SPOTTER = """
from pathlib import Path


def fixed(frames, fps, spans=((30, 35, 40),), model=None):
    with Path("calls.txt").open("a") as calls:
        calls.write("+")
    return [tuple(span) for span in spans]
"""


@cache
def film(subject):
    """The brows rise by 3 px and come back."""
    take = Take(subject, 1, "surprise", (1, 2), ONSET, APEX, OFFSET, peak=3.0, blinks=False, seed=subject)
    moving = Film(*subject_face(subject, 0), take, drift=0, flicker=0, noise=1, degrees=0)
    rising = [moving.frame(number) for number in range(ONSET, APEX + 1)]
    return [*rising[:1] * ONSET, *rising, *rising[-2::-1], *rising[:1] * (FRAMES - OFFSET - 1)]


def mer_prep(folder, *words, succeeds=True):
    return run(
        [sys.executable, "-P", "-c", "from mer_prep.cli import main; main()", *map(str, words)], folder, succeeds
    )


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def calls(folder):
    """How many recordings the user's spotter was given since this was last asked."""
    count = len((folder / "calls.txt").read_text()) if (folder / "calls.txt").exists() else 0
    (folder / "calls.txt").unlink(missing_ok=True)
    return count
