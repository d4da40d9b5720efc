"""Optical flow through a clip that is interpolated to a fixed number of frames."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mer_prep.datasets.clips import Clip
from mer_prep.geometry.affine import resizing
from mer_prep.stages.base import GRID, Item, Record, Requirements, Size
from mer_prep.stages.faces import read_faces, regridded
from mer_prep.stages.flow import Flow
from mer_prep.stages.settings import FrameCount, Grid


class FlowSequence(Flow):
    frames: FrameCount = 20
    size: Grid = (192, 192)
    reference: Literal["previous", "onset"] = "previous"

    inputs = {"faces": "faces"}
    gives = ("sequence",)
    axes = ("step", *Flow.axes)
    extras = (*GRID, "mask")

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return super().requirements(clips, folder)._replace(quick=False)

    def output_size(self, parent: Size) -> Size:
        return Size(self.size, parent.views, each=9 * (self.frames - 1) * self.size[0] * self.size[1])

    def compute(self, item: Item) -> Record:
        from mer_prep.face.masks import FaceMask
        from mer_prep.flow.estimator import face_flows
        from mer_prep.geometry.resample import resample
        from mer_prep.video.timeline import blends

        # Only the two frames around each time are computed. A blended pixel is visible if it is visible in both.
        times = np.linspace(0, len(item.parent["data"]) - 1, self.frames)
        positions, (before, after) = np.unique([np.floor(times), np.ceil(times)], return_inverse=True)
        faces, visibility = read_faces(item.parent, positions.astype(int).tolist())
        to_old = resizing(faces.shape[1:], self.size)
        frames = [resample(frame, to_old, self.size) for frame in blends(faces, before + times % 1)]
        seen, grid = np.minimum(visibility[before], visibility[after]), regridded(item.parent, to_old)
        on_face = FaceMask.of(self.size, grid["landmarks"])

        steps = [(0 if self.reference == "onset" else step - 1, step) for step in range(1, self.frames)]
        pairs = [(frames[start], frames[end]) for start, end in steps]
        masks = [on_face.where_seen(np.minimum(seen[start], seen[end])) for start, end in steps]
        flows = [
            face_flows(self._estimate, [pair], [mask] if self.mask else None)
            for pair, mask in zip(pairs, masks, strict=True)
        ]
        return {"data": np.concatenate(flows), "mask": np.array([mask.weights > 0 for mask in masks])} | grid

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.report.pictures import flow_picture

        step = int(np.abs(record["data"]).sum(axis=(1, 2, 3)).argmax())
        return flow_picture(record["data"][step], record["landmarks"]) | {"caption": f"step {step + 1}"}
