"""What a run tells its user: the work that is due, then what was made and where, or everything that went wrong."""

import atexit
import sys
from collections import Counter
from collections.abc import Iterable

from mer_prep.datasets.overview import overview, problems
from mer_prep.pipeline.jobs import Job, Result, Spot, Task
from mer_prep.pipeline.paths import note_file
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.publishing import is_published, read_receipt

OUTDATED_SCORES = "The data, settings or code have changed since these scores were made. Run the workflow again.\n"
NAMED = 3  # subjects in a job's title


def datasets(plan: Plan) -> list[str]:
    lines = []
    for name, clips in plan.datasets.items():
        lines += [*overview(name, clips), *(f"  problem {line}" for line in problems(clips))]
    return lines


def work(due: list[Job]) -> list[str]:
    """Snakemake names only the last subject of a batch, and no feature."""
    subjects = Counter(f"{job.name} of {job.dataset}" for job in due if isinstance(job, Task))
    lines = [f"  {name}: {count} subject{'s' * (count > 1)}" for name, count in subjects.items()]
    spots = Counter(job.dataset for job in due if isinstance(job, Spot))
    lines += [f"  events of {name}: {count} recording{'s' * (count > 1)}" for name, count in spots.items()]
    lines += ["  and then all else, which is planned once the events are known"] * bool(spots)
    lines += [f"  {job.path}" for job in due if isinstance(job, Result) and job.rule != "synthesize"]
    return ["To make:", *lines, ""] if lines else []


def title(batch: list[Job]) -> str:
    if isinstance(job := batch[0], Spot):
        return f"{job.dataset}/{job.name}"
    if not isinstance(job, Task):
        return str(job.path if isinstance(job, Result) else job.output.stem)
    subjects = ", ".join(task.output.stem for task in batch[:NAMED]) + " and more" * (len(batch) > NAMED)
    return f"{job.name} of {job.dataset} ({subjects})"


def results(wanted: Iterable[Result]) -> list[str]:
    lines = []
    for result in dict.fromkeys(wanted):
        if is_published(result.path, result.digest):
            kind = "report" if result.rule.endswith("report") else result.rule.replace("_", " ")
            lines += [f"{kind}: {result.path}", *(f"  {line}" for line in read_receipt(result.path).lines or ())]
        elif result.path.exists():
            lines.append(f"out of date: {result.path} is still that of an earlier run")
    return lines


def errors(plan: Plan) -> list[str]:
    """A clip's problem is handed from job to job, and told once."""
    lines = [line for clips in plan.datasets.values() for line in problems(clips)]
    for note in (note_file(output, ".failed") for output in plan.jobs):
        lines += note.read_text("utf-8").splitlines() if note.exists() else []
    return [f"error: {line}" for line in dict.fromkeys(lines)]


def say(lines: list[str]) -> None:
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)


def say_last(lines: list[str]) -> None:
    """At exit, after Snakemake's own last lines."""
    atexit.register(say, lines)
