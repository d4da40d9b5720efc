"""The face's landmarks in the onset frame."""

from importlib import import_module
from pathlib import Path

import numpy as np

from mer_prep.errors import InputError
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
        frames = Frames(**item.given["frames"])
        [(number, frame)] = frames
        where = frames.name(number)
        if brought := item.given["landmarks"]:
            points = read_landmarks(Path(brought["path"]), brought["position"], brought["length"])
            where = f"{brought['path']}, for {where}"
        try:
            points = points if brought else self.detect(frame)
            check_landmarks(points, frame.shape)
        except InputError as error:
            raise InputError(f"in {where}, {error}") from error
        return {"data": points.astype(np.float32), "source": "dataset" if brought else self.method}
