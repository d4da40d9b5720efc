"""Optical flow from onset to apex."""

from mer_prep.flow import load_estimator
from mer_prep.stages.base import Context, Item, Record, Stage

NETWORK_BATCH = 8


class Flow(Stage):
    axes = ("y", "x", "uv")
    units = "pixels of this grid, x right, y down"
    extras = ("to_source", "landmarks", "apex", "apex_source")

    def __init__(self, context: Context, method: str) -> None:
        self.estimate = load_estimator(method, next(iter(context.weights), None), context.device)
        self.batch_size = NETWORK_BATCH if context.weights else 1

    def compute_batch(self, items: list[Item]) -> list[Record]:
        parents = [item.parent for item in items]
        flows = self.estimate([(parent["onset_face"][()], parent["apex_face"][()]) for parent in parents])
        return [
            {
                "data": flow,
                "to_source": parent["to_source"][()],
                "landmarks": parent["landmarks"][()],
                "apex": parent["data"][()],
                "apex_source": parent["source"][()],
            }
            for flow, parent in zip(flows, parents, strict=True)
        ]
