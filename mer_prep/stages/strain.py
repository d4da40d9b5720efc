"""The optical strain of a flow, or of each flow of a sequence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mer_cache._shared.strain import strain
from mer_prep.stages.base import GRID, Item, QuickStage, Record, Size


class Strain(QuickStage):
    inputs = {"flow": ("flow", "sequence")}
    gives = ("strain",)
    units = "pixels per pixel"
    shows_face = False
    extras = (*GRID, "mask")

    def output_axes(self, parent: Sequence[str] | None) -> Sequence[str] | None:
        return parent and parent[:-1]

    def output_size(self, parent: Size) -> Size:
        return parent._replace(each=parent.each * 5 // 9)

    def compute(self, item: Item) -> Record:
        flow = item.parent["data"]
        # At the edge of the mask, the flow's gradient comes from the mask and not from the skin.
        cut = ~item.parent["mask"] & ~flow.any(axis=-1)
        return {"data": np.nan_to_num(strain(np.where(cut[..., None], np.nan, flow))) * ~cut}

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.face.scheme import strokes
        from mer_prep.report.pictures import heat, picture, skin_top

        largest = record["data"].reshape(-1, *record["data"].shape[-2:]).max(axis=0)
        top, lines = skin_top(largest, record["landmarks"]), strokes(record["landmarks"])
        return picture(heat(np.minimum(largest, top)), lines=lines) | {"caption": f"up to {top:.2g}"}
