"""Where a face can be seen both in the first frame of a clip and in a later one.

A visibility map is uint8, on a grid of about `EYE_DISTANCE` cells between the eyes. It is 255 where all of a cell
is seen, and 0 where it lies outside the frame, has turned away or is covered.
"""

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.face.cover import CoverFinder
from mer_prep.geometry.spline import reduced

EYE_DISTANCE = 22
MIN_FACING = 0.35  # skin has turned away if less than this fraction of its first area remains
EDGE = 0.5  # pixels along the frame's edge, where the spline has too few neighbours


class Lookout:
    """Compares aligned RGB faces with the first. `places` are the H×W×2 points of its frame that a face shows.

    `first_seen` is the first face's own visibility map.
    """

    def __init__(
        self, first: np.ndarray, places: np.ndarray, frame_shape: tuple[int, ...], landmarks: np.ndarray
    ) -> None:
        cell = max(1, round(scheme.eye_distance(landmarks) / EYE_DISTANCE))
        self._size = (max(16, first.shape[1] // cell), max(16, first.shape[0] // cell))
        self._last = (frame_shape[1] - 1 - EDGE, frame_shape[0] - 1 - EDGE)
        self.first_seen, self._area = self._in_frame(places), self._areas(places)
        self._finder = CoverFinder(
            reduced(first, self._size), (landmarks + 0.5) * self._size / first.shape[1::-1] - 0.5
        )

    def look(self, image: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, float]:
        """A face's visibility map, and the fraction of the face that is covered."""
        seen = np.minimum(self.first_seen, self._in_frame(places))
        facing = self._areas(places) / self._area
        seen[facing < MIN_FACING * cv2.mean(facing)[0]] = 0
        covered = self._finder.covered(reduced(image, self._size), seen == 255)
        seen[covered] = 0
        return seen, (covered & self._finder.face).sum() / max(1, self._finder.face.sum())

    def _in_frame(self, places: np.ndarray) -> np.ndarray:
        left, top, width, height = cv2.boundingRect(places.reshape(-1, 2))
        if min(left, top) >= EDGE and left + width <= self._last[0] and top + height <= self._last[1]:
            return np.full(self._size[::-1], 255, np.uint8)
        return reduced(cv2.inRange(places, (EDGE, EDGE), self._last), self._size)

    def _areas(self, places: np.ndarray) -> np.ndarray:
        """The area that each cell covers in the frame."""
        cells = cv2.resize(places, self._size)
        across, down = (cv2.Sobel(cells, -1, x, 1 - x, ksize=1, borderType=cv2.BORDER_REPLICATE) for x in (1, 0))
        return across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
