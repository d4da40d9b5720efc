"""What a bundle's report costs, once the bundle is there."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import run_workflow, write_clips

REPORT = "results/reports/bundles/b.html"


def run(material: Material) -> None:
    table = Table("A flow bundle's report, with Snakemake's own time")
    for subjects, frames in ((10, 70), (100, 10)):
        with TemporaryDirectory() as name:
            folder, size = Path(name), f"{10 * subjects} clips of {frames} frames"
            write_clips(folder, list(islice(material.films(clips=2, frames=frames), 10)), subjects, landmarks=True)
            run_workflow(folder, material, {"flow": {}})
            for row in ("the whole report", "nothing to do", "the page alone"):
                if row == "the page alone":
                    (folder / REPORT).unlink()
                figures = run_workflow(folder, material, {"flow": {}}, report=True)
                table.add(f"{size}: {row}", figures | {"page, MB": (folder / REPORT).stat().st_size / 1e6})
    table.show()
