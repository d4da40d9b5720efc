"""The whole workflow beside the conventional recipe, with 10 clips a subject and every start-up counted."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import recipe
from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import cost, run_workflow, write_clips

CLIPS = 10


def run(material: Material) -> None:
    films = list(islice(material.films(clips=2, frames=70), CLIPS))
    for subjects, stage, options in ((1, "flow", []), (8, "flow", []), (2, "sequence", ["--sequence"])):
        table = Table(f"Raw frames to a {stage} bundle: {CLIPS * subjects} clips of about 70 frames at 640×480")
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), films, subjects)
            table.add("recipe", cost(folder, recipe.__file__, "clips", "recipe", *options))
            table.add("ours", run_workflow(folder, material, {stage: {"stage": stage}}))
            table.add("its report", run_workflow(folder, material, {stage: {"stage": stage}}, report=True))
        table.show()
        table.ratio("ours", "recipe", "CPU s")
