"""Run a stage over every view of one subject's clips, into a working file."""

import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.exclusion import with_remedy
from mer_prep.stages.base import Context, Item, Record, Stage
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
) -> list[str]:
    """`step` is this stage's part of the recipe. `weights` maps each file to the note of its hash.

    Returns a line for each clip that this stage or an earlier one could not process, so that one run finds them all.
    """
    hashes = {k: v for note in weights.values() for k, v in json.loads(Path(note).read_text()).items()}
    worker = _load(stage, json.dumps(step["settings"]), tuple(weights), tuple(hashes.values()), device)
    with ExitStack() as stack:
        source = stack.enter_context(open_working(parent)) if parent else None
        file = stack.enter_context(open_working(output, "w"))
        before: dict[str, Any] = (
            read_about(source) if source else {"recipe": [], "problems": {}, "clips": {name: {} for name in clips}}
        )
        facts, problems = before["clips"], before["problems"]

        def items() -> Iterator[tuple[int, str, str, Item]]:
            for position, (clip_id, given) in enumerate(clips.items()):
                if clip_id not in problems:
                    print(f"{position + 1} of {len(clips)}: {clip_id}", file=sys.stderr)
                    for view, record in read_views(source, position, before) if source else [(MAIN, {})]:
                        yield position, clip_id, view, Item(f"{clip_id}/{view}", given, record, facts[clip_id])

        def store(batch: list[tuple[int, str, str, Item]]) -> None:
            """A function, so that one batch's arrays are let go before the next one's are made."""
            records = _attempt(worker, [item for *_, item in batch], step["feature"])
            for (position, clip_id, view, item), record in zip(batch, records, strict=True):
                if isinstance(record, str):
                    problems.setdefault(clip_id, with_remedy(clip_id, record))
                    continue
                if (learnt := record.pop("facts", None)) and view == MAIN:
                    facts[clip_id] |= learnt
                kept = {k: value(item.parent[k]) for k in (*worker.extras, *worker.step_extras) if k not in record}
                write_views(file, position, view, record | kept)

        waiting = items()
        while batch := list(islice(waiting, worker.batch_size)):
            store(batch)

        versions = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
        about = {name: getattr(worker, name) for name in ("axes", "units", "extras", "step_extras", "unfold")}
        recipe = [*before["recipe"], step | {"weights": hashes, "libraries": versions}]
        file.attrs["about"] = json.dumps(about | {"clips": facts, "problems": problems, "recipe": recipe})
    return list(problems.values())


@lru_cache(1)
def _load(stage: str, settings: str, weights: tuple[str, ...], hashes: tuple[str, ...], device: str) -> Stage:
    """Kept for the next subject. `hashes` tell a file of weights from another at the same path."""
    return resolve_name(stage)(Context([Path(path) for path in weights], device), **json.loads(settings))


def _attempt(worker: Stage, items: list[Item], feature: str) -> list[Record | str]:
    """Each item's record, or why it has none. A batch that fails is tried singly, so that only the culprit is named."""
    try:
        return [
            record if _is_finite(record["data"]) else f"its {feature} holds values that are not finite."
            for record in worker.compute_batch(items)
        ]
    except InputError as error:
        cause = str(error)
    except ImportError:
        raise
    except Exception as error:  # whatever a library makes of an odd clip
        traceback.print_exc()
        cause = f"computing its {feature} raised {error!r:.200}. The job's log under results/logs has more."
    return [cause] if len(items) == 1 else [found for item in items for found in _attempt(worker, [item], feature)]


def _is_finite(data: Any) -> bool:
    return np.asarray(data).dtype.kind != "f" or bool(np.isfinite(data).all())
