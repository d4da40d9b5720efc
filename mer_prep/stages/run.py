"""Run a stage over every view of one subject's clips, into a working file."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mer_prep.errors import InputError, with_remedy
from mer_prep.stages.base import Context, Item, Stage
from mer_prep.stages.working import MAIN, open_working, read_about, read_views, value, write_views

LIBRARIES = ("numpy", "cv2", "numba", "dlib", "torch", "face_alignment", "ptlflow")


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
    problems: dict[str, str] = {}
    with ExitStack() as stack:
        source = stack.enter_context(open_working(parent)) if parent else None
        file = stack.enter_context(open_working(output, "w"))
        before: dict[str, Any] = (
            read_about(source) if source else {"recipe": [], "clips": {clip_id: {} for clip_id in clips}}
        )
        facts = before["clips"]

        def items() -> Iterator[tuple[int, str, str, Item]]:
            for position, (clip_id, given) in enumerate(clips.items()):
                for view, record in read_views(source, position, before) if source else [(MAIN, {})]:
                    yield position, clip_id, view, Item(f"{clip_id}/{view}", given, record, facts[clip_id])

        waiting = items()
        while batch := list(islice(waiting, worker.batch_size)):
            try:
                records = worker.compute_batch([item for *_, item in batch])
            except InputError as error:
                problems |= {clip_id: with_remedy(clip_id, error) for _, clip_id, *_ in batch}
                continue
            for (position, clip_id, view, item), record in zip(batch, records, strict=True):
                facts[clip_id] |= record.pop("facts", {})
                kept = {k: value(item.parent[k]) for k in (*worker.extras, *worker.step_extras) if k not in record}
                write_views(file, position, view, record | kept)
        if problems:
            raise InputError("\n".join(problems.values()))

        hashes = {k: v for note in weights.values() for k, v in json.loads(Path(note).read_text()).items()}
        versions = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
        about = {name: getattr(worker, name) for name in ("axes", "units", "extras", "step_extras", "unfold")}
        recipe = [*before["recipe"], step | {"weights": hashes, "libraries": versions}]
        file.attrs["about"] = json.dumps(about | {"clips": facts, "recipe": recipe})
