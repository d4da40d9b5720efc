"""The jobs of the `fetch` target, which leave nothing for a later run to download."""

from uuid import uuid4

from mer_prep.pipeline.job import Job
from mer_prep.pipeline.plan import Plan, once, weights_note


@once
def fetch_jobs(plan: Plan) -> list[Job]:
    """One for each file of weights, and one in each environment, which Snakemake builds for it."""
    jobs = {job.output: job for planned in plan.jobs() for job in planned.weights}
    downloads: dict[str, set[str]] = {job.environment: set() for job in plan.jobs()}
    for name, trainer in plan.trainers.items():
        if name in plan.config.targets:
            downloads[trainer.environment].update(trainer.downloads)
    return [*jobs.values(), *(_visit(plan, name, tuple(sorted(found))) for name, found in downloads.items())]


@once
def _visit(plan: Plan, environment: str, downloads: tuple[str, ...]) -> Job:
    output = weights_note(f"environment-{environment}")
    arguments = {"functions": downloads, "folder": plan.config.weights, "output": output}
    # It is never current, since nothing tells whether the environment is still there.
    return Job(
        output, uuid4().hex, "mer_cache._shared.weights:download_for_training", arguments, environment=environment
    )
