"""How alike onset and apex are around each landmark, by which Graph-TCN chose its regions."""

import cv2
import numpy as np

from mer_prep.stages.base import PAIR, Context, Item, Record, Stage


class Regions(Stage):
    axes = ("landmark",)
    units = "Pearson correlation of onset and apex"
    extras = PAIR

    def __init__(self, context: Context, window: int) -> None:
        self.size = (window, window)

    def compute(self, item: Item) -> Record:
        greys = [cv2.cvtColor(item.parent[name][()], cv2.COLOR_RGB2GRAY) for name in ("onset_face", "apex_face")]
        centres = np.rint(item.parent["landmarks"][()]) - (1 - self.size[0] % 2) / 2  # on whole pixels
        windows = np.array(
            [[cv2.getRectSubPix(g, self.size, c.tolist()).ravel() for c in centres] for g in greys], float
        )
        before, after = windows - windows.mean(axis=2, keepdims=True)
        spread = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
        # A blank window shows no change.
        likeness = np.divide((before * after).sum(axis=1), spread, out=np.ones(len(spread)), where=spread > 0)
        return {"data": likeness.astype(np.float32)}
