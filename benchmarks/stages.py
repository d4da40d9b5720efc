"""What every stage costs a clip, through the workflow and with its start-up, on a small and a large input."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.material import Material
from benchmarks.measuring import Table, timed
from benchmarks.projects import run_workflow, size_of, write_clips
from mer_cache import open_bundle, verify_bundle
from mer_prep.apex import registry as apex
from mer_prep.flow import registry as flow

FEATURES: dict[str, dict[str, Any]] = {
    "landmarks": {},
    "dlib": {"stage": "landmarks", "method": "dlib"},
    "faces": {},
    "lwm": {},
    "evm": {},
    "volume": {"stage": "volume"},
    "apex": {},
    **{method: {"stage": "apex", "method": method} for method in apex.METHODS},
    **{method: {"stage": "flow", "method": method} for method in flow.METHODS},
    "strain": {"stage": "strain", "from": "subpixel"},
    "actions": {"from": "subpixel"},
    "sequence": {"stage": "sequence"},
    "magnify": {"stage": "magnify"},
    "shape": {},
    "graph": {},
    "regions": {"stage": "regions"},
}


def run(material: Material) -> None:
    table = Table("Each feature of one subject, through the workflow")
    for clips, frames in ((2, 20), (10, 70)):
        size = f"{clips} clips of {frames} frames"
        with TemporaryDirectory() as name:
            write_clips(folder := Path(name), list(islice(material.films(2, frames), clips)), subjects=1)
            run_workflow(folder, material, FEATURES)
            results = folder / "results"
            for feature in FEATURES:
                [log] = (
                    log for log in results.glob("logs/*/s0/*.log") if f"\n{feature}, 1 of" in f"\n{log.read_text()}"
                )
                stage, digest = log.parts[-3], log.stem
                seconds, disk = _seconds(results, f"{stage}/s0/{digest}"), size_of(results / ".store" / stage / digest)
                table.add(feature, {f"{size}, s": seconds, f"{size}, MB": disk / 1e6})
            table.add("bundling all of them", {f"{size}, s": _seconds(results, "bundles/b")})
            bundle = results / "bundles/b"
            table.add("verifying that bundle", {f"{size}, s": timed(verify_bundle, bundle)[1] / 1000})
            table.add("reading that bundle", {f"{size}, s": timed(_read, bundle)[1] / 1000})
    table.show()


def _seconds(results: Path, job: str) -> float:
    return float((results / f"benchmarks/{job}.tsv").read_text().splitlines()[1].split()[0])


def _read(path: Path) -> None:
    bundle = open_bundle(path)
    for name in bundle.features:
        list(bundle[name])
