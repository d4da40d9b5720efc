"""How many processes may work at once."""

import os
import sys

AFFECTS_RESULTS = False


def usable_cores() -> int:
    """On Linux, a cluster or a container may allow fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
