"""The landmarks at the apex or the onset, on the crop's grid. So they do not tell where the camera stood."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from mer_prep.datasets.clips import Clip
from mer_prep.stages.base import PAIR, Item, Record, Requirements, Size, Stage


class Points(Stage):
    frame: Literal["apex", "onset"] = "apex"

    inputs = {"apex": "pair"}
    gives = ("points",)
    axes = ("landmark", "xy")
    units = "pixels of the crop"
    shows_face = False
    extras = PAIR

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(quick=True)

    def output_size(self, parent: Size) -> Size:
        return Size(views=parent.views, each=1_200, stored=5_000)

    def compute(self, item: Item) -> Record:
        from mer_prep.face.track_landmarks import follow

        points = item.parent["landmarks"]
        if self.frame == "apex":
            points = follow(points, item.parent["onset_face"], item.parent["apex_face"])
        return {"data": points.astype(np.float32)}
