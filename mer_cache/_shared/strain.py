"""Optical strain, which both the pipeline and the models derive from a flow."""

import numpy as np


def strain(flow: np.ndarray) -> np.ndarray:
    """The magnitude of the optical strain of a ...×H×W×2 flow: ...×H×W."""
    (uy, ux), (vy, vx) = (np.gradient(flow[..., part], axis=(-2, -1)) for part in (0, 1))
    return np.sqrt(ux**2 + vy**2 + 0.5 * (uy + vx) ** 2)
