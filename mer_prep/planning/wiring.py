"""Hand the plan to Snakemake: the functions that the rules are made of, and what is said around a run."""

import atexit
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mer_prep.config import load_config
from mer_prep.config.experiments import Experiment
from mer_prep.errors import InputError
from mer_prep.paths import workflow_folder
from mer_prep.planning.datasets import problems, summary
from mer_prep.planning.experiments import Trainer
from mer_prep.planning.job import Job
from mer_prep.planning.plan import Plan


class Wiring:
    """The directives of one rule. `job` finds the plan's job from the rule's wildcards."""

    def __init__(self, workflow: Any, job: Callable[[Any], Job]) -> None:
        self._workflow, self._job = workflow, job

    def inputs(self, wildcards: Any) -> list[str]:
        job = self._job(wildcards)
        # A clip may have failed for a passing reason that no digest sees, so such a job is tried again.
        current = job.is_current() and not job.problems()
        if job.output.exists() and not current:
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
        # -I keeps the user's own site-packages out of a conda environment.
        return shlex.join([python, "-I", str(script), str(self._job(wildcards).order)])

    def environment(self, wildcards: Any) -> str:
        return str(workflow_folder() / "envs" / f"{self._job(wildcards).environment}.yaml")

    def gpus(self, wildcards: Any) -> int:
        return int(self._job(wildcards).environment == "torch")

    def threads(self, wildcards: Any) -> int:
        """Networks take turns on the GPU, so without one each had better use the cores."""
        return min(8, os.cpu_count() or 1) if self.gpus(wildcards) else 1


class Pipeline:
    """The plan of one Snakemake run. A fault in the configuration ends the run with one line."""

    def __init__(self, workflow: Any, config: Mapping[str, Any], trainer: Callable[[Experiment], Trainer]) -> None:
        try:
            self.plan = plan = Plan(load_config(config), trainer)
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        self._workflow = workflow
        self.targets = [str(job.output) for job in plan.targets]
        self.synthesis = Wiring(workflow, lambda w: plan.synthesis(w.dataset, w.subject))
        self.weights = Wiring(workflow, lambda w: plan.weights(w.weights))
        self.feature = Wiring(workflow, lambda w: plan.feature(w.dataset, w.feature, w.subject))
        self.bundle = Wiring(workflow, lambda w: plan.bundle(w.bundle))
        self.experiment = Wiring(workflow, lambda w: plan.experiment(w.experiment))

    def names(self, section: str, **having: str) -> str:
        """A pattern for the names in a section of the configuration, such as the features of one stage."""
        entries = getattr(self.plan.config, section)
        names = [n for n, entry in entries.items() if all(getattr(entry, k) == v for k, v in having.items())]
        return "|".join(map(re.escape, names)) or "(?!)"

    def start(self) -> None:
        # Snakemake empties an output folder before it runs the job.
        if strays := [path for job in self._planned(self._workflow.dag.needrun_jobs()) for path in job.strays()]:
            sys.exit(f"error: {strays[0]} would be deleted, because its folder must be made again. Move it elsewhere.")
        for name, clips in self.plan.datasets.items():
            _say([*summary(name, clips), *(f"  problem {line}" for line in problems(clips))])
        for job in self.plan.jobs():
            job.write_order()
        self.plan.contents.save()

    def succeed(self) -> None:
        for job in self._planned(self._workflow.dag.jobs):
            if job.output.exists() and not job.is_current():
                sys.exit(f"error: {job.output} is still out of date. Run again, leaving no job out.")
        # The target was a working file, which has no bundle to refuse it.
        if faults := [line for job in self._planned(self._workflow.dag.jobs) for line in job.problems()]:
            sys.exit("\n".join(f"error: {line}" for line in dict.fromkeys(faults)))
        lines, listed = [], set()
        for job in self.plan.targets:
            for made in (job,) if job.output.parent.name == "bundles" else (*job.inputs, job):
                if made.output not in listed and made.is_current():
                    listed.add(made.output)
                    lines.append(f"{made.output.parent.name.removesuffix('s')}: {made.output}")
                    if (scores := made.output / "summary.txt").exists():
                        lines += [f"  {line}" for line in scores.read_text("utf-8").splitlines()]
        atexit.register(_say, lines)

    def fail(self) -> None:
        lines = [line for clips in self.plan.datasets.values() for line in problems(clips)]
        for job in self.plan.jobs():
            lines += job.problems()
            if job.failure.exists():
                lines += job.failure.read_text("utf-8").splitlines()
        # At exit, so that these are the last lines, after Snakemake's own.
        atexit.register(_say, [f"error: {line}" for line in dict.fromkeys(lines)])

    def _planned(self, snakemake_jobs: Iterable[Any]) -> list[Job]:
        outputs = {str(output) for job in snakemake_jobs for output in job.output}
        return [job for job in self.plan.jobs() if str(job.output) in outputs]


def _say(lines: list[str]) -> None:
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)
