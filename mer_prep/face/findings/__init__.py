"""What looks wrong in a clip. Lengths are judged in eye distances, and told in pixels of the crop."""

from typing import NamedTuple

COVERED, BLINK, HEAD_MOTION, DOUBTFUL_LANDMARKS = "Covered", "Blink", "Head motion", "Doubtful landmarks"


class Finding(NamedTuple):
    """`severity` is 1 at the check's limit, and grows beyond it."""

    kind: str
    reason: str
    severity: float
