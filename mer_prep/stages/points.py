"""The landmarks at the apex or the onset. They are in pixels of the crop, so they do not reveal where the face was."""

from typing import Literal

import numpy as np

from mer_prep.stages.base import PAIR, Item, QuickStage, Record, Size


class Points(QuickStage):
    frame: Literal["apex", "onset"] = "apex"

    inputs = {"apex": "pair"}
    gives = ("points",)
    axes = ("landmark", "xy")
    units = "pixels of the crop"
    shows_face = False
    extras = PAIR

    def output_size(self, parent: Size) -> Size:
        return Size(views=parent.views, each=1_200, stored=5_000)

    def compute(self, item: Item) -> Record:
        from mer_prep.face.track_landmarks import follow

        points = item.parent["landmarks"]
        if self.frame == "apex":
            points = follow(points, item.parent["onset_face"], item.parent["apex_face"])
        return {"data": points.astype(np.float32)}
