"""STRCN-A's input: a small clip of fixed length, and a map of where it changes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mer_prep.geometry.affine import resizing
from mer_prep.stages.base import GRID, Item, Record, Size, Stage
from mer_prep.stages.faces import Faces, regridded
from mer_prep.stages.settings import Fractions, FrameCount, Grid


class Volume(Stage):
    frames: FrameCount = 30
    size: Grid = (64, 48)
    training_subsets: Fractions = []

    inputs = {"evm": "faces"}
    gives = ("volume",)
    axes = ("step", "y", "x", "rgb")
    units = Faces.units
    extras = (*GRID, "difference")

    def output_size(self, parent: Size) -> Size:
        views = parent.views * (1 + len(self.training_subsets))
        return Size(self.size, views, each=(3 * self.frames + 4) * self.size[0] * self.size[1])

    def compute(self, item: Item) -> Record:
        import cv2

        from mer_prep.video.timeline import subset

        faces = item.parent["data"]
        small = np.array(
            [cv2.resize(f.astype(np.float32), self.size[::-1], interpolation=cv2.INTER_AREA) for f in faces]
        )
        kept = {f"keep={fraction:g}": subset(len(small), fraction, item.name) for fraction in self.training_subsets}
        views = {name: self._volume(small[positions]) for name, positions in kept.items()}
        to_old = resizing(faces.shape[1:], self.size)
        return self._volume(small) | regridded(item.parent, to_old) | {"views": views}

    def _volume(self, frames: np.ndarray) -> Record:
        import cv2

        from mer_prep.video.timeline import retime

        greys = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
        difference = np.abs(greys - greys[0]).sum(axis=0)
        return {
            "data": np.rint(list(retime(frames, self.frames))).astype(np.uint8),
            "difference": difference / (difference.max() or np.float32(1)),
        }

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.face.scheme import strokes
        from mer_prep.report.pictures import heat, picture

        return picture(heat(record["difference"]), lines=strokes(record["landmarks"])) | {"caption": "difference"}
