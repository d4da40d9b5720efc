"""Graph-TCN's facial graph (Lei et al. 2020): patches at the landmarks of the brows and the mouth."""

from itertools import pairwise

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.geometry.affine import pixel_grid

PATCH = 7
NODES = [point for point in scheme.BROWS + scheme.MOUTH if point not in scheme.INNER_CORNERS]
_LEFT, _RIGHT = scheme.MOUTH_CORNERS
_OPENING = [_LEFT, *scheme.UPPER_LIP, _RIGHT, *reversed(scheme.LOWER_LIP)]
_CHAINS = [scheme.LEFT_BROW, scheme.RIGHT_BROW, scheme.closed(scheme.OUTER_LIPS), scheme.closed(_OPENING)]
# Neighbours along a brow or a lip, as positions in NODES.
EDGES = np.array([[NODES.index(a), NODES.index(b)] for chain in _CHAINS for a, b in pairwise(chain)], np.uint8)


def node_features(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The 7×7 patch of a float32 H×W image that is centred on each of N points, row by row: N×49."""
    samples = points[:, None] + pixel_grid((PATCH, PATCH)).reshape(-1, 2) - PATCH // 2
    return cv2.remap(image, samples.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101)
