"""What a run tells its user: the work that is due, and then the results or the causes of its failure."""

import atexit
import re
import sys
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path

from mer_cache._shared.plurals import counted
from mer_prep.datasets.overview import overview, problems
from mer_prep.pipeline.jobs import Download, Job, Result, Spot, Task
from mer_prep.pipeline.notes import SEE_LOG, read_note
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.publishing import is_published, read_receipt

OUTDATED_SCORES = "The data, settings or code have changed since these scores were computed. Run the workflow again.\n"
NAMED = 3  # subjects in a job's title, and jobs before a cause that they share
MOST_LINES = 10  # of a dataset's overview, of the errors, and of the results that are out of date


def datasets(plan: Plan) -> list[str]:
    lines = []
    for dataset, clips in plan.datasets.items():
        lines += _first(overview(dataset, clips), "  and {} more lines, which `mer-prep check` shows")
        if bad := len(problems(clips)):
            lines.append(f"  warning: {counted(bad, 'clip')} cannot be used. `mer-prep check` shows why.")
    return lines


def work(due: list[Job]) -> list[str]:
    """The list of what is due, by the config's names. Snakemake names no feature, and one subject of each batch."""
    subjects = Counter(name(job) for job in due if isinstance(job, Task))
    recordings = Counter(name(job) for job in due if isinstance(job, Spot))
    lines = [f"{name(job)}: a download" for job in due if isinstance(job, Download) and job.weights]
    lines += [f"{feature}: {counted(count, 'subject')}" for feature, count in subjects.items()]
    lines += [f"{events}: {counted(count, 'recording')}" for events, count in recordings.items()]
    lines += ["the rest, which is planned when the events are known"] * bool(recordings)
    lines += [name(job) for job in due if isinstance(job, Result) and job.rule != "synthesize"]
    return ["To make:", *(f"  {line}" for line in lines)] if lines else []


def name(job: Job) -> str:
    """What a job contributes to. The jobs of one feature, for example, have the same name."""
    if isinstance(job, Task):
        return f"{job.name} of {job.dataset}"
    if isinstance(job, Spot):
        return f"events of {job.dataset}"
    if isinstance(job, Download):
        return job.weights.path.name if job.weights else f"the {job.environment} environment"
    assert isinstance(job, Result)
    return f"frames of {job.path.parts[1]}" if job.rule == "synthesize" else str(job.path)


def title(batch: list[Job]) -> str:
    """What one process does."""
    if isinstance(job := batch[0], Spot):
        return f"{job.dataset}/{job.name}"
    if isinstance(job, Task):
        return f"{name(job)} ({_some([task.output.stem for task in batch])})"
    return str(job.path) if isinstance(job, Result) else name(job)


def results(wanted: Iterable[Result]) -> list[str]:
    """Each result that is up to date, with the lines that its job has left to describe it."""
    lines = []
    for result in _published(wanted):
        lines += [_entry(result), *(f"  {line}" for line in read_receipt(result.path).lines or ())]
    return lines


def state_after_failure(wanted: Iterable[Result]) -> list[str]:
    """No result is described, because that would push the errors off the screen."""
    good = _published(wanted := dict.fromkeys(wanted))
    old = [result.path for result in wanted if result not in good and result.path.exists()]
    return [
        *_first([f"out of date: {path} is from an earlier run" for path in old], "out of date: {} more results"),
        *_first([f"up to date: {result.path}" for result in good], "up to date: {} more results"),
    ]


def causes(plan: Plan, started: Container[Path]) -> list[str]:
    """The problems of the clips, and the notes of the jobs that this run has `started`."""
    lines = [line for clips in plan.datasets.values() for line in problems(clips)]
    return lines + [line for job in plan.jobs.values() if job.output in started for line in read_note(job.output)]


def errors(causes: Iterable[str]) -> list[str]:
    """Each cause once. Of too many, it gives examples of each kind, so that one common kind cannot hide the others."""
    lines = distinct(causes)
    if len(lines) <= MOST_LINES:
        return [f"error: {line}" for line in lines]
    kinds: dict[str, list[str]] = {}
    for line in lines:
        without_names = re.sub(r'"[^"]*"|\S*[\d/.]\S+|\d', "", line.partition(": ")[2] or line)
        kinds.setdefault(without_names, []).append(line)
    shown = []
    for first, *others in list(kinds.values())[:MOST_LINES]:
        places = _some([line.partition(": ")[0] for line in others])
        shown += [f"error: {first}", *[f"  and {len(others):,} more of this kind: {places}"] * bool(others)]
    return [*shown, f"There are {len(lines):,} errors in all. The log lists each of them."]


def distinct(causes: Iterable[str]) -> list[str]:
    """A clip's problem is passed from job to job, and a fault such as a full disk hits many jobs alike."""
    alike: dict[str, list[str]] = {}
    for line in dict.fromkeys(causes):
        alike.setdefault(line.partition(": ")[2].partition(SEE_LOG)[0] or line, []).append(line)
    return [
        _some([line.partition(": ")[0] for line in lines]) + "".join(lines[0].partition(": ")[1:])
        for lines in alike.values()
    ]


def say(lines: list[str]) -> None:
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)


def say_last(lines: list[str]) -> None:
    """At exit, after Snakemake's own last lines."""
    atexit.register(say, lines)


def _published(wanted: Iterable[Result]) -> list[Result]:
    return [result for result in dict.fromkeys(wanted) if is_published(result.path, result.digest)]


def _entry(result: Result) -> str:
    return f"{'report' if result.rule.endswith('report') else result.rule.replace('_', ' ')}: {result.path}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)


def _first(lines: list[str], rest: str) -> list[str]:
    """`rest` has a place for the number of lines that are left out, which is never 1."""
    return lines if len(lines) <= MOST_LINES + 1 else [*lines[:MOST_LINES], rest.format(len(lines) - MOST_LINES)]
