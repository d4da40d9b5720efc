"""The whole workflow beside the usual script, with 10 clips a subject and every start-up counted."""

import shutil
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import usual_script
from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import cost, run_workflow, size_of, write_clips

CLIPS = 10


def run(material: Material) -> None:
    films = list(islice(material.films(clips=2, frames=70), CLIPS))
    for subjects, stage, options in (
        (1, "flow", []),
        (4, "flow", []),
        (16, "flow", []),
        (2, "sequence", ["--sequence"]),
    ):
        table = Table(f"Raw frames to a {stage} bundle: {CLIPS * subjects} clips of about 70 frames at 640×480")
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), films, subjects)
            table.add("the usual script", cost(folder, usual_script.__file__, "clips", "usual", *options))
            for row, report in (("ours", False), ("ours, with its report", True)):
                for made in ("results", ".snakemake"):
                    shutil.rmtree(folder / made, ignore_errors=True)
                figures = run_workflow(folder, material, {stage: {"stage": stage}}, report=report)
                table.add(
                    row,
                    figures | {"results / bundle": size_of(folder / "results") / size_of(folder / "results/bundles")},
                )
        table.show()
