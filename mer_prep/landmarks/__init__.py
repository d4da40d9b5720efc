"""The 68 landmarks of a face: detected, or read from a file that a dataset brings."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mer_prep.weights import Weights

# From an RGB uint8 image to 68×2 points (x, y).
Detector = Callable[[np.ndarray], np.ndarray]

FAN_SITE = "https://www.adrianbulat.com/downloads/python-fan"
DLIB_MODEL = "shape_predictor_68_face_landmarks.dat"
DLIB_SHA256 = "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f"


class Method(NamedTuple):
    """`module` has `load(weights, device) -> Detector`; `weights` lists its files, given their folder."""

    module: str
    environment: str
    weights: Callable[[Path], list[Weights]]


METHODS = {
    "fan": Method(
        "mer_prep.landmarks.fan",
        "torch",
        lambda folder: [
            Weights.named_by_hash(folder, f"{FAN_SITE}/{name}")
            for name in ("s3fd-619a316812.pth", "2DFAN4-11f355bf06.pth.tar")
        ],
    ),
    "dlib": Method(
        "mer_prep.landmarks.dlib68",
        "dlib",
        lambda folder: [Weights(folder / DLIB_MODEL, f"http://dlib.net/files/{DLIB_MODEL}.bz2", DLIB_SHA256)],
    ),
}
