"""The wording of a feature's `units`. Bundles and saved models of earlier releases word some of them differently."""

from typing import Any

REWORDED = {
    "grey levels, 0 to 255": "RGB values from 0 to 255",
    "pixels of this grid, x right, y down": "motion in pixels of this array, with x to the right and y down",
    "mean of 32 channels, each scaled to 0..1": "mean of MagNet's 32 shape channels, each scaled from 0 to 1",
    "as the shape representation; a patch is 7 rows of 7": (
        "values of MagNet's shape representation from 0 to 1, in flattened 7×7 patches"
    ),
}


def with_current_units(description: dict[str, Any]) -> dict[str, Any]:
    """A feature's description in today's wording, so that it can be compared with a new one."""
    return description | {"units": REWORDED.get(str(description["units"]), description["units"])}
