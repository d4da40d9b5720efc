"""Faces with their motion magnified by the Eulerian method."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from mer_cache._shared.errors import InputError
from mer_cache._shared.views import MAIN
from mer_prep.stages.base import Item, QuickStage, Record, Size
from mer_prep.stages.faces import Faces, Steps, read_faces
from mer_prep.stages.settings import Factor, Magnifying


class Evm(Magnifying, Faces, QuickStage):
    factor: Factor = 8.0
    r1: float = Field(0.4, gt=0, le=1)
    r2: float = Field(0.05, ge=0, lt=1)
    cutoff: float = Field(16.0, gt=0, le=1024)
    chroma: float = Field(0.1, ge=0, le=1)

    inputs = {"lwm": "faces"}
    lazy = True

    @model_validator(mode="after")
    def _band(self) -> Self:
        if self.r1 <= self.r2:
            raise InputError("r1 must be greater than r2, because r1 belongs to the faster average.")
        return self

    def output_size(self, parent: Size) -> Size:
        return parent._replace(views=parent.views * (1 + len(self.training_factors)), stored=500)

    def compute(self, item: Item) -> Record:
        return {}

    def unfold(self, item: Item, stored: Mapping[str, Any]) -> Iterator[tuple[str, Record]]:
        from mer_prep.magnify.evm import level_gains, magnify, temporal_band

        @cache
        def filtered() -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
            faces, visibility = read_faces(item.parent)
            return faces, visibility, temporal_band(faces, self.r1, self.r2)

        def magnified(factor: float, position: int) -> np.ndarray:
            faces, _, band = filtered()
            gains = level_gains(faces.shape[1:], factor, self.cutoff)
            return magnify(faces[position], band[position], gains, self.chroma)

        for view, factor in zip([MAIN, *self.factor_views()], [self.factor, *self.training_factors], strict=True):
            faces = Steps(len(item.parent["data"]), partial(magnified, factor))
            yield view, {"data": faces, "visibility": lambda: filtered()[1]}
