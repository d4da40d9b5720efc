"""Keep previews up to date, and find a clip's entry in them.

A preview is a job with a receipt of its own, but it runs inside the report's process: starting a process
would cost as much as a subject's pictures do.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mer_prep.pipeline.job import Job


def is_fresh(preview: Job) -> bool:
    """A feature that was forced to rerun keeps its digest, so the files' times count too."""
    if not preview.is_current():
        return False
    made = preview.output.stat().st_mtime_ns
    return all(job.output.stat().st_mtime_ns <= made for job in preview.inputs if job.output.exists())


class Shelf:
    """One feature's previews, given by their jobs' orders. `shelf[clip_id]` reads that clip's entry from disk."""

    def __init__(self, orders: Iterable[str]) -> None:
        self._places: dict[str, tuple[Path, int]] = {}
        for order in orders:
            preview = Job.from_order(Path(order))
            if not is_fresh(preview):
                preview.run(unless_current=not preview.is_current())
            with preview.output.open("rb") as file:
                for line in file:
                    self._places[json.loads(line)["clip_id"]] = preview.output, file.tell() - len(line)

    def __getitem__(self, clip_id: str) -> dict[str, Any]:
        path, offset = self._places[clip_id]
        with path.open("rb") as file:
            file.seek(offset)
            return json.loads(file.readline())
