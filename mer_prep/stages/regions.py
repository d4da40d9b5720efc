"""The correlation of onset and apex around each landmark. Graph-TCN's authors chose their regions by it."""

import numpy as np
from pydantic import Field

from mer_prep.stages.base import PAIR, Item, QuickStage, Record, Size


class Regions(QuickStage):
    window: int = Field(64, ge=4, le=256)

    inputs = {"apex": "pair"}
    gives = ("regions",)
    axes = ("landmark",)
    units = "Pearson correlation of onset and apex"
    shows_face = False
    extras = PAIR

    def output_size(self, parent: Size) -> Size:
        return Size(views=parent.views, each=1_000, stored=5_000)

    def compute(self, item: Item) -> Record:
        import cv2

        greys = [cv2.cvtColor(item.parent[name], cv2.COLOR_RGB2GRAY) for name in ("onset_face", "apex_face")]
        centres = np.rint(item.parent["landmarks"]) - (1 - self.window % 2) / 2  # avoids interpolation
        size = (self.window, self.window)
        windows = np.array([[cv2.getRectSubPix(g, size, c.tolist()).ravel() for c in centres] for g in greys], float)
        before, after = windows - windows.mean(axis=2, keepdims=True)
        spread = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
        # A blank window shows no change.
        correlation = np.divide((before * after).sum(axis=1), spread, out=np.ones(len(spread)), where=spread > 0)
        return {"data": correlation.astype(np.float32)}
