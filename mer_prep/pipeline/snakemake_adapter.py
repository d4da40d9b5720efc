"""Give the plan to Snakemake: the targets, each job's inputs and requests, and what is done before the jobs start.

The plan's digests decide which jobs are due. Snakemake learns this only through inputs and outputs. This module reads
the settings and the jobs of Snakemake's `workflow` object, and registers one resource with it.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

from mer_cache._shared.errors import InputError
from mer_cache._shared.memory import collect_garbage_rarely
from mer_cache._shared.plugins import allow_working_folder, is_plugin
from mer_prep.config.files import as_written
from mer_prep.config.load import load_config
from mer_prep.pipeline import summary
from mer_prep.pipeline.failure_report import FailureReport
from mer_prep.pipeline.gpus import list_gpus
from mer_prep.pipeline.jobs import Job, Result, Task, job_spec
from mer_prep.pipeline.paths import RESULTS, STATE
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.publishing import OUTDATED, check_replaceable
from mer_prep.pipeline.results import description
from mer_prep.pipeline.targets import batches, default_targets, downloads, due_jobs, named_result
from mer_prep.stages.registry import STAGES, rule_name

NETWORK_THREADS = 8
CLUSTER_SUBJECTS = 8  # in one allocation
# The megabytes and minutes of a job's first attempt. If they were in a profile, one option would replace them all.
REQUESTS = {"experiment": (8000, 240), "network": (6000, 120), "other": (2500, 120)}
# Each run rewrites this file. As an input, it makes Snakemake run a job whose output exists but is out of date.
RERUN = STATE / ".rerun"


class Pipeline:
    """The plan of one Snakemake run. The Snakefile creates it, and `mer-prep run` finds it as `current`.

    `started` has the outputs of the jobs that this run has started. `faults` are the errors of the planning.
    """

    current: ClassVar["Pipeline | None"] = None

    def __init__(self, workflow: Any, config: Mapping[str, Any], trainer: Any, checkpoints: Any) -> None:
        self.workflow, self.trainer, self._checkpoints = workflow, trainer, checkpoints
        self.conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
        self.requested: dict[str, Result] = {}
        self.has_recordings = False
        self.interrupted = False
        self.started: set[Path] = set()
        self.failure_report = FailureReport(workflow.overwrite_configfiles)
        self.faults: list[str] = []
        # On a cluster, the process of each job reads the Snakefile too. It plans nothing, and reads the job's spec.
        if workflow.is_main_process:
            with self._without_traceback():
                self._plan(config)
            Pipeline.current = self
        named = (str(entry.get("stage")) for entry in (config.get("features") or {}).values())
        self.stages = list(dict.fromkeys([*STAGES, *(rule_name(name) for name in named if is_plugin(name))]))

    def _plan(self, config: Mapping[str, Any]) -> None:
        collect_garbage_rarely()
        allow_working_folder()
        if not (log := logging.getLogger("mer_prep")).handlers:  # `mer-prep run` shows the log already
            log.addHandler(logging.StreamHandler())
            log.setLevel(logging.INFO)
        config = as_written(config, self.workflow.overwrite_configfiles, self.workflow.config_settings.config)
        self.plan = Plan(load_config(config), self.conda)
        self.has_recordings = bool(self.plan.config.spotted)
        self._request()
        for name in self.plan.config.experiments_among(config.get("experiments") or ()):
            description(self.plan, name, self.trainer)  # to check it, even if it is not a target
        if not self.requested:
            self.targets  # noqa: B018, so that a fault ends the run before Snakemake goes on
        self.plan.hashes.save()
        if RESULTS.is_dir():
            self._rerun  # noqa: B018, because Snakemake lists each folder once, and would not see a later file
        if "gpu" not in self.workflow.global_resources:
            networks = any(job.environment == "torch" for job in self.plan.jobs.values())
            self.workflow.register_resource("gpu", max(1, len(self.gpus)) if networks else 1)

    def _request(self) -> None:
        self.requested = {word: found for word in sys.argv if (found := named_result(self.plan, word, self.trainer))}

    @cached_property
    def unspotted(self) -> list[Job]:
        """The recordings that the results wait for."""
        if not self.wanted:
            return []
        settings = self.workflow.dag_settings
        again = settings.forceall or "spot" in settings.forcerun
        return [*self.plan.spots.values()] if again else [*self.plan.unspotted]

    def spots(self, wildcards: Any) -> list[str]:
        return [*dict.fromkeys(str(job.output) for job in self.unspotted), self._rerun]

    def _await_events(self) -> None:
        """The clips of long recordings are known only after spotting. The run is then planned again."""
        # A run with nothing to do never calls `start`. --dag and --report have no executor.
        if self.workflow.executor_plugin and not self.workflow.dryrun and not self.due:
            self.failure_report.remove()
        if not self.unspotted:
            return
        self._checkpoints.spotted.get()  # raises until they are spotted
        self.unspotted, self.plan = [], Plan(self.plan.config, self.conda, final=True)
        for name in ("targets", "wanted", "due", "batches"):
            self.__dict__.pop(name, None)
        with self._without_traceback():
            self._request()
            self._begin()
        self.plan.hashes.save()

    @cached_property
    def targets(self) -> list[Result]:
        """The targets of the config."""
        with self._without_traceback():
            return default_targets(self.plan, self.trainer)

    def outputs(self, wildcards: Any) -> list[str]:
        self._await_events()
        return [str(result.output) for result in self.targets]

    def output_of(self, path: str) -> Callable[[Any], str]:
        """The input function of the rule by which a result is asked for."""

        def output(wildcards: Any) -> str:
            self._await_events()
            return str(self.requested[path].output)

        return output

    def fetched(self, wildcards: Any) -> list[str]:
        return [str(job.output) for job in downloads(self.plan)]

    @cached_property
    def gpus(self) -> list[str]:
        """This machine's GPUs, if there are several to spread the jobs over."""
        found = list_gpus() if self.plan.config.device in ("auto", "cuda") else []
        return found if len(found) > 1 else []

    @cached_property
    def wanted(self) -> list[Result]:
        named = self.workflow.dag_settings.targets
        return [*(self.targets if not named or "all" in named else ()), *self.requested.values()]

    @cached_property
    def due(self) -> list[Job]:
        return due_jobs(self.unspotted or self.wanted)

    @cached_property
    def batches(self) -> dict[Job, list[Job]]:
        """Snakemake knows a batch by its last task, whose file is written last."""

        def processes(tasks: list[Task]) -> int:
            if not self.workflow.local_exec:
                return -(-len(tasks) // CLUSTER_SUBJECTS)
            one_each = tasks[0].environment == "torch" and self.plan.config.device != "cpu"
            return self.workflow.global_resources["gpu"].value if one_each else self._cores // self._threads(tasks[0])

        shared = batches(self.due, processes)
        summary.say(summary.work(self.due))
        return shared

    def inputs(self, job: Job) -> dict[str, list[str]]:
        """For a job that is done, inputs that would make Snakemake run it are left out, unless a rule is forced."""
        settled, inputs = self._is_settled(job), dict[str, dict[str, None]]()
        for member in self.batches.get(job, [job]):
            for role, needed in ((role, needed) for role, jobs in member.inputs.items() for needed in jobs):
                if not settled or (needed.is_done and _is_older(needed.output, job.output)):
                    inputs.setdefault(role, {})[str(self.batches.get(needed, [needed])[-1].output)] = None
        if job.output.exists() and (not job.is_done or self._forced(job)):
            inputs["rerun"] = {self._rerun: None}
        return {role: list(files) for role, files in inputs.items()}

    def _is_settled(self, job: Job) -> bool:
        settings = self.workflow.dag_settings
        return job.is_done and job.output.exists() and not (settings.forceall or settings.forcerun or self._forced(job))

    def spec(self, job: Job) -> dict[str, Any]:
        """All that a cluster's node must know to run the job."""
        batch, settings = self.batches.get(job, [job]), self.workflow.dag_settings
        spec = job_spec(batch, self.plan.config.device) | self.directives(job)
        if isinstance(job, Result) and job.rule == "experiment":
            again = ["--retrain"] * (settings.forceall or job.rule in settings.forcerun or self._forced(job))
            spec["result"]["arguments"] = job.arguments | {"words": job.arguments["words"] + again}
        return spec | {"title": summary.title(batch)}

    def directives(self, job: Job) -> dict[str, Any]:
        gpu = int(job.environment == "torch" and self.plan.config.device != "cpu")
        memory, minutes = REQUESTS.get(job.rule) or REQUESTS["network" if job.environment == "torch" else "other"]
        requests = {"threads": self._threads(job), "gpu": gpu, "mem_mb": memory, "runtime": minutes}
        return {"environment": job.environment} | requests

    def scheduled(self) -> dict[int, list[Job]]:
        """The jobs that Snakemake has yet to run, by its numbers. A rule such as `all` does no job of the plan."""
        dag, order = self.workflow.dag, {output: position for position, output in enumerate(self.plan.jobs)}
        outputs = {dag.jobid(job): str(next(iter(job.output), "")) for job in dag.needrun_jobs()}
        jobs = {n: self.plan.jobs.get(outputs[n]) for n in sorted(outputs, key=lambda n: order.get(outputs[n], 0))}
        return {number: self.batches.get(job, [job]) if job else [] for number, job in jobs.items()}

    def start(self) -> None:
        with self._without_traceback():
            if self.wanted:  # `fetch` wants no result
                self.failure_report.remove()
            if not self.unspotted:
                self._begin()

    def _begin(self) -> None:
        results = [job for job in self.due if isinstance(job, Result)]
        summary.say(summary.datasets(self.plan))
        for result in results:
            check_replaceable(result.path)
            if result.rule == "experiment" and (result.path / "metrics.json").exists():
                (result.path / OUTDATED).write_text(summary.OUTDATED_SCORES)

    @contextmanager
    def _without_traceback(self) -> Iterator[None]:
        """End the run with the cause of a fault in the user's input."""
        try:
            yield
        except (InputError, OSError) as error:
            self.faults.append(str(error))  # because Snakemake's scheduler drops the message of an exit
            self.__dict__.setdefault("wanted", [])  # or the run's last lines would plan again, and exit too
            sys.exit(f"error: {error}")

    @property
    def _cores(self) -> int:
        return self.workflow.resource_settings.cores or 1

    def _threads(self, job: Job) -> int:
        """One network at a time runs on a GPU, so it gets that GPU's fraction of the cores."""
        gpus = len(self.gpus) if job.environment == "torch" and self.workflow.local_exec else 0
        return max(1, min(NETWORK_THREADS, self._cores // max(1, gpus))) if job.environment == "torch" else 1

    def _forced(self, job: Job) -> bool:
        """Whether the command line forces the job by its result's path, which is the name of another rule."""
        settings = self.workflow.dag_settings
        words = (word for word, result in self.requested.items() if job in (result, *result.inputs.get("feature", ())))
        return any(word in settings.forcerun or settings.forcetargets for word in words)

    @cached_property
    def _rerun(self) -> str:
        RERUN.parent.mkdir(parents=True, exist_ok=True)
        RERUN.write_text(uuid4().hex)  # Snakemake overlooks a newer input whose contents are the same
        return str(RERUN)


def _is_older(first: Path, second: Path) -> bool:
    return first.exists() and first.stat().st_mtime_ns <= second.stat().st_mtime_ns
