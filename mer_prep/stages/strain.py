"""The optical strain of a flow, or of each flow of a sequence."""

from mer_cache.strain import strain
from mer_prep.stages.base import GRID, Context, Item, Record, Stage


class Strain(Stage):
    units = "pixels per pixel"
    extras = GRID

    def __init__(self, context: Context) -> None:
        """It has no settings."""

    def compute(self, item: Item) -> Record:
        magnitudes = strain(item.parent["data"][()])
        self.axes = ("step", "y", "x")[-magnitudes.ndim :]
        return {"data": magnitudes}
