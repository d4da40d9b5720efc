"""Small (u, v, strain) images, the input of the shallow methods."""

from collections.abc import Callable

import numpy as np

from mer_cache.strain import strain
from mer_train.errors import ExperimentError


def flow_image(feature: np.ndarray, size: int) -> np.ndarray:
    """From a flow, H×W×2, to float32 size×size×3. A ready-made H×W×3 image is returned as it is.

    The flow is divided by its own root mean square: how strongly people move varies more than how they move.
    """
    if feature.ndim != 3 or feature.shape[2] not in (2, 3):
        raise ExperimentError(
            f"this method takes a flow (H×W×2) or an image (H×W×3) for each clip, not shape {feature.shape}."
        )
    if feature.shape[2] == 3:
        return feature.astype(np.float32)
    flow = feature.astype(np.float32)
    planes = np.stack([flow[..., 0], flow[..., 1], strain(flow)])
    image = _averages(size, flow.shape[0]) @ planes @ _averages(size, flow.shape[1]).T
    return (image / (np.sqrt(np.square(image[:2]).mean()) + 1e-6)).transpose(1, 2, 0)


def standardizer(training: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives each channel (the last axis) the mean 0 and deviation 1 on `training`."""
    values = training.reshape(-1, training.shape[-1]).astype(np.float64)
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    deviation[deviation == 0] = 1
    return lambda inputs: ((inputs - mean) / deviation).astype(np.float32)


def _averages(size: int, length: int) -> np.ndarray:
    """The size×length matrix that averages a line of pixels over equal spans."""
    edges, pixels = np.linspace(0, length, size + 1)[:, None], np.arange(length)
    overlap = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
    return (overlap * size / length).astype(np.float32)
