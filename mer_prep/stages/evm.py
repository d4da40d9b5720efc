"""Faces with their motion magnified by the Eulerian method."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mer_prep.magnify.evm import level_gains, magnify, temporal_band
from mer_prep.stages.base import Context, Item, Record, factor_view
from mer_prep.stages.faces import Faces


class Evm(Faces):
    # Each factor would take the room of a whole clip, so the plain faces are kept instead.
    unfold = f"{__name__}:training_views"

    def __init__(self, context: Context, factor: float, training_factors: list[float], **band: float) -> None:
        self.factor, self.keeps_plain, self.band = factor, bool(training_factors), band

    def compute(self, item: Item) -> Record:
        faces = item.parent["data"][()]
        [magnified] = _magnified(faces, [self.factor], **self.band)
        record = {"data": magnified, "visibility": item.parent["visibility"][()]}
        return record | ({"plain": faces} if self.keeps_plain else {})


def training_views(
    record: Mapping[str, Any], factor: float, training_factors: list[float], **band: float
) -> Iterator[tuple[str, Record]]:
    if training_factors:
        clips = _magnified(record["plain"][()], training_factors, **band)
        for other, faces in zip(training_factors, clips, strict=True):
            yield factor_view(other), {"data": faces}


def _magnified(
    faces: np.ndarray, factors: list[float], r1: float, r2: float, cutoff: float, chroma: float
) -> Iterator[np.ndarray]:
    band = temporal_band(faces, r1, r2)
    for factor in factors:
        gains, magnified = level_gains(faces.shape[1:], factor, cutoff), np.empty_like(faces)
        for position, frame in enumerate(faces):
            magnified[position] = magnify(frame, band[position], gains, chroma)
        yield magnified
