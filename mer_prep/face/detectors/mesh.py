"""Landmarks with depth by MediaPipe's face mesh, which OpenCV runs."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mer_cache._shared.weights import loading
from mer_prep.face.detectors import Found, blazeface
from mer_prep.face.detectors.search import Search
from mer_prep.face.detectors.vertices import EYE_CORNERS, landmarks_of
from mer_prep.face.detectors.views import cut_out
from mer_prep.geometry.affine import scale_of, similarity, transform

SIDE = 192
OUTPUTS = ["conv2d_21", "conv2d_31"]
MARGIN = 1.5  # the network was trained on squares this many times as large as the face
MIDDLE = np.full(2, (SIDE - 1) / 2)
MOST_PASSES = 6
SETTLED = 1.0  # pixels of the square, by which the mesh still moves
# Logits. Faces get 13 or more, and false positives in a cluttered room get up to 4.
ABSENT, PRESENT, PLAIN = 0.0, 6.0, 13.0
UPRIGHT = np.radians(40)
PLAIN_BOX = 2.0  # a logit too. Upright faces get more, and those that are upside down less.


def load(weights: list[Path], device: str) -> Search:
    detector, network = _read(weights[0], blazeface.OUTPUTS), _read(weights[1], OUTPUTS)
    boxes, fit = partial(blazeface.find_boxes, detector), partial(_fit, detector, network)
    side, upright = blazeface.SIDE, partial(_fit_upright, network)
    return Search(boxes, fit, smallest=24, close_up=side, sure=0.0, tile=side, fit_upright=upright, plain=PLAIN_BOX)


def _read(path: Path, outputs: list[str]) -> cv2.dnn.Net:
    with loading(path, "mesh"):
        network = cv2.dnn.readNetFromTFLite(np.fromfile(path, np.uint8))
        if set(outputs) != set(network.getUnconnectedOutLayersNames()):
            raise ValueError("it is another model")
        return network


def _fit(detector: cv2.dnn.Net, network: cv2.dnn.Net, image: np.ndarray, box: np.ndarray) -> Found | None:
    centre, width = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]).max()
    surface, presence = _settled(network, image, box, blazeface.find_roll(detector, image, centre, width))
    return Found(landmarks_of(surface), surface) if presence > PRESENT else None


def _fit_upright(network: cv2.dnn.Net, image: np.ndarray, box: np.ndarray) -> Found | None:
    surface, presence = _settled(network, image, box, 0)
    return Found(landmarks_of(surface), surface) if presence > PLAIN and abs(_roll(surface)) < UPRIGHT else None


def _settled(network: cv2.dnn.Net, image: np.ndarray, box: np.ndarray, roll: float) -> tuple[np.ndarray, float]:
    """As `_predict`. The box gives the first square, and each mesh gives the next square until it converges."""
    to_image = similarity(MARGIN * (box[2:] - box[:2]).max() / SIDE, roll, MIDDLE, (box[:2] + box[2:]) / 2)
    surface, _ = _predict(network, image, to_image)
    for _ in range(MOST_PASSES):
        earlier, to_image = surface, _square_around(surface[:, :2])
        surface, presence = _predict(network, image, to_image)
        if presence < ABSENT or np.linalg.norm(surface - earlier, axis=1).mean() < SETTLED * scale_of(to_image):
            break
    return surface, presence


def _predict(network: cv2.dnn.Net, image: np.ndarray, to_image: np.ndarray) -> tuple[np.ndarray, float]:
    """The 468×3 mesh in the image's pixels, and the logit that the square holds a face."""
    network.setInput(cv2.dnn.blobFromImage(cut_out(image, to_image, SIDE), 1 / 255))
    vertices, presence = network.forward(OUTPUTS)
    vertices = vertices.reshape(-1, 3).astype(float)
    # The network counts from the square's outer edge.
    flat = transform(to_image, vertices[:, :2] - 0.5)
    return np.column_stack([flat, scale_of(to_image) * vertices[:, 2]]), presence.item()


def _square_around(vertices: np.ndarray) -> np.ndarray:
    """The map from the network's square to the image that levels the eyes and centres the face."""
    angle = _roll(vertices)
    from_level = similarity(1, angle, np.zeros(2), np.zeros(2))
    level = transform(from_level.T, vertices)
    low, high = level.min(axis=0), level.max(axis=0)
    return similarity(MARGIN * (high - low).max() / SIDE, angle, MIDDLE, transform(from_level, (low + high) / 2))


def _roll(vertices: np.ndarray) -> float:
    dx, dy = np.diff(vertices[EYE_CORNERS, :2], axis=0)[0]
    return float(np.arctan2(dy, dx))
