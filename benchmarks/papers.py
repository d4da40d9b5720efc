"""The time and disk that each paper's features take: one subject, scaled to a dataset of CASME II's size."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import run_workflow, size_of, write_clips
from benchmarks.untrained import untrained

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CLIPS, CASME2_CLIPS = 10, 255


def run(material: Material) -> None:
    table, scale = Table(f"Each paper's features for {CASME2_CLIPS} clips of 70 frames"), CASME2_CLIPS / CLIPS
    films = list(islice(material.films(clips=2, frames=70), CLIPS))
    for paper in ("strcn", "supcon", "graph-tcn", "stanet"):
        example = yaml.safe_load((EXAMPLES / f"{paper}.yaml").read_text())
        bundled = next(bundle["features"] for bundle in example["bundles"].values() if bundle["datasets"] == ["casme2"])
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), films, subjects=1)
            for feature in example["features"].values():
                if feature.get("method") == "flownet2":
                    feature["weights"] = str(untrained("flownet2", folder))
            example["features"]["landmarks"] = {"method": "mesh"}  # FAN would need its trained weights
            seconds = run_workflow(folder, material, example["features"], bundled=bundled)["CPU s"]
            bundle = size_of(folder / "results/bundles")
            working = size_of(folder / "results") - bundle
        figures = {"CPU minutes": seconds / 60, "working files, GB": working / 1e9, "bundle, GB": bundle / 1e9}
        table.add(paper, {column: scale * figure for column, figure in figures.items()})
    table.show()
