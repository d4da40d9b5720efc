"""Each network on the GPU beside the CPU."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.material import Material, placed
from benchmarks.measuring import Table
from benchmarks.untrained import untrained, untrained_fan
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.face.detectors import fan
from mer_prep.flow.estimator import Pair, load_estimator
from mer_prep.magnify.magnifier import Magnifier


def run(material: Material) -> None:
    table = Table(f"Milliseconds for a 256×256 pair, or for FAN a frame, on an {torch.cuda.get_device_name()}")
    face = subject_face(1, material.seed)
    first = placed(face, (256, 256), 0.4, 0.28)[0]
    pair = Pair(first, np.roll(first, 1, axis=1))

    def compare(name: str, load: Callable[[str], Callable[..., Any]], *arguments: Any) -> None:
        results = []
        for device, column in (("cpu", "one CPU core"), ("cuda", "GPU")):
            function = load(device)
            results.append(np.array(list(function(*arguments)), float))
            table.add(name, {column: _milliseconds(function, *arguments, repeats=1 if device == "cpu" else 5)})
        table.add(name, {"largest difference": np.abs(results[0] - results[1]).max()})

    with TemporaryDirectory() as folder:
        for method in ("raft_small", "raft", "flownet2"):
            trained = material.weights / f"{method}.safetensors"
            weights = trained if trained.exists() else untrained(method, Path(folder))
            compare(method, partial(load_estimator, method, weights), [pair])
        compare("fan", partial(_fan, untrained_fan(Path(folder))), face[0])
    compare("magnify", lambda device: Magnifier(device=device).frames, *pair[:2], [3])
    compare("shape", lambda device: Magnifier(device=device).shape_maps, *pair[:2], [3])
    table.show()


def _fan(weights: list[Path], device: str) -> Callable[[np.ndarray], np.ndarray]:
    """One pass of each network. The whole search would find no face with untrained weights."""
    search = fan.load(weights, device)

    def points(image: np.ndarray) -> np.ndarray:
        found = search.fit(image, search.boxes(image)[0, :4])
        assert found
        return found.points

    return points


def _milliseconds(function: Callable[..., Any], *arguments: Any, repeats: int) -> float:
    """By the clock. The results come back to the CPU, so the GPU has finished."""
    start = time.perf_counter()
    for _ in range(repeats):
        list(function(*arguments))
    return 1000 * (time.perf_counter() - start) / repeats
