"""The two files of a job that has started: its spec, and the note with the causes of its failure, one a line.

Runs with different targets can share a folder. So a run touches only the files of its own jobs.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import digest
from mer_prep.pipeline.paths import NOTES

SPEC, NOTE = ".json", ".failed"
KILLED = "the job was killed. It may have run out of memory, disk space or time."
SKIPPED_RULE = "Run again without options that skip rules, such as --allowed-rules or --touch."
SEE_LOG = " For details, see "


def write_spec(output: Path, spec: dict[str, Any], convert: Callable[[Any], Any] | None = None) -> None:
    """The note of an earlier attempt is removed. `convert` gives JSON for a value that JSON cannot hold."""
    _file(output, NOTE).unlink(missing_ok=True)
    with whole_file(_file(output, SPEC)) as partial:
        partial.write_text(json.dumps(spec, default=convert))


def read_spec(output: str) -> dict[str, Any]:
    return json.loads(_file(output, SPEC).read_bytes())


def write_note(output: Path, lines: Iterable[str]) -> None:
    _file(output, NOTE).write_text("\n".join(lines), "utf-8")


def read_note(output: Path) -> list[str]:
    note = _file(output, NOTE)
    return note.read_text("utf-8").splitlines() if note.exists() else []


def discard(output: Path) -> None:
    for suffix in (SPEC, NOTE):
        _file(output, suffix).unlink(missing_ok=True)


def _file(output: str | Path, suffix: str) -> Path:
    return NOTES / f"{digest(str(output))}{suffix}"
