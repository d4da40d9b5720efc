"""Array operations that several methods' inputs share."""

import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.strain import strain
from mer_train.data.samples import Inputs


def is_flow(feature: np.ndarray) -> bool:
    return feature.ndim == 3 and feature.shape[2] == 2


def check_flow(feature: np.ndarray) -> None:
    if feature.ndim != 3 or feature.shape[2] not in (2, 3) or min(feature.shape[:2]) < 2:
        raise InputError(f"it needs a flow (H×W×2) or an image (H×W×3), not shape {feature.shape}.")


def with_strain(flow: np.ndarray) -> np.ndarray:
    flow = flow.astype(np.float32)
    return np.dstack([flow, strain(flow)])


def flow_image(feature: np.ndarray, size: int) -> np.ndarray:
    """From a flow, H×W×2, to float32 size×size×3: u, v and strain. A ready-made H×W×3 image is returned as it is.

    The flow is divided by its own root mean square: how strongly people move varies more than how they move.
    """
    check_flow(feature)
    if not is_flow(feature):
        return feature.astype(np.float32)
    image = resize(with_strain(feature), size, size)
    return image / (np.sqrt(np.square(image[..., :2]).mean()) + 1e-6)


def any_feature(feature: np.ndarray, size: int) -> np.ndarray:
    """A flow as its `flow_image`, and anything else as it is."""
    return flow_image(feature, size) if is_flow(feature) else np.atleast_1d(feature).astype(np.float32)


def centred(image: np.ndarray) -> np.ndarray:
    """Subtract each channel's median. Most of a face is still, so the median stands for no motion."""
    return image.astype(np.float32) - np.median(image, axis=(0, 1)).astype(np.float32)


def resize(images: np.ndarray, height: int, width: int) -> np.ndarray:
    """Area averages of ...×H×W×C, in float32. The values keep their units."""
    if images.shape[-3:-1] == (height, width):
        return images.astype(np.float32)
    planes = np.ascontiguousarray(np.moveaxis(images, -1, -3), np.float32)
    return np.moveaxis(_averages(height, planes.shape[-2]) @ planes @ _averages(width, planes.shape[-1]).T, -3, -1)


def block_numbers(height: int, width: int, blocks: int) -> np.ndarray:
    """For each pixel, its block in a grid of blocks×blocks."""
    if min(height, width) < blocks:
        raise InputError(f"{height}×{width} pixels are too few for {blocks}×{blocks} blocks. Lower `blocks`.")
    return (np.arange(height) * blocks // height)[:, None] * blocks + np.arange(width) * blocks // width


def channel_moments(inputs: Inputs) -> dict[str, np.ndarray]:
    """The mean and standard deviation of each channel, the last axis. A constant channel gets the deviation 1."""
    origin = inputs[0].reshape(-1, inputs.shape[-1])[0].astype(np.float64)  # near the mean, so that no digits are lost
    count, sums = 0, np.zeros((2, inputs.shape[-1]))
    for chunk in inputs.chunks():
        values = chunk.reshape(-1, inputs.shape[-1]) - origin
        count += len(values)
        sums += np.ones(len(values)) @ values, np.einsum("nc,nc->c", values, values)
    mean, square = sums / count
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    deviation[deviation == 0] = 1
    return {"mean": (origin + mean).astype(np.float32), "deviation": deviation.astype(np.float32)}


def vector_moments(inputs: Inputs) -> dict[str, np.ndarray]:
    """The `channel_moments` of every feature. Their names are numbered after the first feature's."""
    moments = enumerate(map(channel_moments, inputs.parts))
    return {f"{name}{number or ''}": values for number, found in moments for name, values in found.items()}


def standard_vectors(moments: dict[str, np.ndarray], inputs: Inputs, even: bool = False) -> np.ndarray:
    """All inputs, standardised, flattened and joined. With `even`, a small feature weighs as much as a large one."""
    vectors = [
        ((part.read() - moments[f"mean{number or ''}"]) / moments[f"deviation{number or ''}"]).reshape(len(part), -1)
        for number, part in enumerate(inputs.parts)
    ]
    size = sum(part.shape[1] for part in vectors) / len(vectors)
    return np.hstack([part * (size / part.shape[1]) ** 0.5 for part in vectors] if even else vectors)


def _averages(size: int, length: int) -> np.ndarray:
    """The size×length matrix that averages a line of pixels over equal spans."""
    edges, pixels = np.linspace(0, length, size + 1)[:, None], np.arange(length)
    overlap = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
    return (overlap * size / length).astype(np.float32)
