import atexit
import csv
import json
import os
import re
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile

import cv2
import numpy as np
import yaml
from scipy import ndimage

from benchmarks.chain import run_stage

REPO = Path(__file__).resolve().parents[1]
SHARED = REPO.parent / "shared" / "data"
PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
DLIB_FILE = Path(find_spec("face_recognition_models").origin).parent / "models/shape_predictor_68_face_landmarks.dat"


def own_config(**changes):
    """The configuration of the `project` fixture."""
    return {
        "datasets": {"mine": {"reader": "manifest", "root": "videos", "sheet": "videos/clips.csv"}},
        "features": {"landmarks": {"method": "dlib"}},
        "bundles": {"mine": {"datasets": ["mine"], "features": ["flow"]}},
        "weights": "weights",
    } | changes


def snakemake(folder, config, *arguments, code=REPO, succeeds=True, env=None):
    """Run the workflow in `folder`, and return what it printed. `config` is a dict, or the file's text.

    Snakemake starts as a fork of `snakemake_server.py`. With `env`, it starts in a new interpreter instead, because
    Python reads some variables only when it starts.
    """
    (folder / "my.yaml").write_text(config if isinstance(config, str) else yaml.safe_dump(config))
    arguments = ["-s", str(code / "Snakefile"), *map(str, arguments), "--configfile", "my.yaml"]
    if env:
        return run([sys.executable, "-m", "snakemake", *arguments], folder, succeeds, env)
    with NamedTemporaryFile("r") as output:
        request = {"arguments": arguments, "folder": str(folder.absolute()), "env": dict(os.environ)}
        print(json.dumps(request | {"output": output.name}), file=_server().stdin, flush=True)
        status, printed = int(_server().stdout.readline()), output.read()
    assert (status == 0) == succeeds, printed
    return printed


@cache
def _server():
    command = [sys.executable, "-P", "-u", Path(__file__).with_name("snakemake_server.py")]
    server = subprocess.Popen(command, cwd=REPO, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)
    return server


def run(command, folder, succeeds=True, env=None):
    result = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | (env or {})
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def code_blocks(languages, *pages):
    """The language and the code of each block of Markdown files, out of any list's indent."""
    text = "".join(page.read_text("utf-8") for page in pages)
    found = re.findall(rf"^( *)```({languages})\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [(language, re.sub(f"^{indent}", "", code, flags=re.MULTILINE)) for indent, language, code in found]


def edit_sheet(path, change):
    """Call `change` on the list of a CSV file's rows, and save them."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    change(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def decode(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def write_video(path, frames, fps=25):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()


def length(field):
    return np.linalg.norm(field, axis=-1)


def sample_at(image, points):
    """An H×W or H×W×C image at N×2 points, by a library that the product does not use for it."""
    if image.ndim == 3:
        return np.stack([sample_at(plane, points) for plane in np.moveaxis(image, 2, 0)], axis=-1)
    return ndimage.map_coordinates(image.astype(float), points.T[::-1], order=1)


def computed(stage, parent, given=None, weights=(), **settings):
    """The record that a stage makes of its parent's. Unless it says otherwise, that is a still head in full view."""
    usual = {"to_source": np.eye(3)[:2], "visibility": np.full((16, 16), 255, np.uint8)}
    if np.ndim(parent.get("data")) == 4:
        count = len(parent["data"])
        usual |= {"visibility": np.full((count, 16, 16), 255, np.uint8), "head_pose": np.zeros((count, 6))}
        usual |= {"cover": np.zeros(count)}
    return run_stage(stage, usual | dict(parent), given, weights, **settings)
