"""The table of landmark detectors, with their weights."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mer_cache._shared.weights import Weights, Wheel

AFFECTS_RESULTS = False

FAN_SITE = "https://www.adrianbulat.com/downloads/python-fan"
DLIB_MODEL = "shape_predictor_68_face_landmarks.dat"
DLIB_SHA256 = "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f"
# Later releases hold no models, and this one cannot be installed beside numpy 2.
MEDIAPIPE = Wheel(
    "mediapipe==0.10.21",
    members=(
        (
            "mediapipe/modules/face_detection/face_detection_short_range.tflite",
            "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
        ),
        (
            "mediapipe/modules/face_landmark/face_landmark.tflite",
            "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        ),
    ),
)


class Method(NamedTuple):
    """`module` has `load(weights, device) -> Detector`; `weights` lists its files, given their folder."""

    module: str
    environment: str
    weights: Callable[[Path], list[Weights]]


METHODS = {
    "mesh": Method("mer_prep.face.detectors.mesh", "light", MEDIAPIPE.weights),
    "fan": Method(
        "mer_prep.face.detectors.fan",
        "torch",
        lambda folder: [
            Weights.named_by_hash(folder, f"{FAN_SITE}/{name}")
            for name in ("s3fd-619a316812.pth", "2DFAN4-11f355bf06.pth.tar")
        ],
    ),
    "dlib": Method(
        "mer_prep.face.detectors.dlib68",
        "dlib",
        lambda folder: [Weights(folder / DLIB_MODEL, f"http://dlib.net/files/{DLIB_MODEL}.bz2", DLIB_SHA256)],
    ),
}
