"""The notes that jobs leave about the clips that they cannot process, for the report of a failed run.

Each note is a file of its own, so jobs on several nodes never write to the same file.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import digest
from mer_prep.datasets.exclusion import with_remedy
from mer_prep.pipeline.paths import NOTES
from mer_prep.video.errors import frame_of

AFFECTS_RESULTS = False


class Failure(NamedTuple):
    """`step` is the work that found the problem, and `frame` is the number of the frame that has it, if known."""

    clip_id: str
    step: str
    cause: str
    frame: int | None = None

    @property
    def line(self) -> str:
        return with_remedy(self.clip_id, self.cause)


def note_failure(clip_id: str, step: str, error: InputError) -> str:
    """Returns the line that reports the failure in the terminal."""
    failure = Failure(clip_id, step, str(error), frame_of(error))
    with whole_file(_file(failure.line)) as partial:
        partial.write_text(json.dumps(failure))
    return failure.line


def take_failures(lines: Iterable[str]) -> list[Failure]:
    """The failures that these lines report. Their notes are deleted, and those of any other run stay."""
    failures = []
    for file in filter(Path.exists, map(_file, lines)):
        failures.append(Failure(*json.loads(file.read_bytes())))
        file.unlink()
    return failures


def _file(line: str) -> Path:
    return NOTES / f"{digest(line)}.clip"
