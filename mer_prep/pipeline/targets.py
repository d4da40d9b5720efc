"""The targets of a run, the jobs that they need, and the division of those jobs among processes."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError
from mer_prep.config.schema import Synthetic
from mer_prep.pipeline import results
from mer_prep.pipeline.jobs import Download, Job, Result, Task
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.reports import bundle_report, experiment_report

QUICK_CLIPS = 25  # the fewest clips of a quick stage that justify starting another process


def target_bundles(plan: Plan) -> list[str]:
    """The bundles among the targets, and the bundles of the experiments among them."""
    config = plan.config
    names = [name for name in config.targets if name in config.bundles]
    names += [config.experiments[name].bundle for name in config.experiments_among(config.targets)]
    return list(dict.fromkeys(names))


def spotted_targets(plan: Plan) -> list[str]:
    """The datasets of long recordings among the targets, and in their bundles."""
    config = plan.config
    names = [*config.targets, *(name for bundle in target_bundles(plan) for name in config.bundles[bundle].datasets)]
    return [name for name in dict.fromkeys(names) if name in config.spotted]


def default_targets(plan: Plan, trainer: Any) -> list[Result]:
    if not plan.config.targets:
        raise InputError("targets: there is nothing to make. Add a bundle with your dataset and its features.")
    bundles, experiments = target_bundles(plan), plan.config.experiments_among(plan.config.targets)
    return [
        *(results.events(plan, name) for name in spotted_targets(plan)),
        *(results.bundle(plan, name) for name in bundles),
        *(results.experiment(plan, name, trainer) for name in experiments),
        *(bundle_report(plan, name) for name in bundles),
        *(experiment_report(plan, name, trainer) for name in experiments),
        *(results.grid_table(plan, name, trainer) for name in plan.config.grids if name in plan.config.targets),
    ]


def named_result(plan: Plan, word: str, trainer: Any) -> Result | None:
    """The result that an argument of the command line names by its path, relative or absolute."""
    config = plan.config
    match Path(os.path.relpath(word or ".")).parts:
        case ("results", "bundles", name) if name in config.bundles:
            return results.bundle(plan, name)
        case ("results", "experiments", name) if name in config.experiments:
            return results.experiment(plan, name, trainer)
        case ("results", "reports", "bundles", page) if page.removesuffix(".html") in config.bundles:
            return bundle_report(plan, page.removesuffix(".html"))
        case ("results", "reports", "experiments", page) if page.removesuffix(".html") in config.experiments:
            return experiment_report(plan, page.removesuffix(".html"), trainer)
        case ("results", dataset, "spotted") if dataset in config.spotted:
            return results.events(plan, dataset)
        case ("results", "reports", "grids", page) if page.removesuffix(".md") in config.grids:
            return results.grid_table(plan, page.removesuffix(".md"), trainer)
        case ("results", dataset, "raw", subject) if isinstance(config.datasets.get(dataset), Synthetic):
            return plan.synthesis(dataset, subject) if subject in plan.subjects(dataset) else None
        case ("results", dataset, feature, file) if dataset in config.datasets and feature in config.features:
            return results.working_file(plan, dataset, feature, file.removesuffix(".h5"))
    return None


def downloads(plan: Plan) -> list[Download]:
    """All that the targets would download, and a job in each of their environments."""
    visits = [plan.download(None, name) for name in sorted({job.environment for job in plan.jobs.values()})]
    return [job for job in plan.jobs.values() if isinstance(job, Download) and job.weights] + visits


def due_jobs(targets: Iterable[Job]) -> list[Job]:
    """The jobs that are not done and that the targets wait for, each after its inputs."""
    due: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in due and not job.is_done:
            for needed in (needed for jobs in job.inputs.values() for needed in jobs):
                visit(needed)
            due[job] = None

    for target in targets:
        visit(target)
    return list(due)


def batches(due: list[Job], processes: Callable[[list[Task]], int]) -> dict[Job, list[Job]]:
    """Map each task to its batch. Starting a process and loading a model can take longer than one subject's work."""
    steps: dict[str, list[Task]] = {}
    for task in (job for job in due if isinstance(job, Task)):
        steps.setdefault(task.step, []).append(task)
    shared: dict[Job, list[Job]] = {}
    for tasks in steps.values():
        clips, start = sum(len(task.clips) for task in tasks), 0
        count = max(1, min(processes(tasks), clips // QUICK_CLIPS if tasks[0].quick else clips))
        parts: dict[int, list[Job]] = {}
        for task in sorted(tasks, key=lambda task: (task.dataset, task.output.name)):
            shared[task] = parts.setdefault(int((start + len(task.clips) / 2) * count / clips), [])
            shared[task].append(task)
            start += len(task.clips)
    return shared
