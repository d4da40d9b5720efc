"""Optical flow from onset to apex."""

from mer_prep.flow import load_estimator
from mer_prep.stages.base import PAIR, Context, Item, Record, Stage

NETWORK_BATCH = 8


class Flow(Stage):
    axes: tuple[str, ...] = ("y", "x", "uv")
    units = "pixels of this grid, x right, y down"
    extras: tuple[str, ...] = PAIR

    def __init__(self, context: Context, method: str) -> None:
        self.estimate = load_estimator(method, next(iter(context.weights), None), context.device)
        self.batch_size = NETWORK_BATCH if context.weights else 1

    def compute_batch(self, items: list[Item]) -> list[Record]:
        pairs = [(item.parent["onset_face"][()], item.parent["apex_face"][()]) for item in items]
        return [{"data": flow} for flow in self.estimate(pairs)]
