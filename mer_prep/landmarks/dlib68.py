"""Landmarks by dlib's HOG detector and 68-point regression trees."""

from pathlib import Path

import dlib
import numpy as np

from mer_prep.landmarks import Detector
from mer_prep.landmarks.search import find_face
from mer_prep.weights import loading


def load(weights: list[Path], device: str) -> Detector:
    detector = dlib.get_frontal_face_detector()
    with loading(weights[0], "dlib"):
        predictor = dlib.shape_predictor(str(weights[0]))

    def boxes(image: np.ndarray) -> np.ndarray:
        return np.array([(box.left(), box.top(), box.right(), box.bottom()) for box in detector(image)])

    def detect(image: np.ndarray) -> np.ndarray:
        box = dlib.rectangle(*(round(edge) for edge in find_face(image, boxes)))
        return np.array([(point.x, point.y) for point in predictor(image, box).parts()], float)

    return detect
