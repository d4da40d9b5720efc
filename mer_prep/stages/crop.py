"""Faces with the eyes level and the head's motion removed."""

import numpy as np

from mer_prep.affine import transform
from mer_prep.crop import place_crop, resample
from mer_prep.errors import InputError
from mer_prep.frames import Frames
from mer_prep.stabilize import HeadTracker
from mer_prep.stages.base import Context, Item, Record
from mer_prep.stages.faces import Faces


class Crop(Faces):
    def __init__(
        self, context: Context, size: list[int], eye_distance: float, eye_height: float, stabilize: bool
    ) -> None:
        self.shape = (size[0], size[1])
        self.eyes = (eye_distance, eye_height)
        self.stabilize = stabilize

    def compute(self, item: Item) -> Record:
        landmarks = item.parent["data"][()].astype(float)
        to_source = place_crop(landmarks, self.shape, *self.eyes)
        frames = Frames(**item.given["frames"])
        numbers, crops, motions = [], [], []
        tracker, motion = None, np.eye(3)
        for number, frame in frames:
            if tracker:
                try:
                    motion = tracker.track(frame)
                except InputError as error:
                    raise InputError(f"at {frames.name(number)}, {error}") from error
            elif self.stabilize:
                tracker = HeadTracker(frame, landmarks)
            numbers.append(number)
            crops.append(resample(frame, motion @ to_source, self.shape))
            motions.append(motion[:2])
        return {
            "data": np.stack(crops),
            "frame": np.array(numbers),
            "head_motion": np.array(motions),
            "to_source": to_source[:2],
            "landmarks": transform(np.linalg.inv(to_source), landmarks).astype(np.float32),
            "facts": {"offset": numbers[-1], "fps": frames.fps},
        }
