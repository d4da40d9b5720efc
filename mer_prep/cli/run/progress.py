"""How far a run has come. A job can take hours, so its clips, folds or frames are counted from its log."""

import re
import time
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from mer_cache._shared.plurals import counted
from mer_prep.pipeline import summary
from mer_prep.pipeline.jobs import Download, Job, Spot, Task

# The lines that mer_prep.stages.runner, mer_prep.spotting.progress and mer_train.progress write.
CLIP_STARTED = re.compile(r", \d+ of \d+: ")
STEP = re.compile(r"(?:(?:fold|epoch) |: )([\d,]+) of (\d[\d,]*\d|\d)(?: frames| folds)?(?:, about .* left)?")


class Row(NamedTuple):
    """One piece of work that is under way. `fraction` is None if it cannot be known."""

    name: str
    fraction: float | None
    text: str


class Progress:
    """Snakemake's threads report to it while another thread reads it. Jobs are known by Snakemake's numbers.

    `jobs` has the jobs of our plan that each of them does. `activity` is what goes on apart from them.
    """

    def __init__(self) -> None:
        self.jobs: dict[int, list[Job]] = {}
        self.failed: set[int] = set()
        self.activity = "planning"
        self._start = time.monotonic()
        self._finished: set[int] = set()
        self._running: dict[int, list[Path]] = {}

    def expect(self, jobs: dict[int, list[Job]]) -> list[Job]:
        """Returns those that were not known before."""
        new = [job for number, batch in jobs.items() if number not in self.jobs for job in batch]
        self.jobs, self.activity = self.jobs | jobs, ""
        return new

    def start(self, number: int, logs: list[str]) -> None:
        self.failed.discard(number)
        self._running[number] = [Path(log) for log in logs]

    def end(self, number: int, failed: bool) -> None:
        (self.failed if failed else self._finished).add(number)
        self._running.pop(number, None)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def clock(self) -> str:
        return str(timedelta(seconds=int(self.seconds)))

    def headline(self) -> str:
        real = {number for number, batch in self.jobs.items() if batch}
        parts = [f"{len(real & self._finished)} of {counted(len(real), 'job')} done"] * bool(real)
        parts += [f"{len(self.failed)} failed"] * bool(self.failed) + [self.activity] * bool(self.activity)
        return f"[{self.clock}] {', '.join(parts)}"

    def rows(self) -> list[Row]:
        running = self._running.copy()
        groups: dict[str, dict[int, list[Job]]] = {}
        for number, batch in self.jobs.items():
            for job in batch:
                groups.setdefault(summary.name(job), {}).setdefault(number, []).append(job)
        logs = {number: "".join(map(_read, files)) for number, files in running.items()}
        return [row for name, group in groups.items() if group.keys() & logs for row in self._rows(name, group, logs)]

    def _rows(self, name: str, group: dict[int, list[Job]], logs: dict[int, str]) -> list[Row]:
        [first, *_] = jobs = [job for batch in group.values() for job in batch]
        finished = [job for number in group.keys() & self._finished for job in group[number]]
        running = {number: logs[number] for number in group if number in logs}
        if isinstance(first, Task):
            done = _clips(finished) + sum(_clips_done(group[number], log) for number, log in running.items())
            return [_count(name, done, _clips(jobs), "clip")]
        if isinstance(first, Spot):
            each = [_step(f"  {summary.title(group[number])}", log) for number, log in running.items()]
            return [_count(name, len(finished), len(jobs), "recording"), *each]
        if isinstance(first, Download) and first.weights:
            return [Row(name, None, _downloaded(first.weights.path))]
        if first.rule == "synthesize":
            return [_count(name, len(finished), len(jobs), "subject")]
        return [_step(name, "".join(running.values()))]


def _read(log: Path) -> str:
    try:
        return log.read_text(errors="replace")
    except OSError:  # the job is still in a cluster's queue
        return ""


def _clips(jobs: list[Job]) -> int:
    return sum(len(job.clips) for job in jobs if isinstance(job, Task))


def _clips_done(tasks: list[Job], log: str) -> int:
    """A job may serve several datasets, and logs each clip as it starts on it."""
    clips = {clip for task in tasks if isinstance(task, Task) for clip in task.clips}
    started = [parts[1] for line in log.splitlines() if len(parts := CLIP_STARTED.split(line, 1)) == 2]
    return len(clips.intersection(started[:-1]))


def _count(name: str, done: int, total: int, unit: str) -> Row:
    return Row(name, done / total, f"{done} of {counted(total, unit)}")


def _step(name: str, log: str) -> Row:
    """The last count in a job's log."""
    if not (steps := list(STEP.finditer(log))):
        return Row(name, None, "in progress")
    done, total = (int(number.replace(",", "")) for number in steps[-1].groups())
    return Row(name, done / max(1, total), steps[-1][0].removeprefix(": "))


def _downloaded(path: Path) -> str:
    try:
        size = sum(file.stat().st_size for file in path.parent.glob(f".{path.name}.*.partial"))
    except OSError:  # the download has just ended
        size = 0
    return f"downloading, {size / 1e6:,.1f} MB" if size else "downloading"
