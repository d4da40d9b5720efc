"""Our own model: kernel ridge regression on how much each half of the face moves, where, and in which direction.

A few hundred noisy clips are too few to learn filters from, so the invariances are built in. Its constants were
chosen on half of MEGC2019's subjects: see docs/methods.md.
"""

import numpy as np
from scipy.linalg import solve
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

from mer_cache._shared.strain import strain
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import centred, flow_image, is_flow, resize
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import MethodSettings, Positive

SIZE = 28  # of the grid, in whose cells the blurs are given
HEAD_BLUR, HEAD_SHARE = 4, 0.7
POOL_BLUR = 1.5
STRAIN_WEIGHT = 0.7
ANGLES = np.arange(8) * np.pi / 4
RATIOS = np.exp(np.linspace(-2, 2, 33))
SHARPNESS = 4  # turns the regression's scores into probabilities


class Settings(MethodSettings):
    falloff: Positive = 3.0
    ridge: Positive = 0.3


def prepare(feature: np.ndarray) -> np.ndarray:
    """A unit vector for the image's left half, and one for its right half as seen in a mirror."""
    image = centred(resize(flow_image(feature, SIZE), SIZE, SIZE))
    flow = image[..., :2] if is_flow(feature) else common_scale(image)
    # What varies slowly over the face is mostly the head's motion.
    flow = _by_rms(centred(flow - HEAD_SHARE * _blur(flow, HEAD_BLUR)))
    stretch = STRAIN_WEIGHT * _by_rms(image[..., 2:])
    halves = []
    for motion, stretched in ((flow, stretch), (flow[:, ::-1] * [-1, 1], stretch[:, ::-1])):
        # Rectified before the blur, so that opposite motions that lie close do not cancel.
        along = np.maximum(motion @ np.stack([np.cos(ANGLES), np.sin(ANGLES)]), 0)
        half = _blur(np.dstack([along, stretched]), POOL_BLUR)[:, : SIZE // 2]
        halves.append(_by_rms(half).ravel() / np.sqrt(half.size))
    return np.array(halves, np.float32)


def common_scale(image: np.ndarray) -> np.ndarray:
    """The flow of an image of u, v and strain that were each stretched apart.

    Stretching makes a u that is only noise as large as a v that moves. The right ratio gives back the image's strain.
    """
    flows = image[..., :2] * np.column_stack([RATIOS, np.ones_like(RATIOS)])[:, None, None]
    strains = _blur(np.dstack([image[..., 2], *strain(flows)]), 0.7).reshape(-1, 1 + len(RATIOS))
    given, *implied = (_by_rms(values - values.mean()) for values in strains.T)
    return flows[np.argmax(implied @ given)]


def kernel(first: np.ndarray, second: np.ndarray, falloff: float) -> np.ndarray:
    """Between two sets of clips: an RBF kernel summed over their pairs of halves, and scaled to 1 for equal clips."""
    total = sum(np.exp(falloff * (first[:, a] @ second[:, b].T - 1)) for a in (0, 1) for b in (0, 1))
    own = [2 + 2 * np.exp(falloff * (np.vecdot(clips[:, 0], clips[:, 1]) - 1)) for clips in (first, second)]
    return total / np.sqrt(np.outer(*own))


def fit(samples: Samples, run: Run[Settings]) -> Model:
    halves, labels = samples.inputs.read(), samples.labels
    # The constant lets it learn an offset, and the diagonal makes every class weigh the same.
    system = kernel(halves, halves, run.settings.falloff).astype(np.float64) + 1
    shares = np.bincount(labels)[labels] / len(labels)
    system[np.diag_indices(len(labels))] += run.settings.ridge * run.classes * shares
    targets = np.eye(run.classes)[labels] - 1 / run.classes
    return {"halves": halves, "weights": solve(system, targets, overwrite_a=True, assume_a="sym")}


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    scores = [
        (kernel(chunk, model["halves"], run.settings.falloff) + 1) @ model["weights"] for chunk in inputs.chunks()
    ]
    return Prediction(softmax(SHARPNESS * np.concatenate(scores), axis=1))


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian_filter(image, sigma, mode="nearest", axes=(0, 1))


def _by_rms(values: np.ndarray) -> np.ndarray:
    return values / (np.sqrt(np.square(values).mean()) + 1e-12)
