"""The face's landmarks in the onset frame."""

from importlib import import_module
from pathlib import Path

import numpy as np

from mer_prep.frames import Frames
from mer_prep.landmarks import METHODS
from mer_prep.landmarks.files import read_landmarks
from mer_prep.landmarks.plausible import check_landmarks
from mer_prep.stages.base import Context, Item, Record, Stage


class Landmarks(Stage):
    axes = ("landmark", "xy")
    units = "pixels of the onset frame"
    extras = ("source",)

    def __init__(self, context: Context, method: str) -> None:
        self.method = method
        # The plan gives no weights when every clip brings its own landmarks.
        if context.weights:
            self.detect = import_module(METHODS[method].module).load(context.weights, context.device)

    def compute(self, item: Item) -> Record:
        [(_, frame)] = Frames(**item.given["frames"])
        if brought := item.given["landmarks"]:
            points = read_landmarks(Path(brought["path"]), brought["position"], brought["length"])
        else:
            points = self.detect(frame)
        check_landmarks(points, frame.shape)
        return {"data": points.astype(np.float32), "source": "dataset" if brought else self.method}
