"""A job: a function to call, and a digest of everything that its result depends on.

A finished job leaves a receipt with that digest and a mark of what it wrote. An output is good only
while its receipt matches both, whatever Snakemake remembers and whatever the files' times are.

A function may return lines that say which clips it had to pass over. The receipt keeps them.
"""

import fcntl
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mer_cache._shared.errors import InputError
from mer_prep.pipeline.paths import RESULTS, STATE

MARKED_BYTES = 4096


@dataclass
class Job:
    output: Path
    digest: str
    function: str  # "module:name"
    arguments: dict[str, Any]
    inputs: list["Job"] = field(default_factory=list)
    weights: list["Job"] = field(default_factory=list)
    environment: str = "light"
    needs_file: Path | None = None  # a file outside `output` that the job must leave in place
    tolerant: bool = False  # it passes over the clips that its inputs could not process
    kind: str = ""  # shared by the jobs that load the same code, settings and weights

    @property
    def order(self) -> Path:
        """The file that tells the job's process what to do. A command line would be too short for it."""
        return self._state("order")

    @property
    def failure(self) -> Path:
        return self._state("failure")

    def is_current(self) -> bool:
        if self.needs_file and not self.needs_file.exists():
            return False
        try:
            digest, marks, *_ = self._receipt()
            return digest == self.digest and bool(marks) and all(_mark(Path(p)) == mark for p, mark in marks.items())
        except OSError:
            return False

    def problems(self) -> list[str]:
        """Why clips are missing from its output."""
        digest, _, *problems = self._receipt()
        return problems if digest == self.digest else []

    def strays(self) -> list[Path]:
        """Files that somebody has added to the output folder since the job wrote it."""
        digest, marks, *_ = self._receipt()
        return [path for path in _files(self.output) if str(path) not in marks] if digest else []

    def write_order(self) -> None:
        self.order.parent.mkdir(parents=True, exist_ok=True)
        self.failure.unlink(missing_ok=True)
        names = ("output", "digest", "function", "arguments", "environment", "needs_file", "tolerant", "kind")
        order = {name: getattr(self, name) for name in names}
        order["weights"] = [job.order for job in self.weights]
        order["inputs"] = {str(job.output): job.digest for job in self.inputs}
        self.order.write_text(json.dumps(order, default=str))

    @classmethod
    def from_order(cls, path: Path) -> "Job":
        order = json.loads(path.read_text())
        inputs = [cls(Path(output), digest, "", {}) for output, digest in order["inputs"].items()]
        weights = [cls.from_order(Path(path)) for path in order["weights"]]
        paths = {name: order[name] and Path(order[name]) for name in ("output", "needs_file")}
        return cls(**order | paths | {"inputs": inputs, "weights": weights})

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[bool]:
        """Killing Snakemake leaves its jobs running, and the next run's must not write beside them."""
        with self._state("lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                held = True
            except OSError:  # or the file system has no locks, like some shared ones
                held = False
            yield held

    def run(self, unless_current: bool = False, adopt: Callable[["Job"], bool] = lambda job: False) -> bool:
        """Whether its function was called, which it is not if `adopt` puts the output in place."""
        with self.locked():
            return not (unless_current and self.is_current()) and self._run(adopt)

    def call(self, **changes: Any) -> list[str]:
        return resolve_name(self.function)(**self.arguments | changes) or []

    def _run(self, adopt: Callable[["Job"], bool]) -> bool:
        receipt = self._state("receipt")
        receipt.unlink(missing_ok=True)
        for job in self.inputs:
            # Snakemake can be told to leave a rule out, which must not pass old arrays off as new.
            if not job.is_current():
                raise InputError(f"{self.output} needs {job.output}, which is out of date. Run without leaving it out.")
        if not self.tolerant and (lines := [line for job in self.inputs for line in job.problems()]):
            raise InputError("\n".join(dict.fromkeys(lines)))
        for job in self.weights:
            job.run(unless_current=True)  # a job that is forced to run has not waited for them
        problems = [] if (adopted := adopt(self)) else self.call()
        marks = {str(path): _mark(path) for path in _files(self.output)}
        receipt.write_text(json.dumps([self.digest, marks, *problems]))
        return not adopted

    def _receipt(self) -> list[Any]:
        """The digest, the marks by file, then any problems."""
        try:
            return json.loads(self._state("receipt").read_bytes())
        except (OSError, ValueError):
            return [None, {}]

    def _state(self, kind: str) -> Path:
        return STATE / f"{self.output.relative_to(RESULTS)}.{kind}"


def _files(output: Path) -> list[Path]:
    found = sorted(output.rglob("*")) if output.is_dir() else [output]
    return [path for path in found if not path.name.startswith(".") and path.is_file()]


def _mark(path: Path) -> str:
    """The size and both ends show a file that was cut off or swapped, without reading all of it."""
    with path.open("rb") as file:
        start, size = file.read(MARKED_BYTES), file.seek(0, 2)
        file.seek(max(0, size - MARKED_BYTES))
        return f"{size} {hashlib.sha256(start + file.read()).hexdigest()[:16]}"
