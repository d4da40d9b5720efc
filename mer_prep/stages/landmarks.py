"""The face's landmarks in the onset frame."""

from importlib import import_module
from pathlib import Path

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.face.detectors import METHODS, Found
from mer_prep.face.detectors.files import read_landmarks
from mer_prep.face.detectors.plausible import check_landmarks
from mer_prep.face.findings.landmarks import landmark_findings
from mer_prep.stages.base import Context, Item, Record, Stage
from mer_prep.video.frames import Frames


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
        [number], [frame] = frames.numbers, frames
        where = frames.name(number)
        if brought := item.given["landmarks"]:
            found = Found(read_landmarks(Path(brought["path"]), brought["position"], brought["length"]))
            where = f"{brought['path']}, for {where}"
        try:
            found = found if brought else self.detect(frame, item.given["face"])
            check_landmarks(found.points, frame.shape)
        except InputError as error:
            raise InputError(f"in {where}, {error}") from error
        return {
            "data": found.points.astype(np.float32),
            "source": "dataset" if brought else self.method,
            "facts": {"findings": list(landmark_findings(frame, found.points))},
        } | ({} if found.surface is None else {"surface": found.surface})
