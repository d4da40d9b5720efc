"""Boxes around faces, by MediaPipe's short-range detector."""

from itertools import product

import cv2
import numpy as np

from mer_prep.face.detectors.views import cut_out
from mer_prep.geometry.affine import pixel_grid, similarity

SIDE = 128
OUTPUTS = ["classificators", "regressors"]
OVERLAP = 40  # of neighbouring tiles, so that most of any face that the search relies on is in one
THRESHOLD = 0.0  # a logit

# Two anchors in each cell of 8 pixels, then six in each cell of 16.
ANCHORS = np.vstack(
    [
        np.repeat((pixel_grid((SIDE // cell,) * 2).reshape(-1, 2) + 0.5) * cell - 0.5, count, axis=0)
        for cell, count in ((8, 2), (16, 6))
    ]
)


def find_boxes(network: cv2.dnn.Net, image: np.ndarray) -> np.ndarray:
    """A row for each face: left, top, right, bottom and score. An image larger than the network's is tiled."""
    rows = []
    for left, top in product(*map(_starts, image.shape[1::-1])):
        part = image[top : top + SIDE, left : left + SIDE]
        tile = cv2.copyMakeBorder(part, 0, SIDE - part.shape[0], 0, SIDE - part.shape[1], cv2.BORDER_REPLICATE)
        scores, offsets = _predict(network, tile)
        sure = scores > THRESHOLD
        centres, sizes = ANCHORS[sure] + offsets[sure, :2] + [left, top], offsets[sure, 2:4]
        rows.append(np.column_stack([centres - sizes / 2, centres + sizes / 2, scores[sure]]))
    return _distinct(np.vstack(rows))


def find_roll(network: cv2.dnn.Net, image: np.ndarray, centre: np.ndarray, width: float) -> float:
    """The angle of the line through the eyes of the face at `centre`, in radians clockwise."""
    middle = np.full(2, (SIDE - 1) / 2)
    scores, offsets = _predict(network, cut_out(image, similarity(2 * width / SIDE, 0, middle, centre), SIDE))
    central = np.linalg.norm(ANCHORS - middle, axis=1) < SIDE / 4
    left_eye, right_eye = offsets[central][scores[central].argmax(), 4:8].reshape(2, 2)
    dx, dy = right_eye - left_eye
    return float(np.arctan2(dy, dx))


def _predict(network: cv2.dnn.Net, tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each anchor a logit, and in pixels from it: the box's centre, its size, and six points, eyes first."""
    network.setInput(cv2.dnn.blobFromImage(tile, 1 / 127.5, mean=(127.5,) * 3))
    scores, offsets = network.forward(OUTPUTS)
    return scores[0, :, 0], offsets[0]


def _starts(length: int) -> list[int]:
    spare = max(length - SIDE, 0)
    return np.linspace(0, spare, 1 + -(-spare // (SIDE - OVERLAP))).astype(int).tolist()


def _distinct(rows: np.ndarray) -> np.ndarray:
    """The best of each group of boxes that overlap."""
    boxes = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
    return rows[np.array(cv2.dnn.NMSBoxes(boxes, rows[:, 4], THRESHOLD, 0.3), int)]
