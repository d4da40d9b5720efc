"""How each cell of a small, aligned view of the face moves from one frame to the next."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.geometry.affine import pixel_grid, similarity, transform

UNIT = 48  # pixels of the view in an eye distance
CELL = 8
VIEW = (136, 112)
GRID = (VIEW[0] // CELL, VIEW[1] // CELL)
# From the view to the head's own x and y, whose origin lies between the eyes.
TO_HEAD = similarity(1 / UNIT, 0, np.array([(VIEW[1] - 1) / 2, 0.85 * UNIT]), np.zeros(2))
CENTRES = transform(TO_HEAD, CELL * pixel_grid(GRID) + (CELL - 1) / 2).reshape(-1, 2)
RIM = 0.12  # eye distances inside the face's outline, which a turn slides over the background
AROUND_EYES = 0.14  # eye distances that a blink or a glance changes
# Half the gradient. With only the nearest neighbours, fine texture would seem to move a third too far.
_GRADIENT = np.array([[1, -8, 0, 8, -1]], np.float32) / 24
_ROWS, _COLUMNS = (np.eye(count, dtype=np.float32).repeat(CELL, axis=1) for count in GRID)


class Change(NamedTuple):
    """From one view to the next. `cells` is 6×N, with sums over each cell's skin.

    They are the structure tensor's xx, xy and yy, the gradient times the difference in x and y, and the squared
    difference.
    """

    cells: np.ndarray
    lids: float  # how far they have moved down, in pixels of the view
    unlikeness: float  # one minus the correlation of the two views' skin


class Cells:
    """`landmarks` are on the view, and only its pixels that are `seen` count. `area` is each cell's skin."""

    def __init__(self, landmarks: np.ndarray, seen: np.ndarray) -> None:
        face = scheme.region(VIEW, scheme.outline(landmarks, scheme.FOREHEAD), -RIM * UNIT) & seen
        self._face = face.astype(np.uint8)
        self._skin = (face & ~scheme.eyes_region(VIEW, landmarks, AROUND_EYES)).astype(np.float32)
        self._eyes = np.flatnonzero(scheme.eyes_region(VIEW, landmarks, 0.04))
        self.area = pooled(self._skin)

    def detail(self, view: np.ndarray) -> np.ndarray:
        """A grey view without its noise and its shading. As a logarithm, it does not depend on the brightness."""
        smooth = cv2.log(cv2.GaussianBlur(view, (5, 5), 0.8) + np.float32(1 + 0.5 * cv2.mean(view, self._face)[0]))
        return 150 * (smooth - cv2.blur(smooth, (13, 13)))  # about in grey levels of a well-lit face

    def change(self, first: np.ndarray, second: np.ndarray) -> Change:
        """Between two views' `detail`, by one step of Lucas and Kanade.

        The gradient is the mean of both views', so a movement and its return cancel, and so does a frame's noise.
        """
        powers = [float(np.vdot(view * self._skin, view)) + 1e-3 for view in (first, second)]
        second = second * np.float32(np.sqrt(powers[0] / powers[1]))
        both, error = first + second, first - second
        dx, dy = cv2.filter2D(both, -1, _GRADIENT), cv2.filter2D(both, -1, _GRADIENT.T)
        across, down = dx * self._skin, dy * self._skin
        pairs = (across, dx), (across, dy), (down, dy), (across, error), (down, error), (error * self._skin, error)
        cells = np.array([pooled(a * b) for a, b in pairs])

        eyes = np.array([image.take(self._eyes) for image in (dx, dy, error)])
        (xx, xy, x), (_, yy, y) = (eyes[:2] @ eyes.T).tolist()
        return Change(cells, (xx * y - xy * x) / (xx * yy - xy * xy + 1), float(cells[5].sum()) / (2 * powers[0]))

    def strangeness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each cell, the squared difference of two views' `detail`, against their contrast and the noise."""
        gap, power = (pooled(self._skin * part) / (self.area + 8) for part in ((first - second) ** 2, first**2))
        return gap / (power + 4 * np.sort(gap[self.area > 0])[np.count_nonzero(self.area) // 3] + 1)


def pooled(image: np.ndarray) -> np.ndarray:
    return (_ROWS @ image @ _COLUMNS.T).ravel()
