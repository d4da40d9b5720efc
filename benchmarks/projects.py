"""Datasets on disk, and what a command that works on them costs."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.material import Material
from mer_prep.datasets.synthetic.film import Film

# A process starts with its parent's peak memory as its own, so a small one stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print("", *resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
"""


def write_clips(folder: Path, films: Sequence[Film], subjects: int, landmarks: bool = False) -> None:
    """A manifest dataset in `folder`/clips. Its subjects all have the same films, as hard links."""
    root, rows = folder / "clips", ["subject,clip,path,onset,apex,offset,label,fps,landmarks"]
    for clip, film in enumerate(films):
        (first := root / f"s0/{clip}").mkdir(parents=True)
        take, points = film.take, f"{clip}.npy" if landmarks else ""
        np.save(root / f"{clip}.npy", film.landmarks)
        for number in take.numbers:
            (first / f"{number}.jpg").write_bytes(film.encode(number))
        for subject in range(subjects):
            path = f"s{subject}/{clip}"
            rows.append(f"s{subject},{clip},{path},{take.onset},{take.apex},{take.offset},{take.label},200,{points}")
            if subject:
                (root / path).mkdir(parents=True)
                for file in first.iterdir():
                    (root / path / file.name).hardlink_to(file)
    (root / "clips.csv").write_text("\n".join(rows))


def run_workflow(
    folder: Path, material: Material, features: dict[str, Any], bundled: Sequence[str] = (), report: bool = False
) -> dict[str, float]:
    """Bundle `features`, or those of them that are `bundled`, for the dataset in `folder`. Landmarks are mesh's."""
    weights = folder / "weights"
    if not weights.exists():
        weights.mkdir()
        for file in (*material.mesh_files, material.dlib_file):
            (weights / file.name).symlink_to(file)
    config = {
        "datasets": {"d": {"reader": "manifest", "root": "clips", "sheet": "clips/clips.csv"}},
        "features": features,
        "bundles": {"b": {"datasets": ["d"], "features": list(bundled or features)}},
        "weights": "weights",
    }
    (folder / "my.yaml").write_text(yaml.safe_dump(config))
    start = "from mer_prep.cli import main; main()"
    return cost(
        folder, "-c", start, "run", "all" if report else "results/bundles/b", "--cores=1", "--configfile=my.yaml"
    )


def cost(folder: Path, *arguments: str) -> dict[str, float]:
    """Run Python with `arguments`. The figures cover every process that it starts."""
    start = time.monotonic()
    result = subprocess.run([sys.executable, "-c", METER, sys.executable, *arguments], cwd=folder, capture_output=True)
    if result.returncode:
        sys.exit(result.stderr.decode()[-2000:])
    user, system, kilobytes = map(float, result.stdout.split()[-3:])
    return {"CPU s": user + system, "wall s": time.monotonic() - start, "largest process, MB": kilobytes / 1024}


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
