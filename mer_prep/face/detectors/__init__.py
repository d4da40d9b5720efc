"""The 68 landmarks of a face: detected, or read from a file that a dataset brings."""

from typing import NamedTuple, Protocol

import numpy as np

from mer_prep.datasets.clips import FaceChoice


class Found(NamedTuple):
    """A face, in the frame's pixels whose centres have integer coordinates."""

    points: np.ndarray  # 68×2 (x, y)
    surface: np.ndarray | None = None  # 468×3 (x, y, z), from `mesh`; z grows away from the camera


class Detector(Protocol):
    def __call__(self, image: np.ndarray, choice: FaceChoice | None = None) -> Found:
        """The chosen face in an RGB uint8 image, or else the clearly largest."""
