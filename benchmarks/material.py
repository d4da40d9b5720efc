"""The faces that the benchmarks work on: the demo's subjects, and the people in a folder of videos."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from mer_cache._shared.weights import fetch
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import script
from mer_prep.face.crop import place_crop
from mer_prep.face.detectors import Detector, mesh
from mer_prep.face.detectors.registry import METHODS
from mer_prep.geometry.affine import transform
from mer_prep.geometry.resample import resample
from mer_prep.stages.crop import Crop
from mer_prep.video.frames import Frames

CROP = Crop.parse({"stage": "crop"}, "")
Face = tuple[np.ndarray, np.ndarray]  # an RGB image and its landmarks


@dataclass
class Material:
    folder: Path | None
    weights: Path
    seed: int
    head: Path | None = None
    still: Path | None = None

    @cached_property
    def dlib_file(self) -> Path:
        spec = find_spec("face_recognition_models")
        assert spec and spec.origin, "install the dev extra"
        return Path(spec.origin).parent / "models/shape_predictor_68_face_landmarks.dat"

    @cached_property
    def mesh_files(self) -> list[Path]:
        return [fetch(weights) for weights in METHODS["mesh"].weights(self.weights)]

    @cached_property
    def mesh(self) -> Detector:
        return mesh.load(self.mesh_files, "cpu")

    @cached_property
    def dlib(self) -> Detector:
        from mer_prep.face.detectors import dlib68

        return dlib68.load([self.dlib_file], "cpu")

    def videos(self, frames: int | None) -> Iterator[list[np.ndarray]]:
        """The first frames of each video, or all of them."""
        for path in sorted(self.folder.iterdir()) if self.folder else ():
            yield list(Frames(str(path), 0, frames and frames - 1))

    @cached_property
    def real_faces(self) -> list[Face]:
        return [(frames[4], self.dlib(frames[4]).points) for frames in self.videos(5)]

    @cached_property
    def faces(self) -> list[Face]:
        real = self.real_faces
        return [subject_face(subject, self.seed) for subject in range(1, 3 if real else 9)] + real

    def films(self, clips: int, frames: int, degrees: float = 0.4) -> Iterator[Film]:
        """Clips of each face at 640×480, with head drift, flicker, noise, and a blink in about a third."""
        for subject, face in enumerate(self.faces, 1):
            for take in script(subject, clips, frames, self.seed):
                yield Film(*placed(face, (480, 640), 110 / 640, 0.4), take, degrees=degrees)


def placed(face: Face, shape: tuple[int, int], eye_distance: float, eye_height: float) -> Face:
    image, landmarks = face
    to_source = place_crop(landmarks, shape, eye_distance, eye_height)
    return resample(image, to_source, shape), transform(np.linalg.inv(to_source), landmarks)


def recorded(film: Film, number: int) -> np.ndarray:
    """A frame as it comes back from its JPEG file."""
    return cv2.imdecode(np.frombuffer(film.encode(number), np.uint8), cv2.IMREAD_COLOR_RGB)
