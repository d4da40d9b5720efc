"""Optical flow from onset to apex."""

from collections.abc import Sequence

import numpy as np

from mer_prep.flow import Pair, load_estimator
from mer_prep.masks import face_weights, seen_pixels
from mer_prep.stages.base import PAIR, Context, Item, Record, Stage

NETWORK_BATCH = 8


class Flow(Stage):
    axes: tuple[str, ...] = ("y", "x", "uv")
    units = "pixels of this grid, x right, y down"
    extras: tuple[str, ...] = (*PAIR, "mask")

    def __init__(self, context: Context, method: str, mask: bool) -> None:
        self.estimate, self.masks = load_estimator(method, next(iter(context.weights), None), context.device), mask
        self.batch_size = NETWORK_BATCH if context.weights else 1

    def compute_batch(self, items: list[Item]) -> list[Record]:
        pairs, weights = [], []
        for record in (item.parent for item in items):
            pairs.append((record["onset_face"][()], record["apex_face"][()]))
            shape = pairs[-1][0].shape
            weights.append(face_weights(shape, record["landmarks"][()]) * seen_pixels(record["visibility"][()], shape))
        return [{"data": f, "mask": w > 0} for f, w in zip(self.flows(pairs, weights), weights, strict=True)]

    def flows(self, pairs: Sequence[tuple[np.ndarray, np.ndarray]], weights: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each pair's H×W `weights` fall from 1 where its face is seen to 0 where it is not."""
        if not self.masks:
            return self.estimate([Pair(*pair) for pair in pairs])
        flows = self.estimate([Pair(*pair, weight > 0.9) for pair, weight in zip(pairs, weights, strict=True)])
        return [flow * weight[..., None] for flow, weight in zip(flows, weights, strict=True)]
