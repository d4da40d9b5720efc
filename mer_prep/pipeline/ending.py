"""The last lines of a run: what was made and where, or everything that went wrong."""

import atexit
import sys
from collections.abc import Iterable
from pathlib import Path

from mer_prep.pipeline.datasets import problems
from mer_prep.pipeline.job import Job
from mer_prep.pipeline.plan import Plan

NAMED = 5  # clips for each kind of finding


def made(plan: Plan, targets: Iterable[Job]) -> list[str]:
    """The bundles, experiments and reports among `targets`, and the experiments' bundles."""
    jobs = {job.output: job for target in targets for job in (*target.inputs, target)}
    lines = []
    for output, job in jobs.items():
        if output.parent.name == "bundles" and output.name in plan.config.bundles and job.is_current():
            bundle = plan.config.bundles[output.name]
            clips = sum(clip.usable for dataset in bundle.datasets for clip in plan.clips(dataset))
            size = sum(file.stat().st_size for file in output.iterdir()) / 1e6
            lines += [f"bundle: {output}", f"  {', '.join(bundle.features)} of {clips} clips, {size:,.1f} MB"]
            lines += _findings(output)
        elif (scores := output / "summary.txt").exists() and job.is_current():
            lines += [f"experiment: {output}", *(f"  {line}" for line in scores.read_text("utf-8").splitlines())]
        elif output.suffix == ".html" and job.is_current():
            lines.append(f"report: {output}")
    return lines


def _findings(bundle: Path) -> list[str]:
    """For each kind of finding, the clips that have it."""
    import pyarrow.parquet as pq  # not above, since it would slow every start

    with pq.ParquetFile(bundle / "clips.parquet") as file:
        rows = file.read(["clip_id", "findings"]).to_pylist()
    clips: dict[str, list[str]] = {}
    for row in rows:
        for kind in row["findings"].split("; ") if row["findings"] else ():
            clips.setdefault(kind, []).append(row["clip_id"])
    return [
        f"  {kind} in {len(ids)} of them: {', '.join(ids[:NAMED])}{', and more in clips.parquet' * (len(ids) > NAMED)}"
        for kind, ids in sorted(clips.items())
    ]


def faults(plan: Plan) -> list[str]:
    lines = [line for clips in plan.datasets.values() for line in problems(clips)]
    for job in plan.jobs():
        lines += job.problems()
        if job.failure.exists():
            lines += job.failure.read_text("utf-8").splitlines()
    return lines


def as_errors(lines: Iterable[str]) -> list[str]:
    """A clip's problem is handed from job to job, and told once."""
    return [f"error: {line}" for line in dict.fromkeys(lines)]


def say(lines: list[str]) -> None:
    if lines:
        print("", *lines, sep="\n", file=sys.stderr)


def say_last(lines: list[str]) -> None:
    """At exit, after Snakemake's own last lines."""
    atexit.register(say, lines)
