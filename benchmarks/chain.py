"""The workflow's own stages on one clip, with their default settings and no Snakemake."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from mer_prep.config.features import STAGES
from mer_prep.face.detectors import Found
from mer_prep.stages.base import Context, Item, Record


def run_stage(name: str, parent: Record, given: dict[str, Any] | None = None, **settings: Any) -> Record:
    feature = STAGES[name].parse({"stage": name, **settings}, name)
    stage = resolve_name(feature.implementation)(Context([], "cpu"), **feature.settings())
    arrays = {key: np.array(value) for key, value in parent.items() if key not in ("facts", "views")}
    [record] = stage.compute_batch([Item("clip/main", given or {}, arrays, parent.get("facts", {}))])
    return {key: parent[key] for key in (*stage.extras, *stage.step_extras) if key in parent} | record


@contextmanager
def saved(frames: Sequence[np.ndarray]) -> Iterator[dict[str, Any]]:
    """What a stage is given of these RGB frames, which are numbered from 0."""
    with TemporaryDirectory() as folder:
        files = [(number, str(Path(folder, f"{number}.bmp"))) for number in range(len(frames))]
        for (_, file), frame in zip(files, frames, strict=True):
            cv2.imwrite(file, frame[..., ::-1])
        yield {"frames": {"source": files, "onset": 0, "offset": len(frames) - 1}}


def crop(frames: Sequence[np.ndarray], found: Found, **settings: Any) -> Record:
    parent = {"data": found.points} | ({} if found.surface is None else {"surface": found.surface})
    with saved(frames) as given:
        return run_stage("crop", parent, given, **settings)


def flow(faces: Record, apex: int, **settings: Any) -> Record:
    return run_stage("flow", run_stage("apex", faces, {"apex": apex}), **settings)


def spotted(faces: Record) -> int:
    return run_stage("apex", faces, {"apex": None})["data"]
