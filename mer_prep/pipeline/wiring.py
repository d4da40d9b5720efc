"""Hand the plan to Snakemake: the functions that the rules are made of, and what is done around a run."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from mer_cache._shared.errors import InputError
from mer_prep.config import load_config, read_yaml
from mer_prep.config.experiments import Experiment
from mer_prep.pipeline.ahead import offer, withdraw
from mer_prep.pipeline.datasets import problems, summary
from mer_prep.pipeline.ending import as_errors, faults, made, say, say_last
from mer_prep.pipeline.experiments import Trainer
from mer_prep.pipeline.fetching import fetch_jobs
from mer_prep.pipeline.gpus import list_gpus
from mer_prep.pipeline.job import Job
from mer_prep.pipeline.paths import workflow_folder
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.reports import bundle_report, experiment_report, target_reports

NETWORK_THREADS = 8


class Wiring:
    """The directives of one rule. `job` finds the plan's job from the rule's wildcards."""

    def __init__(self, pipeline: "Pipeline", job: Callable[[Any], Job]) -> None:
        self._pipeline, self._workflow, self._job = pipeline, pipeline.workflow, job

    def inputs(self, wildcards: Any) -> list[str]:
        job = self._job(wildcards)
        # A clip may have failed for a passing reason that no digest sees, so such a job is tried again.
        current = job.is_current() and not job.problems()
        if job.output.exists() and not current and self._workflow.is_main_process:
            # Snakemake's own records miss edits to modules and folders, and can be lost. This is --forcerun
            # for one output, without making it a target.
            self._workflow.dag.forcefiles.add(str(job.output))
        # Only a job that is due waits for its weights, so fetching the same file again reruns nothing.
        # `ancient` will not do: Snakemake overlooks all that lies behind such an input when it is remade.
        return [str(needed.output) for needed in job.inputs + ([] if current else job.weights)]

    def command(self, wildcards: Any, output: Any) -> str:
        """It takes `output` so that Snakemake does not track it: another install is no reason to rerun."""
        methods = self._workflow.deployment_settings.deployment_method
        python = "python" if any(method.name == "CONDA" for method in methods) else sys.executable
        script = workflow_folder() / "workflow" / "scripts" / "run_job.py"
        gpus = self._own_gpus() if self.gpus(wildcards) else []
        # -I keeps the user's own site-packages out of a conda environment.
        return shlex.join([python, "-I", str(script), str(self._job(wildcards).order), *gpus])

    def environment(self, wildcards: Any) -> str:
        return str(workflow_folder() / "envs" / f"{self._job(wildcards).environment}.yaml")

    def gpus(self, wildcards: Any) -> int:
        return int(self._job(wildcards).environment == "torch" and self._pipeline.plan.config.device != "cpu")

    def threads(self, wildcards: Any) -> int:
        """Networks take turns on a GPU, so each had better use that GPU's share of the cores."""
        if self._job(wildcards).environment != "torch":
            return 1
        cores = self._workflow.resource_settings.cores or 1
        return max(1, min(NETWORK_THREADS, cores // max(1, len(self._own_gpus()))))

    def _own_gpus(self) -> list[str]:
        """A cluster's scheduler hands out its GPUs itself."""
        return self._pipeline.gpus if self._workflow.local_exec else []


class Pipeline:
    """The plan of one Snakemake run. A fault in the configuration ends the run with one line."""

    def __init__(self, workflow: Any, config: Mapping[str, Any], trainer: Callable[[Experiment], Trainer]) -> None:
        try:
            for file in workflow.overwrite_configfiles:
                read_yaml(file)  # Snakemake has read it, but takes a key that is given twice
            self.plan = plan = Plan(load_config(config), trainer)
            # On a cluster each job's process comes here too, and plans no more than its own subjects.
            self._targets = plan.targets() + target_reports(plan) if workflow.is_main_process else []
            plan.contents.save()
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        self.workflow = workflow
        self.targets = [str(job.output) for job in self._targets]
        self.synthesis = Wiring(self, lambda w: plan.synthesis(w.dataset, w.subject))
        self.weights = Wiring(self, lambda w: plan.weights(w.weights))
        self.feature = Wiring(self, lambda w: plan.feature(w.dataset, w.feature, w.subject))
        self.bundle = Wiring(self, lambda w: plan.bundle(w.bundle))
        self.experiment = Wiring(self, lambda w: plan.experiment(w.experiment))
        self.bundle_report = Wiring(self, lambda w: bundle_report(plan, w.bundle))
        self.experiment_report = Wiring(self, lambda w: experiment_report(plan, w.experiment))
        if "gpu" not in workflow.global_resources:
            networks = any(job.environment == "torch" for job in plan.jobs())
            workflow.register_resource("gpu", max(1, len(self.gpus)) if networks else 1)

    @cached_property
    def gpus(self) -> list[str]:
        """This machine's GPUs, if there are several to spread the jobs over."""
        found = list_gpus() if self.plan.config.device in ("auto", "cuda") else []
        return found if len(found) > 1 else []

    def names(self, section: str, **having: str) -> str:
        """A pattern for the names in a section of the configuration, such as the features of one stage."""
        entries = getattr(self.plan.config, section)
        names = [n for n, entry in entries.items() if all(getattr(entry, k) == v for k, v in having.items())]
        return "|".join(map(re.escape, names)) or "(?!)"

    def fetched(self, wildcards: Any) -> list[str]:
        return [str(job.output) for job in fetch_jobs(self.plan)]

    def start(self) -> None:
        due = self._planned(self.workflow.dag.needrun_jobs())
        # Snakemake empties an output folder before it runs the job.
        if strays := [path for job in due for path in job.strays()]:
            sys.exit(f"error: {strays[0]} would be deleted, because its folder must be made again. Move it elsewhere.")
        for name, clips in self.plan.datasets.items():
            say([*summary(name, clips), *(f"  problem {line}" for line in problems(clips))])
        try:
            for job in self.plan.jobs():
                job.write_order()
            self.plan.contents.save()
            withdraw()
            if self.workflow.local_exec:
                offer(due)
        except OSError as error:
            sys.exit(f"error: {error}")
        if self.workflow.local_exec:
            # It spares a cluster's scheduler. Each finished job adds a timer to it that goes through all waiting
            # jobs every second, which with 1,000 of them costs more than the jobs.
            self.workflow.scheduler.job_rate_limiter = None

    def succeed(self) -> None:
        withdraw()
        jobs = self._planned(self.workflow.dag.jobs)
        for job in jobs:
            if job.output.exists() and not job.is_current():
                sys.exit(f"error: {job.output} is still out of date. Run again, leaving no job out.")
        # The target was a working file, which has no bundle to refuse it.
        if lines := [line for job in jobs for line in job.problems()]:
            sys.exit("\n".join(as_errors(lines)))
        if any(job.rule.name == "fetch" for job in self.workflow.dag.jobs):
            say_last([f"A run of this config needs no network now. Weights: {self.plan.config.weights}"])
        else:
            say_last(made(self.plan, self._targets))

    def fail(self) -> None:
        withdraw()
        say_last(as_errors(faults(self.plan)))

    def _planned(self, snakemake_jobs: Iterable[Any]) -> list[Job]:
        outputs = {str(output) for job in snakemake_jobs for output in job.output}
        return [job for job in self.plan.jobs() if str(job.output) in outputs]
