"""What MagNet makes of an onset and an apex: the magnified apex, and the magnified shape representation."""

from collections.abc import Iterable

import numpy as np

from mer_prep.face.track_landmarks import follow
from mer_prep.magnify.magnifier import Magnifier
from mer_prep.stages.base import PAIR, Context, Item, Record, Stage, factor_view, regridded
from mer_prep.stages.faces import Faces


class _Magnifying(Stage):
    extras: tuple[str, ...] = PAIR

    def __init__(self, context: Context, factor: float, training_factors: list[float]) -> None:
        self.magnifier = Magnifier(context.weights[0], context.device)
        self.factors = [factor, *training_factors]

    def _with_views(self, records: Iterable[Record]) -> Record:
        main, *others = records
        return main | {"views": dict(zip(map(factor_view, self.factors[1:]), others, strict=True))}


class Magnify(_Magnifying):
    axes = ("y", "x", "rgb")
    units = Faces.units

    def compute(self, item: Item) -> Record:
        onset, apex = item.parent["onset_face"][()], item.parent["apex_face"][()]
        frames = self.magnifier.frames(onset, apex, self.factors)
        record = self._with_views({"data": frame, "apex_face": frame} for frame in frames)
        return record | {"onset_face": onset, "visibility": item.parent["visibility"][()]}


class Shape(_Magnifying):
    axes = ("y", "x")
    units = "mean of 32 channels, each scaled to 0..1"
    extras = (*PAIR, "apex_landmarks")

    def compute(self, item: Item) -> Record:
        onset, apex = item.parent["onset_face"][()], item.parent["apex_face"][()]
        record = self._with_views({"data": shape} for shape in self.magnifier.shape_maps(onset, apex, self.factors))
        at_apex = follow(item.parent["landmarks"][()], onset, apex) / 2
        return record | regridded(item.parent, np.diag([2.0, 2, 1])) | {"apex_landmarks": at_apex}
