"""The end of a run: Snakemake's hooks `succeed` and `fail`, and the last lines, which `mer-prep run` prints too."""

import logging
import sys
from collections.abc import Iterable

from mer_prep.pipeline import summary
from mer_prep.pipeline.notes import SKIPPED_RULE, discard
from mer_prep.pipeline.publishing import is_published
from mer_prep.pipeline.snakemake_adapter import Pipeline


def succeed(pipeline: Pipeline) -> None:
    for output in pipeline.started:
        discard(output)
    outputs = {str(output) for job in pipeline.workflow.dag.jobs for output in job.output}
    for result in pipeline.wanted:
        if str(result.output) in outputs and not is_published(result.path, result.digest):
            sys.exit(f"error: {result.path} is still out of date. {SKIPPED_RULE}")
    summary.say_last(success_lines(pipeline))


def fail(pipeline: Pipeline) -> None:
    if pipeline.interrupted:
        return
    causes = _causes(pipeline)
    if len(lines := summary.distinct(causes)) > summary.MOST_LINES:
        # The last lines give only examples, so all of them go into Snakemake's log.
        logging.getLogger("snakemake.logging").info("\n".join(f"error: {line}" for line in lines))
    try:
        if pipeline.wanted:  # `fetch` wants no result
            environments = pipeline.workflow.dag.conda_envs.values() if pipeline.conda else ()
            pipeline.failure_report.write(pipeline.plan, causes, environments)
    finally:
        summary.say_last(failure_lines(pipeline))


def success_lines(pipeline: Pipeline) -> list[str]:
    if "fetch" in pipeline.workflow.dag_settings.targets:
        return [f"A run of this config needs no network now. The weights are in {pipeline.plan.config.weights}."]
    return summary.results(pipeline.wanted)


def failure_lines(pipeline: Pipeline, faults: Iterable[str] = ()) -> list[str]:
    """`faults` are causes that only Snakemake knows."""
    errors = summary.errors([*faults, *_causes(pipeline)])
    return [*errors, *pipeline.failure_report.lines, *summary.state_after_failure(pipeline.wanted)]


def _causes(pipeline: Pipeline) -> list[str]:
    return [*pipeline.faults, *summary.causes(pipeline.plan, pipeline.started)]
