"""Whether landmarks lie on the face that a frame shows."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.findings import Finding
from mer_prep.face.findings.correlation import standardised
from mer_prep.geometry.affine import pixel_grid, transform
from mer_prep.geometry.resample import resample, within

MIN_LANDMARK_FIT = 0.45
MAX_FIT_GAIN = 0.1  # from moving the landmarks
VIEW = (96, 96)
REACH = 6  # steps of 1/16 eye distance by which the landmarks are moved in search of a better fit


def landmark_findings(onset: np.ndarray, landmarks: np.ndarray) -> Iterator[Finding]:
    fit, best = landmark_fit(onset, landmarks)
    if (shortfall := max(MIN_LANDMARK_FIT, best - MAX_FIT_GAIN) - fit) > 0:
        yield Finding("landmarks", 1 + 10 * shortfall, {"fit": fit, "best": best})


def landmark_fit(image: np.ndarray, landmarks: np.ndarray) -> tuple[float, float]:
    """The correlation of the landmarks' lines with the image's horizontal edges: where they are, and at best nearby.

    Edges count whether dark or light: on dark skin, the eyes are the bright parts.
    """
    to_image = place_crop(landmarks, VIEW, 1 / 3, 1 / 3)
    points = transform(np.linalg.inv(to_image), landmarks)
    view = resample(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), to_image, VIEW, rough=True)
    view = cv2.GaussianBlur(np.log(view + view.mean() / 8 + 1), (0, 0), 0.7)
    edges = np.sqrt(np.abs(cv2.Sobel(view, -1, 0, 2)))
    drawn = np.zeros(VIEW, np.uint8)
    strokes = [np.rint(16 * stroke).astype(np.int32) for stroke in scheme.strokes(points)[2:]]
    cv2.polylines(drawn, strokes, False, 255, 1, cv2.LINE_AA, 4)
    seen = within(image.shape, transform(to_image, pixel_grid(VIEW)))  # a tight crop may leave the mouth out
    inside = (scheme.region(VIEW, points[scheme.INNER], 1) & seen)[::2, ::2]
    lines, edges = (cv2.GaussianBlur(part.astype(np.float32), (0, 0), 2.2)[::2, ::2] for part in (drawn, edges))
    moved = sliding_window_view(np.pad(edges, REACH, "edge"), edges.shape)[..., inside]
    fits = standardised(moved) @ standardised(lines[inside])
    return float(fits[REACH, REACH]), float(fits.max())
