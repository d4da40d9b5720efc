"""The aligned face at the apex or the onset, as one image."""

from collections.abc import Mapping
from typing import Any, Literal

from mer_prep.geometry.affine import resizing
from mer_prep.stages.base import PAIR, Item, QuickStage, Record, Size
from mer_prep.stages.faces import Faces, regridded
from mer_prep.stages.settings import Grid


class Face(QuickStage):
    frame: Literal["apex", "onset"] = "apex"
    size: Grid | None = None

    inputs = {"apex": "pair"}
    gives = ("face",)
    axes = ("y", "x", "rgb")
    units = Faces.units
    extras = PAIR

    def output_size(self, parent: Size) -> Size:
        height, width = self.size or parent.grid
        return Size((height, width), parent.views, each=3 * height * width)

    def compute(self, item: Item) -> Record:
        import cv2

        face = item.parent[f"{self.frame}_face"]
        size = self.size or face.shape[:2]
        to_old = resizing(face.shape, size)
        return {"data": cv2.resize(face, size[::-1], interpolation=cv2.INTER_AREA)} | regridded(item.parent, to_old)

    def preview(self, record: Mapping[str, Any]) -> Any:
        return record["data"]
