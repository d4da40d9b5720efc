"""Optical flow through a clip that is interpolated to a fixed number of frames."""

import numpy as np

from mer_prep.face.masks import FaceMask
from mer_prep.geometry.affine import window
from mer_prep.geometry.resample import resample
from mer_prep.stages.base import GRID, Context, Item, Record, Stage, regridded
from mer_prep.stages.flow import NETWORK_BATCH, Flow
from mer_prep.video.timeline import retime


class Sequence(Stage):
    axes = ("step", *Flow.axes)
    units = Flow.units
    extras = (*GRID, "mask")

    def __init__(self, context: Context, method: str, mask: bool, frames: int, size: list[int], reference: str) -> None:
        self.flow = Flow(context, method, mask)
        self.count, self.shape, self.from_onset = frames, (size[0], size[1]), reference == "onset"

    def compute(self, item: Item) -> Record:
        faces, visibility = item.parent["data"], item.parent["visibility"][()]
        to_old = window(np.zeros(2), np.array(faces.shape[2:0:-1]), self.shape)
        grid = regridded(item.parent, to_old)
        frames = [resample(frame, to_old, self.shape) for frame in retime(faces, self.count)]
        # A blended frame shows what both of its neighbours show.
        times = np.linspace(0, len(faces) - 1, self.count)
        seen = np.minimum(visibility[np.floor(times).astype(int)], visibility[np.ceil(times).astype(int)])
        on_face = FaceMask.of(self.shape, grid["landmarks"])

        steps = [(0 if self.from_onset else step - 1, step) for step in range(1, self.count)]
        pairs = [(frames[start], frames[end]) for start, end in steps]
        masks = [on_face.where_seen(np.minimum(seen[start], seen[end])) for start, end in steps]
        batches = (slice(start, start + NETWORK_BATCH) for start in range(0, len(pairs), NETWORK_BATCH))
        flows = np.concatenate([self.flow.flows(pairs[batch], masks[batch]) for batch in batches])
        return {"data": flows, "mask": np.array([mask.weights > 0 for mask in masks])} | grid
