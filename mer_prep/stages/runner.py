"""Run a stage over every view of some subjects' clips, into a working file for each subject."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

import h5py
import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import sha256_file
from mer_cache._shared.views import MAIN
from mer_prep.pipeline.failed_clips import note_failure
from mer_prep.pipeline.file_hashes import check_unchanged
from mer_prep.pipeline.store import HEADER_BYTES, is_final, write_header
from mer_prep.stages.base import Context, Item, Record, Stage
from mer_prep.stages.records import Inputs, Spec, build_stage, inherited, write_views
from mer_prep.video.errors import FrameError, frame_of

LIBRARIES = ("numpy", "cv2", "av", "numba", "dlib", "torch", "face_alignment", "ptlflow")

log = logging.getLogger(__name__)


def run_stage(tasks: list[Spec], weights: Mapping[str, str], device: str) -> list[str]:
    """The tasks share their stage. `weights` maps each file to the start of the SHA-256 that the plan counted on.

    Returns a line for each clip that this stage or an earlier one could not process, so that one run finds them all.
    """
    hashes = {Path(path).name: sha256_file(path) for path in weights}
    for file, planned in weights.items():
        if not hashes[Path(file).name].startswith(planned):
            raise InputError(f"{file} has changed since the run began. Run again.")
    stage, problems = build_stage(tasks[0]), []
    stage.setup(Context([Path(path) for path in weights], device))
    for task in tasks:
        if not is_final(path := Path(task["path"])):  # an earlier attempt may have got this far
            with whole_file(path) as partial:
                failed = _write(stage, task, hashes, partial)
                write_header(partial, final=not failed)
                check_unchanged(task["watched"])
            problems += failed
    return problems


def _write(stage: Stage, task: Spec, hashes: dict[str, str], path: Path) -> list[str]:
    with closing(Inputs(task)) as inputs, h5py.File(path, "w", locking=False, userblock_size=HEADER_BYTES) as file:
        before = [parent.about for parent in inputs.files.values()]
        facts = {clip_id: dict(before[0]["clips"][clip_id]) if before else {} for clip_id in task["clips"]}
        problems = {clip_id: line for about in before for clip_id, line in about["problems"].items()}

        def items() -> Iterator[tuple[int, str, str, Item]]:
            for position, clip_id in enumerate(task["clips"]):
                if clip_id not in problems:
                    log.info("%s, %d of %d: %s", task["name"], position + 1, len(facts), clip_id)
                    views = islice(inputs.items(clip_id), 1 if task["main_only"] else None)
                    yield from ((position, clip_id, view, item) for view, item in views)

        def store(batch: list[tuple[int, str, str, Item]]) -> None:
            """A function, so that one batch's arrays are let go before the next one's are made."""
            records = _attempt(stage, [(view, item) for *_, view, item in batch], task["name"])
            for (position, clip_id, view, _), record in zip(batch, records, strict=True):
                if not isinstance(record, InputError):
                    facts[clip_id] |= record.pop("facts")
                    write_views(file, position, view, record)
                elif clip_id not in problems:
                    problems[clip_id] = note_failure(clip_id, task["name"], record)

        waiting = items()
        while batch := list(islice(waiting, stage.batch_size())):
            store(batch)

        versions = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
        steps = {key: step for about in before for key, step in about["steps"].items()}
        steps[task["step"]] = {"weights": hashes, "libraries": versions}
        axes = stage.output_axes(before[0]["axes"] if before else None)
        file.attrs["about"] = json.dumps({"clips": facts, "problems": problems, "axes": axes, "steps": steps})
    return list(problems.values())


def _attempt(stage: Stage, batch: list[tuple[str, Item]], name: str) -> list[Record | InputError]:
    """Each item's record, or why it has none. A batch that fails is tried singly, so that only the culprit is named.

    Only an `InputError` is a clip's fault. Any other error ends the job.
    """
    try:
        records = stage.compute_batch([item for _, item in batch])
        return [_completed(stage, *entry, record, name) for entry, record in zip(batch, records, strict=True)]
    except InputError as error:
        if len(batch) > 1:
            return [record for entry in batch for record in _attempt(stage, [entry], name)]
        return [FrameError(str(error), frame_of(error))]  # a copy, because the traceback would keep the clip's frames
    except Exception as error:
        error.add_note(f"This was raised while computing {name} for {', '.join(item.name for _, item in batch)}.")
        raise


def _completed(stage: Stage, view: str, item: Item, record: Record, name: str) -> Record:
    """With the extras that it inherits, and with `facts` only if it is the main view's."""
    if not isinstance(record, dict):
        raise TypeError(f"compute must return a dict of arrays, and returned {type(record).__name__}.")
    facts = record.get("facts", {}) if view == MAIN else {}
    record = record | {"facts": facts() if callable(facts) else facts}
    if stage.lazy:
        return record
    record |= {key: make() for key, make in inherited(stage, item).items() if key not in record}
    if missing := [key for key in ("data", *stage.extras, *stage.step_extras) if key not in record]:
        raise KeyError(f"the record that compute returned has no {missing[0]!r}.")
    for data in (np.asarray(part["data"]) for part in (record, *record.get("views", {}).values()) if "data" in part):
        if data.dtype.kind == "f" and not np.isfinite(data).all():
            raise InputError(f"its {name} holds values that are not finite.")
    return record
