"""Landmarks by dlib's HOG detector and 68-point regression trees."""

from pathlib import Path

import dlib
import numpy as np

from mer_cache._shared.weights import loading
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.search import Search


def load(weights: list[Path], device: str) -> Search:
    detector = dlib.get_frontal_face_detector()
    with loading(weights[0], "dlib"):
        predictor = dlib.shape_predictor(str(weights[0]))

    def boxes(image: np.ndarray) -> np.ndarray:
        found, scores, _ = detector.run(image)
        return np.array([(b.left(), b.top(), b.right(), b.bottom(), s) for b, s in zip(found, scores, strict=True)])

    def fit(image: np.ndarray, box: np.ndarray) -> Found:
        shape = predictor(image, dlib.rectangle(*(round(edge) for edge in box)))
        return Found(np.array([(point.x, point.y) for point in shape.parts()], float))

    # The detector's window is 80 px wide, and it also finds slightly smaller faces.
    return Search(boxes, fit, smallest=76, close_up=200, sure=0.6)
