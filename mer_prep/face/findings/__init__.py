"""What looks wrong in a clip. Lengths are compared in inter-ocular distances, and reported in pixels of the crop."""

from typing import NamedTuple


class Finding(NamedTuple):
    """`check` names its entry of `wording`, which `facts` fill in. `severity` is 1 at the check's limit, and grows."""

    check: str
    severity: float
    facts: dict[str, float]
