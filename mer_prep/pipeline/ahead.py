"""Work ahead: a process that has loaded a stage goes on to other subjects, whose own jobs then only move a file.

Loading a network takes longer than running it on a subject. Snakemake's groups do not help, since they start a
process for each job too. Each due job has a ticket, which is taken once, under that job's lock.
"""

import json
import os
import shutil
import sys
import time
import traceback
from collections.abc import Iterable
from pathlib import Path

from mer_prep.pipeline.job import Job
from mer_prep.pipeline.paths import STATE

AHEAD = STATE / "ahead"
# No job is begun after this long, since what follows the first one is waiting: several times the cost of starting.
LIGHT_SECONDS, HEAVY_SECONDS = 1, 60


def withdraw() -> None:
    shutil.rmtree(AHEAD, ignore_errors=True)


def offer(jobs: Iterable[Job]) -> None:
    """Let any job of the same kind do each of these."""
    for job in jobs:
        if job.kind:
            _path(job, ".due").parent.mkdir(parents=True, exist_ok=True)
            _path(job, ".due").write_bytes(bytes(job.order))


def run_with_siblings(job: Job) -> None:
    deadline = time.monotonic() + (LIGHT_SECONDS if job.environment == "light" else HEAVY_SECONDS)
    if not job.kind:
        job.run()
    elif job.run(adopt=_adopt):
        for ticket in sorted((AHEAD / job.kind).glob("*.due")):
            if time.monotonic() > deadline:
                break
            try:
                _work(ticket)
            except Exception:  # its own job will meet the same fault, and report it under the right name
                traceback.print_exc()


def _work(ticket: Path) -> None:
    try:
        job = Job.from_order(Path(os.fsdecode(ticket.read_bytes())))
    except FileNotFoundError:  # taken meanwhile
        return
    with job.locked(wait=False) as held:
        # The order is another one if this process has outlived its run.
        if not (held and ticket == _path(job, ".due") and ticket.exists()):
            return
        if all(needed.is_current() and not needed.problems() for needed in job.inputs):
            ticket.unlink()
            print(f"Working ahead on {job.output}", file=sys.stderr)
            stamps = _stamps(job)
            if not job.call(output=str(_path(job, ".h5"))):
                _path(job, ".done").write_text(stamps)


def _adopt(job: Job) -> bool:
    """Take the job's ticket, and its result if another process has made it from the inputs as they are now."""
    _path(job, ".due").unlink(missing_ok=True)
    done = _path(job, ".done")
    if not done.exists() or done.read_text() != _stamps(job):
        return False
    done.unlink()
    shutil.move(_path(job, ".h5"), job.output)
    job.output.touch()  # Snakemake refuses an output that is older than an input
    print("Another subject's job has computed this.")
    return True


def _stamps(job: Job) -> str:
    """An input that is forced to run again keeps its digest."""
    return json.dumps([needed.output.stat().st_mtime_ns for needed in job.inputs])


def _path(job: Job, suffix: str) -> Path:
    return AHEAD / job.kind / f"{job.digest}{suffix}"
