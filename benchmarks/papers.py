"""The time and disk that each paper's features take: one subject, scaled to a dataset of CASME II's size."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import run_workflow, size_of, write_clips
from benchmarks.untrained import untrained
from mer_prep.config.load import load_config

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CLIPS, CASME2_CLIPS = 10, 255


def run(material: Material) -> None:
    table, scale = Table(f"Each paper's features for {CASME2_CLIPS} clips of 70 frames"), CASME2_CLIPS / CLIPS
    films = list(islice(material.films(clips=2, frames=70), CLIPS))
    for paper in ("strcn", "supcon", "graph-tcn", "stanet"):
        features, bundled = _features(paper)
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), films, subjects=1)
            for feature in features.values():
                if feature.get("method") == "flownet2":
                    feature["weights"] = str(untrained("flownet2", folder))
            features["landmarks"] = {"method": "mesh"}  # FAN would need its trained weights
            seconds = run_workflow(folder, material, features, bundled=bundled)["CPU s"]
            bundle = size_of(folder / "results/bundles")
            working = size_of(folder / "results") - bundle
        figures = {"CPU minutes": seconds / 60, "working files, GB": working / 1e9, "bundle, GB": bundle / 1e9}
        table.add(paper, {column: scale * figure for column, figure in figures.items()})
    table.show()


def _features(paper: str) -> tuple[dict[str, Any], list[str]]:
    """An example's features with those of its grids, and the ones that it bundles for CASME II."""
    example = yaml.safe_load((EXAMPLES / f"{paper}.yaml").read_text())
    config = load_config(example | {"datasets": {name: {"reader": "synthetic"} for name in example["datasets"]}})
    bundled = [name for bundle in config.bundles.values() if bundle.datasets == ["casme2"] for name in bundle.features]
    return {name: stage.model_dump(mode="json", by_alias=True) for name, stage in config.features.items()}, bundled
