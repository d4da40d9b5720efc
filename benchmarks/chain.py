"""The workflow's own stages on one clip, with their default settings and no Snakemake."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from mer_prep.config.features import STAGES
from mer_prep.landmarks import Found
from mer_prep.stages.base import Context, Item, Record


def run_stage(name: str, parent: Record, given: dict[str, Any] | None = None, **settings: Any) -> Record:
    feature = STAGES[name].parse({"stage": name, **settings}, name)
    stage = resolve_name(feature.implementation)(Context([], "cpu"), **feature.settings())
    arrays = {key: np.array(value) for key, value in parent.items() if key not in ("facts", "views")}
    [record] = stage.compute_batch([Item("clip/main", given or {}, arrays, parent.get("facts", {}))])
    return {key: parent[key] for key in (*stage.extras, *stage.step_extras) if key in parent} | record


def crop(frames: Sequence[np.ndarray], found: Found, then: str | None = None, **settings: Any) -> Record:
    """The crop of RGB frames that are numbered from 0, or `then` a stage that follows it and reads them too."""
    with TemporaryDirectory() as folder:
        files = [(number, str(Path(folder, f"{number}.bmp"))) for number in range(len(frames))]
        for (_, file), frame in zip(files, frames, strict=True):
            cv2.imwrite(file, frame[..., ::-1])
        given = {"frames": {"source": files, "onset": 0, "offset": len(frames) - 1}}
        parent = {"data": found.points} | ({} if found.surface is None else {"surface": found.surface})
        faces = run_stage("crop", parent, given, **settings)
        return run_stage(then, faces, given) if then else faces


def flow(faces: Record, apex: int, **settings: Any) -> Record:
    return run_stage("flow", run_stage("apex", faces, {"apex": apex}), **settings)


def spotted(faces: Record) -> int:
    return run_stage("apex", faces, {"apex": None})["data"]
