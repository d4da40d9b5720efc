"""Faces registered to the template."""

import numpy as np

from mer_prep.crop import sample
from mer_prep.face import eye_centres, eye_distance
from mer_prep.following import follow
from mer_prep.lwm import LocalWeightedMean
from mer_prep.stages.base import Context, Item, Record
from mer_prep.stages.faces import Faces
from mer_prep.template import TEMPLATE


class Lwm(Faces):
    def __init__(self, context: Context, neighbours: int, per_frame: bool) -> None:
        self.neighbours, self.per_frame = neighbours, per_frame

    def compute(self, item: Item) -> Record:
        faces, landmarks = item.parent["data"][()], item.parent["landmarks"][()].astype(float)
        template = TEMPLATE * eye_distance(landmarks) + np.mean(eye_centres(landmarks), axis=0)
        warp = LocalWeightedMean(template, landmarks, self.neighbours)
        first, points = faces[0].copy(), warp.of_pixels(faces.shape[1:])
        for position, frame in enumerate(faces):
            if self.per_frame and position:
                moved = follow(landmarks, first, frame)
                points = LocalWeightedMean(template, moved, self.neighbours).of_pixels(frame.shape)
            faces[position] = sample(frame, points)
        return {
            "data": faces,
            "to_source": item.parent["to_source"][()] @ warp.affine,
            "landmarks": warp.invert(landmarks, template).astype(np.float32),
        }
