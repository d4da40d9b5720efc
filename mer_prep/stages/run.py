"""Run a stage over one subject's clips, into a working file.

A working file has a group for each clip, named by its position. Its `about` attribute is JSON that
describes the feature, lists the clips, and holds the recipe from the first stage on.
"""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import h5py

from mer_prep.errors import InputError, with_remedy
from mer_prep.stages.base import Context, Item, Stage

LIBRARIES = ("numpy", "cv2", "dlib", "torch", "face_alignment", "ptlflow")


def run_stage(
    stage: str,
    step: dict[str, Any],
    clips: dict[str, dict[str, Any]],
    parent: str | None,
    weights: dict[str, str],
    device: str,
    output: str,
) -> None:
    """`step` is this stage's part of the recipe. `weights` maps each file to the note of its hash."""
    worker: Stage = resolve_name(stage)(Context([Path(path) for path in weights], device), **step["settings"])
    problems = []
    with ExitStack() as stack:
        source = stack.enter_context(h5py.File(parent, "r", locking=False)) if parent else None
        file = stack.enter_context(h5py.File(output, "w", locking=False))
        before: dict[str, Any] = (
            read_about(source) if source else {"recipe": [], "clips": {clip_id: {} for clip_id in clips}}
        )
        facts = before["clips"]

        ids = list(clips)
        for start in range(0, len(ids), worker.batch_size):
            batch = dict(enumerate(ids[start : start + worker.batch_size], start))
            items = [Item(clips[clip_id], source[str(row)] if source else {}) for row, clip_id in batch.items()]
            try:
                records = worker.compute_batch(items)
            except InputError as error:
                problems += [with_remedy(clip_id, error) for clip_id in batch.values()]
                continue
            for (row, clip_id), record in zip(batch.items(), records, strict=True):
                facts[clip_id] |= record.pop("facts", {})
                file.create_group(str(row)).update(record)
        if problems:
            raise InputError("\n".join(problems))

        hashes = {k: v for note in weights.values() for k, v in json.loads(Path(note).read_text()).items()}
        versions = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
        about = {name: getattr(worker, name) for name in ("axes", "units", "extras", "step_extras")}
        recipe = [*before["recipe"], step | {"weights": hashes, "libraries": versions}]
        file.attrs["about"] = json.dumps(about | {"clips": facts, "recipe": recipe})


def read_about(file: h5py.File) -> dict[str, Any]:
    return json.loads(file.attrs["about"])
