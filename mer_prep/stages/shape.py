"""MagNet's magnified shape representation of the apex."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mer_prep.stages.base import PAIR, Item, Record, Size
from mer_prep.stages.faces import regridded
from mer_prep.stages.magnify import MagNetStage


class Shape(MagNetStage):
    gives = ("shape",)
    axes = ("y", "x")
    units = "mean of MagNet's 32 shape channels, each scaled from 0 to 1"
    extras = (*PAIR, "apex_landmarks")

    def output_size(self, parent: Size) -> Size:
        return Size(views=parent.views * (1 + len(self.training_factors)), each=parent.grid[0] * parent.grid[1] + 2000)

    def compute(self, item: Item) -> Record:
        from mer_prep.face.track_landmarks import follow

        onset, apex = item.parent["onset_face"], item.parent["apex_face"]
        record = self._with_views({"data": shape} for shape in self._magnifier.shape_maps(onset, apex, self._factors))
        at_apex = follow(item.parent["landmarks"], onset, apex) / 2
        return record | regridded(item.parent, np.diag([2.0, 2, 1])) | {"apex_landmarks": at_apex}

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.report.pictures import picture, stretched

        return picture(stretched(record["data"])) | {"caption": "by MagNet"}
