"""Optical flow through a clip that is interpolated to a fixed number of frames."""

import numpy as np

from mer_prep.affine import window
from mer_prep.crop import resample
from mer_prep.stages.base import GRID, Context, Item, Record, Stage, regridded
from mer_prep.stages.flow import NETWORK_BATCH, Flow
from mer_prep.timeline import retime


class Sequence(Stage):
    axes = ("step", *Flow.axes)
    units = Flow.units
    extras = GRID

    def __init__(self, context: Context, method: str, frames: int, size: list[int], reference: str) -> None:
        self.estimate = Flow(context, method).estimate
        self.count, self.shape, self.from_onset = frames, (size[0], size[1]), reference == "onset"

    def compute(self, item: Item) -> Record:
        faces = item.parent["data"]
        to_old = window(np.zeros(2), np.array(faces.shape[2:0:-1]), self.shape)
        frames = [resample(frame, to_old, self.shape) for frame in retime(faces, self.count)]
        pairs = [(frames[0 if self.from_onset else step - 1], frames[step]) for step in range(1, self.count)]
        batches = (pairs[start : start + NETWORK_BATCH] for start in range(0, len(pairs), NETWORK_BATCH))
        return {"data": np.concatenate([self.estimate(batch) for batch in batches])} | regridded(item.parent, to_old)
