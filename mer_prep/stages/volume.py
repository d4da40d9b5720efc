"""STRCN-A's input: a small clip of fixed length, and a map of where it changes."""

import cv2
import numpy as np

from mer_prep.geometry.affine import window
from mer_prep.stages.base import GRID, Context, Item, Record, Stage, regridded
from mer_prep.stages.faces import Faces
from mer_prep.video.timeline import retime, subset


class Volume(Stage):
    axes = ("step", "y", "x", "rgb")
    units = Faces.units
    extras = (*GRID, "difference")

    def __init__(self, context: Context, frames: int, size: list[int], training_subsets: list[float]) -> None:
        self.count, self.shape, self.subsets = frames, (size[0], size[1]), training_subsets

    def compute(self, item: Item) -> Record:
        faces = item.parent["data"]
        small = np.array(
            [cv2.resize(f.astype(np.float32), self.shape[::-1], interpolation=cv2.INTER_AREA) for f in faces]
        )
        views = {f"keep={share:g}": self._volume(small[subset(len(small), share, item.name)]) for share in self.subsets}
        to_old = window(np.zeros(2), np.array(faces.shape[2:0:-1]), self.shape)
        return self._volume(small) | regridded(item.parent, to_old) | {"views": views}

    def _volume(self, frames: np.ndarray) -> Record:
        greys = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
        difference = np.abs(greys - greys[0]).sum(axis=0)
        return {
            "data": np.rint(list(retime(frames, self.count))).astype(np.uint8),
            "difference": difference / (difference.max() or np.float32(1)),
        }
