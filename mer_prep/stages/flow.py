"""Optical flow from onset to apex."""

from collections.abc import Sequence

import numpy as np

from mer_prep.face.masks import FaceMask
from mer_prep.flow import Pair, load_estimator
from mer_prep.stages.base import PAIR, Context, Item, Record, Stage

NETWORK_BATCH = 8


class Flow(Stage):
    axes: tuple[str, ...] = ("y", "x", "uv")
    units = "pixels of this grid, x right, y down"
    extras: tuple[str, ...] = (*PAIR, "mask")

    def __init__(self, context: Context, method: str, mask: bool) -> None:
        self.estimate, self.masking = load_estimator(method, next(iter(context.weights), None), context.device), mask
        self.batch_size = NETWORK_BATCH if context.weights else 1

    def compute_batch(self, items: list[Item]) -> list[Record]:
        records = [item.parent for item in items]
        pairs = [(record["onset_face"][()], record["apex_face"][()]) for record in records]
        masks = [
            FaceMask.of(onset.shape, record["landmarks"][()]).where_seen(record["visibility"][()])
            for (onset, _), record in zip(pairs, records, strict=True)
        ]
        return [{"data": f, "mask": m.weights > 0} for f, m in zip(self.flows(pairs, masks), masks, strict=True)]

    def flows(self, pairs: Sequence[tuple[np.ndarray, np.ndarray]], masks: Sequence[FaceMask]) -> list[np.ndarray]:
        if not self.masking:
            return self.estimate([Pair(*pair) for pair in pairs])
        flows = self.estimate([Pair(*pair, mask.evidence) for pair, mask in zip(pairs, masks, strict=True)])
        return [flow * mask.weights[..., None] for flow, mask in zip(flows, masks, strict=True)]
