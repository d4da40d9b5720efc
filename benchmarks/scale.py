"""Time and memory as the clips grow in number and in length."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.material import Material, placed
from benchmarks.measuring import Table
from benchmarks.projects import run_workflow, write_clips
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.script import Take


def run(material: Material) -> None:
    table = Table("Raw frames to a flow bundle, as the dataset grows")
    films = list(islice(material.films(clips=2, frames=10), 10))
    for subjects in (25, 250):
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), films, subjects)
            for row in (f"{10 * subjects} clips of 10 frames", f"{10 * subjects} clips, nothing to do"):
                table.add(row, run_workflow(folder, material, {"flow": {}}))
    face = placed(material.faces[0], (720, 1280), 0.13, 0.4)
    for frames in (73, 730):
        take = Take(1, 1, "surprise", (1, 2), 0, frames // 3, frames - 1, peak=2, blinks=True, seed=material.seed)
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), [Film(*face, take)], subjects=1)
            features = {"apex": {"method": "motion"}, "flow": {}, "volume": {"stage": "volume"}}
            table.add(
                f"{frames} frames at 1280×720, with motion, lwm and evm", run_workflow(folder, material, features)
            )
    table.show()
