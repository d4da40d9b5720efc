"""The optical strain of a flow, or of each flow of a sequence."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.strain import strain
from mer_prep.datasets.clips import Clip
from mer_prep.stages.base import GRID, Item, Record, Requirements, Size, Stage


class Strain(Stage):
    inputs = {"flow": ("flow", "sequence")}
    gives = ("strain",)
    units = "pixels per pixel"
    shows_face = False
    extras = (*GRID, "mask")

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(quick=True)

    def output_axes(self, parent: Sequence[str] | None) -> Sequence[str] | None:
        return parent and parent[:-1]

    def output_size(self, parent: Size) -> Size:
        return parent._replace(each=parent.each * 5 // 9)

    def compute(self, item: Item) -> Record:
        flow = item.parent["data"]
        # Where a mask has cut the flow off, its slope is the cut's and not the skin's.
        cut = ~item.parent["mask"] & ~flow.any(axis=-1)
        return {"data": np.nan_to_num(strain(np.where(cut[..., None], np.nan, flow))) * ~cut}

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.face.scheme import strokes
        from mer_prep.report.pictures import heat, picture, skin_top

        largest = record["data"].reshape(-1, *record["data"].shape[-2:]).max(axis=0)
        top, lines = skin_top(largest, record["landmarks"]), strokes(record["landmarks"])
        return picture(heat(np.minimum(largest, top)), lines=lines) | {"caption": f"up to {top:.2g}"}
