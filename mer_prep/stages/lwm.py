"""Faces registered to the template. They are sampled from the raw frames, since the warp reaches beyond the crop."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from mer_prep.face.head.motion import Motion
from mer_prep.face.head.shape import Head
from mer_prep.face.head.steadying import steady_faces
from mer_prep.face.scheme import eye_centres, eye_distance
from mer_prep.face.template import TEMPLATE
from mer_prep.face.track_landmarks import follow
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.geometry.lwm import LocalWeightedMean
from mer_prep.stages.base import Context, Item, Record
from mer_prep.stages.faces import Faces
from mer_prep.video.frames import Frames


class Lwm(Faces):
    def __init__(self, context: Context, neighbours: int, per_frame: bool) -> None:
        self.neighbours, self.per_frame = neighbours, per_frame

    def compute(self, item: Item) -> Record:
        crop = item.parent
        faces, landmarks, to_source = crop["data"], crop["landmarks"][()].astype(float), crop["to_source"][()]
        head = Head(*(crop[f"head_{field.name}"][()] for field in fields(Head)))
        motion = Motion.from_readable(head, crop["head_pose"][()])
        template = TEMPLATE * eye_distance(landmarks) + np.mean(eye_centres(landmarks), axis=0)
        warp = LocalWeightedMean(template, landmarks, self.neighbours)
        pixels = transform(to_source, warp.of_pixels(faces.shape[1:]))

        def refitted() -> Iterator[np.ndarray]:
            yield pixels
            for position in range(1, len(faces)):
                moved = LocalWeightedMean(template, follow(landmarks, faces[0], faces[position]), self.neighbours)
                yield transform(to_source, moved.of_pixels(faces.shape[1:]))

        frames, points = Frames(**item.given["frames"]), warp.invert(landmarks, template)
        steady = steady_faces(frames, motion, refitted() if self.per_frame else pixels, scale_of(to_source), points)
        return {
            "data": steady.faces,
            "visibility": steady.visibility,
            "to_source": to_source @ warp.affine,
            "landmarks": points.astype(np.float32),
        }
