"""The aligned face at the apex or the onset, as one image."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mer_prep.datasets.clips import Clip
from mer_prep.geometry.affine import window
from mer_prep.stages.base import PAIR, Item, Record, Requirements, Size, Stage
from mer_prep.stages.faces import Faces, regridded
from mer_prep.stages.settings import Grid


class Face(Stage):
    frame: Literal["apex", "onset"] = "apex"
    size: Grid | None = None

    inputs = {"apex": "pair"}
    gives = ("face",)
    axes = ("y", "x", "rgb")
    units = Faces.units
    extras = PAIR

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(quick=True)

    def output_size(self, parent: Size) -> Size:
        height, width = self.size or parent.grid
        return Size((height, width), parent.views, each=3 * height * width)

    def compute(self, item: Item) -> Record:
        import cv2

        face = item.parent[f"{self.frame}_face"]
        size = self.size or face.shape[:2]
        to_old = window(np.zeros(2), np.array(face.shape[1::-1]), size)
        return {"data": cv2.resize(face, size[::-1], interpolation=cv2.INTER_AREA)} | regridded(item.parent, to_old)

    def preview(self, record: Mapping[str, Any]) -> Any:
        return record["data"]
