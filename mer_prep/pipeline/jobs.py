"""The kinds of work in a plan. Each knows whether it is done, what it waits for, and the spec for its process."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mer_cache._shared.weights import Weights
from mer_prep.pipeline import store
from mer_prep.pipeline.publishing import is_published, state_file
from mer_prep.stages.base import Stage

Watched = dict[str, str | None]  # the state of each file that a digest has counted


@dataclass(eq=False, kw_only=True)
class Job:
    """The file `output` identifies it to Snakemake. `inputs` are the jobs that it waits for, by their role."""

    rule: str
    output: Path
    environment: str = "light"
    inputs: dict[str, list["Job"]] = field(default_factory=dict)

    @cached_property
    def is_done(self) -> bool:
        """Whether it was done when the run began."""
        return False


@dataclass(eq=False, kw_only=True)
class Task(Job):
    """One feature of one subject, in the store. Tasks with the same `step` can be done by one process."""

    name: str
    dataset: str
    digest: str
    step: str
    code: str
    stage: Stage
    clips: dict[str, dict[str, Any]]
    parents: dict[str, "Task"]
    weights: dict[str, str]
    watched: Watched
    quick: bool

    @cached_property
    def is_done(self) -> bool:
        return store.is_final(self.output)

    def to_read(self) -> list[Job]:
        """The jobs that must be done before its records can be read. A lazy stage also needs its own inputs."""
        return [self, *(job for jobs in self.inputs.values() for job in jobs if self.stage.lazy)]

    def spec(self, to_compute: bool = False) -> dict[str, Any]:
        """The description that `WorkingFile` and `run_stage` take."""
        spec: dict[str, Any] = {"path": self.output}
        if to_compute or self.stage.lazy:
            spec["stage"] = self.stage.model_dump(mode="json", by_alias=True)
            spec |= {"clips": self.clips, "inputs": {name: task.spec() for name, task in self.parents.items()}}
        if to_compute:
            watched = self.watched | watched_by(list(self.parents.values()))
            spec |= {"name": self.name, "step": self.step, "watched": watched, "main_only": self.rule == "preview"}
        return spec


@dataclass(eq=False, kw_only=True)
class Spot(Job):
    """The spotting of one recording, in the store. One that was `tried` in this run is not tried again."""

    name: str
    dataset: str
    arguments: dict[str, Any]
    tried: bool

    @cached_property
    def is_done(self) -> bool:
        return self.tried or store.is_final(self.output)


@dataclass(eq=False, kw_only=True)
class Result(Job):
    """A job that calls `function` with `arguments` to write a fixed `path`. A `Task` argument becomes its spec."""

    path: Path
    digest: str
    function: str
    arguments: dict[str, Any]
    watched: Watched

    @cached_property
    def is_done(self) -> bool:
        return is_published(self.path, self.digest)


@dataclass(eq=False, kw_only=True)
class Download(Job):
    """With no `weights`, it only makes Snakemake build its environment."""

    weights: Weights | None

    @cached_property
    def is_done(self) -> bool:
        return bool(self.weights and self.weights.path.is_file())


def marker(path: Path) -> Path:
    """The output of a result's rule. For a report it is a copy, which Snakemake's own report can include."""
    return state_file(path, "" if path.suffix == ".html" and path.parts[1] == "reports" else ".done")


def watched_by(tasks: list[Task]) -> Watched:
    """The raw files and the code that reading these tasks' records depends on."""
    lazy = (job for task in tasks for job in task.to_read() if isinstance(job, Task) and job.stage.lazy)
    return {path: state for task in lazy for path, state in task.watched.items()}


def job_spec(jobs: list[Job], device: str) -> dict[str, Any]:
    """The instructions for the process of one job, or of several tasks of one step. `worker.py` reads them."""
    job = jobs[-1]
    if isinstance(job, Result):
        tasks = [task for needed in job.inputs.values() for task in needed if isinstance(task, Task)]
        spec = {key: getattr(job, key) for key in ("path", "digest", "function", "arguments")}
        needs = {str(r.path): r.digest for needed in job.inputs.values() for r in needed if isinstance(r, Result)}
        return {"result": spec | {"watched": job.watched | watched_by(tasks)}, "needs": needs}
    if isinstance(job, Spot):
        return {"spot": job.arguments}
    if isinstance(job, Download):
        return {"download": job.weights and asdict(job.weights)}
    assert isinstance(job, Task)
    specs = [task.spec(to_compute=True) for task in jobs if isinstance(task, Task)]
    needs = {str(r.path): r.digest for task in jobs for r in task.inputs.get("raw", []) if isinstance(r, Result)}
    return {"stage": {"tasks": specs, "weights": job.weights, "device": device}, "needs": needs}
