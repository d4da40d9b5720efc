"""The workflow's own stages on one clip, with their default settings and no Snakemake."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mer_prep.api import align
from mer_prep.face.detectors import Found
from mer_prep.stages.base import Context, Item
from mer_prep.stages.records import OnDemand, inherited, unfolded
from mer_prep.stages.registry import find_stage

Record = Mapping[str, Any]


def run_stage(
    name: str, parent: Record, given: dict[str, Any] | None = None, weights: Sequence[Path] = (), **settings: Any
) -> Record:
    """The main view's record. The others are under `views`."""
    stage = find_stage(name).parse(settings, name)
    stage.setup(Context(weights))
    item = Item("clip/main", given or {}, {"parent": parent}, parent.get("facts", {}))
    [record] = stage.compute_batch([item])
    if not stage.lazy:
        return OnDemand(record, inherited(stage, item))
    (_, main), *others = unfolded(stage, item, record)
    return OnDemand({"views": dict(others)}, main)


def crop(frames: Sequence[np.ndarray], found: Found, **settings: Any) -> Record:
    return align(frames, found, **settings).record


def flow(faces: Record, apex: int, **settings: Any) -> Record:
    return run_stage("flow", run_stage("apex", faces, {"apex": apex}), **settings)


def spotted(faces: Record) -> int:
    return run_stage("apex", faces, {"apex": None})["data"]
