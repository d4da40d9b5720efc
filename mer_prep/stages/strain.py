"""The optical strain of a flow, or of each flow of a sequence."""

import numpy as np

from mer_cache._shared.strain import strain
from mer_prep.stages.base import GRID, Context, Item, Record, Stage


class Strain(Stage):
    units = "pixels per pixel"
    extras = (*GRID, "mask")

    def __init__(self, context: Context) -> None:
        """It has no settings."""

    def compute(self, item: Item) -> Record:
        flow = item.parent["data"][()]
        # Where a mask has cut the flow off, its slope is the cut's and not the skin's.
        cut = ~item.parent["mask"][()] & ~flow.any(axis=-1)
        magnitudes = np.nan_to_num(strain(np.where(cut[..., None], np.nan, flow))) * ~cut
        self.axes = ("step", "y", "x")[-magnitudes.ndim :]
        return {"data": magnitudes}
