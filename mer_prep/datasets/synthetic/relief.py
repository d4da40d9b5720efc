"""The synthetic subjects' solid heads: an egg with a nose, brows, eye sockets, lips and a chin.

The shape is independent of the one that the tracker assumes, so that it does not favour the tracker.
"""

import numpy as np

from mer_prep.datasets.synthetic.actions import bump
from mer_prep.face import scheme
from mer_prep.geometry.affine import pixel_grid

# The landmarks at a part's centre, then its width, its height and how far it stands out, in eye distances.
PARTS = [
    ([scheme.NOSE_TIP], 0.15, 0.14, 0.3),
    (scheme.NOSE_BRIDGE, 0.11, 0.24, 0.16),
    (scheme.LEFT_BROW, 0.3, 0.14, 0.06),
    (scheme.RIGHT_BROW, 0.3, 0.14, 0.06),
    (scheme.LEFT_EYE, 0.25, 0.15, -0.12),
    (scheme.RIGHT_EYE, 0.25, 0.15, -0.12),
    (scheme.MOUTH, 0.3, 0.25, 0.27),
    (scheme.CHIN, 0.3, 0.2, 0.33),
]
NECK = 0.5  # eye distances by which the head's pivot lies behind the outline of the face


def head_relief(shape: tuple[int, ...], landmarks: np.ndarray, subject: int) -> np.ndarray:
    """How many pixels each point of an upright face lies in front of the neck: float32 H×W."""
    rng, grid, unit = np.random.default_rng(subject), pixel_grid(shape), scheme.eye_distance(landmarks)
    jaw, chin = landmarks[scheme.JAW], landmarks[scheme.CHIN_TIP]
    centre = np.array([jaw[:, 0].mean(), landmarks[scheme.NOSE_BRIDGE, 1].mean()])
    radii = np.array([0.53 * np.ptp(jaw[:, 0]), 1.2 * (chin[1] - centre[1])])
    inside = 1 - np.square((grid - centre) / radii).sum(axis=2)
    relief = NECK + rng.uniform(0.95, 1.3) * np.sqrt(np.logaddexp(0, 20 * inside) / 20)
    for points, *size, height in PARTS:
        reach = np.array(size) * unit * rng.uniform(0.85, 1.15)
        relief += height * rng.uniform(0.7, 1.3) * bump(grid, landmarks[points].mean(axis=0), reach)[..., 0]
    return (unit * relief).astype(np.float32)
