"""A job: a function to call, and a digest of everything that its result depends on.

A finished job leaves a receipt with that digest and a mark of what it wrote. An output is good only
while its receipt matches both, whatever Snakemake remembers and whatever the files' times are.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mer_prep.errors import InputError
from mer_prep.paths import RESULTS, STATE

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
            digest, marks = self._receipt()
            return digest == self.digest and all(_mark(Path(path)) == mark for path, mark in marks.items())
        except OSError:
            return False

    def strays(self) -> list[Path]:
        """Files that somebody has added to the output folder since the job wrote it."""
        digest, marks = self._receipt()
        return [path for path in _files(self.output) if str(path) not in marks] if digest else []

    def write_order(self) -> None:
        self.order.parent.mkdir(parents=True, exist_ok=True)
        self.failure.unlink(missing_ok=True)
        order = {name: getattr(self, name) for name in ("output", "digest", "function", "arguments", "needs_file")}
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

    def run(self) -> None:
        receipt = self._state("receipt")
        receipt.unlink(missing_ok=True)
        for job in self.inputs:
            # Snakemake can be told to leave a rule out, which must not pass old arrays off as new.
            if not job.is_current():
                raise InputError(f"{self.output} needs {job.output}, which is out of date. Run without leaving it out.")
        for job in self.weights:
            if not job.is_current():  # a job that is forced to run has not waited for them
                job.run()
        resolve_name(self.function)(**self.arguments)
        receipt.write_text(json.dumps([self.digest, {str(path): _mark(path) for path in _files(self.output)}]))

    def _receipt(self) -> tuple[str | None, dict[str, str]]:
        try:
            return json.loads(self._state("receipt").read_bytes())
        except (OSError, ValueError):
            return None, {}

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
