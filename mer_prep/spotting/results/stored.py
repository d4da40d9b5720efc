"""The file that stores the results of spotting one recording. It is written and read a line at a time.

After the store's header, each line is JSON: a piece of the curves, or one event's pictures. The last line is `Found`.
"""

import base64
import json
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mer_cache._shared.files import whole_file
from mer_prep.pipeline.store import HEADER_BYTES, read_header, write_header
from mer_prep.spotting.events import REGIONS, Curves

NAME = "found.jsonl"

Row = dict[str, Any]


class Found(NamedTuple):
    """The results of a recording, apart from its curves and pictures. If spotting failed, only `problem` is set."""

    problem: str | None = None
    frames: int = 0
    seconds: float = 0.0
    events: list[Row] = []
    blinks: list[Row] = []
    unseen: list[Row] = []
    spotter: str | None = None  # the import path of a user's own spotter
    slowed: float = 1.0  # seconds of playback for each second of filming

    @property
    def frame_seconds(self) -> float:
        return self.seconds / self.frames

    @property
    def unseen_seconds(self) -> float:
        """A span lasts until its last frame ends."""
        return sum(span["offset_s"] - span["onset_s"] + self.frame_seconds for span in self.unseen)


def clip_name(recording: str, event: Row) -> str:
    """An event is named by its frames, so that a name in a config or a table never refers to another event later."""
    return f"{recording}_{event['onset']}-{event['offset']}"


@contextmanager
def writing(path: Path, final: bool = True) -> Iterator[Callable[[str, Any], object]]:
    """Yields a function that adds a line of a given kind. The last line must be `found`."""
    with whole_file(path) as partial:
        with partial.open("w", encoding="ascii") as file:
            file.write("\0" * HEADER_BYTES + "\n")
            yield lambda kind, value: file.write(f"{kind} {json.dumps(value)}\n")
        write_header(partial, final)


def write_problem(path: Path, problem: str) -> None:
    with writing(path, final=False) as write:
        write("found", Found(problem))


def read_found(path: Path) -> Found:
    if not read_header(path):
        return Found("this recording has not been spotted yet. Run the command again.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        return Found(*json.loads(whole[whole.rfind(b"\nfound ") :].removeprefix(b"\nfound ")))


def read_lines(path: Path, kind: str) -> Iterator[Any]:
    with path.open(encoding="ascii") as file:
        yield from (json.loads(line[len(kind) :]) for line in file if line.startswith(f"{kind} "))


def packed(curves: Curves) -> str:
    return base64.b64encode(np.column_stack(curves).astype("<f4").tobytes()).decode()


def read_curves(path: Path) -> np.ndarray:
    """A row for each sample: its seconds, and then each region's pixels."""
    samples = b"".join(map(base64.b64decode, read_lines(path, "curves")))
    return np.frombuffer(samples, "<f4").reshape(-1, 1 + len(REGIONS))
