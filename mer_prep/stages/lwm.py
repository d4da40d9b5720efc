"""Faces registered to the template. They are sampled from the raw frames, since the warp reaches beyond the crop."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from mer_cache._shared.views import MAIN
from mer_prep.datasets.clips import Clip
from mer_prep.geometry.affine import transform
from mer_prep.stages.base import Item, Record, Requirements, Size
from mer_prep.stages.crop import face_record
from mer_prep.stages.faces import Faces


class Lwm(Faces):
    neighbours: int = Field(12, ge=6, le=68)
    per_frame: bool = False

    inputs = {"faces": "crop"}
    lazy = True

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(quick=not self.per_frame)

    def output_size(self, parent: Size) -> Size:
        return parent._replace(stored=5_000)

    def compute(self, item: Item) -> Record:
        """The landmarks that the template is mapped to: the onset's, or those of each frame."""
        from mer_prep.face.track_landmarks import follow

        faces, landmarks = item.parent["data"], item.parent["landmarks"].astype(float)
        first = faces[0] if self.per_frame else None
        later = [] if first is None else [follow(landmarks, first, faces[p]) for p in range(1, len(faces))]
        return {"targets": np.array([landmarks, *later])}

    def unfold(self, item: Item, stored: Mapping[str, Any]) -> Iterator[tuple[str, Record]]:
        from mer_prep.face.aligned import AlignedFaces
        from mer_prep.face.scheme import eye_centres, eye_distance
        from mer_prep.face.template import TEMPLATE
        from mer_prep.geometry.lwm import LocalWeightedMean

        crop, targets = item.parent["aligned"], stored["targets"]
        template = TEMPLATE * eye_distance(targets[0]) + np.mean(eye_centres(targets[0]), axis=0)

        def pixels(position: int) -> np.ndarray:
            warp = LocalWeightedMean(template, targets[position], self.neighbours)
            return transform(crop.to_source, warp.of_pixels(crop.size))

        warp = LocalWeightedMean(template, targets[0], self.neighbours)
        points, places = warp.invert(targets[0], template), pixels if self.per_frame else pixels(0)
        faces = AlignedFaces(crop.frames, crop.track, crop.size, crop.to_source, points, places)
        grid = {"to_source": crop.to_source[:2] @ warp.affine, "landmarks": points.astype(np.float32)}
        yield MAIN, face_record(faces) | grid
