"""The functions that a Snakemake rule is made of."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

from mer_prep.pipeline.environments import environment_file
from mer_prep.pipeline.jobs import Job, Task
from mer_prep.pipeline.notes import read_spec, write_spec
from mer_prep.pipeline.paths import job_script
from mer_prep.pipeline.snakemake_adapter import Pipeline


class Wiring:
    """The directives of one rule, which finds its job in the plan by the rule's `output`."""

    def __init__(self, pipeline: Pipeline, output: str) -> None:
        self._pipeline, self._workflow, self.output = pipeline, pipeline.workflow, output

    def inputs(self, wildcards: Any) -> dict[str, list[str]]:
        """A cluster's node is given none, or it would look for their jobs. It waits for the files in any case."""
        return self._pipeline.inputs(self._job(wildcards)) if self._plans else {}

    def environment(self, wildcards: Any) -> str:
        build = self._workflow.config.get("torch_build") if self._pipeline.conda else None
        return str(environment_file(self._directives(wildcards)["environment"], build))

    def threads(self, wildcards: Any) -> int:
        return self._directives(wildcards)["threads"]

    @property
    def resources(self) -> dict[str, Callable[..., int]]:
        return {
            "gpu": lambda wildcards: self._directives(wildcards)["gpu"],
            "mem_mb": lambda wildcards, attempt: attempt * self._directives(wildcards)["mem_mb"],
            "runtime": lambda wildcards, attempt: attempt * self._directives(wildcards)["runtime"],
        }

    def command(self, wildcards: Any, output: Any) -> str:
        """Snakemake's scheduler calls this just before the job runs, even with --no-hooks, so it writes the job's spec.

        The parameter `output` stops Snakemake from tracking the command. Another install must not cause a rerun.
        """
        # There is no scheduler until Snakemake has locked the job's files. Before that, they may be another run's.
        if self._plans and self._workflow.scheduler and not self._workflow.dryrun:
            job = self._job(wildcards)
            self._pipeline.started.add(job.output)
            write_spec(job.output, self._pipeline.spec(job), lambda v: v.spec() if isinstance(v, Task) else str(v))
        # A cluster's scheduler hands out its GPUs itself.
        local = self._plans and self._workflow.local_exec
        gpus = self._pipeline.gpus if local and self._directives(wildcards)["gpu"] else []
        # -I keeps the user's own site-packages out of a conda environment.
        return shlex.join(["python" if self._pipeline.conda else sys.executable, "-I", str(job_script()), *gpus])

    @property
    def _plans(self) -> bool:
        return self._workflow.is_main_process

    def _job(self, wildcards: Any) -> Job:
        return self._pipeline.plan.jobs[self.output.format(**wildcards)]

    def _directives(self, wildcards: Any) -> dict[str, Any]:
        if self._plans:
            return self._pipeline.directives(self._job(wildcards))
        return read_spec(self.output.format(**wildcards))
