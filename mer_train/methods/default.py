"""Our own model: kernel ridge regression on how much each half of the face moves, where, and in which direction.

A few hundred noisy clips are too few to learn filters from, so the invariances are built in. Its constants were
chosen on half of MEGC2019's subjects: see docs/methods.md.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, softmax

from mer_cache._shared.errors import InputError
from mer_cache._shared.strain import strain
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import centred, flow_image, is_flow, resize
from mer_train.methods.base import Model, Prediction, Run, Split
from mer_train.methods.default_kernels import SIZE, class_kernel, unit_kernels
from mer_train.methods.kernel_ridge import Problem, class_scores, class_weights, flag_weights, scores
from mer_train.methods.settings import MethodSettings, Positive
from mer_train.methods.thresholds import f1_threshold

HEAD_BLUR, HEAD_FRACTION = 4, 0.7  # Blurs are in cells of the grid.
POOL_BLUR = 1.5
STRAIN_WEIGHT = 0.7
ANGLES = np.arange(8) * np.pi / 4
RATIOS = np.exp(np.linspace(-2, 2, 33))
CLASS_SHARPNESS, UNIT_SHARPNESS = 4, 10  # turn the regression's scores into probabilities
BYTES_A_PAIR, INPUT_COPIES = 36, 4  # in memory at the peak of a training
PREDICTED_AT_ONCE = 1024


class Settings(MethodSettings):
    falloff: Positive = 3.0
    ridge: Positive = 0.3


def prepare(feature: np.ndarray) -> np.ndarray:
    """A unit vector for the image's left half, and one for its right half as seen in a mirror."""
    image = centred(resize(flow_image(feature, SIZE), SIZE, SIZE))
    flow = image[..., :2] if is_flow(feature) else common_scale(image)
    # What varies slowly over the face is mostly the head's motion.
    flow = _by_rms(centred(flow - HEAD_FRACTION * _blur(flow, HEAD_BLUR)))
    stretch = STRAIN_WEIGHT * _by_rms(image[..., 2:])
    halves = []
    for motion, stretched in ((flow, stretch), (flow[:, ::-1] * [-1, 1], stretch[:, ::-1])):
        # Rectified before the blur, so that opposite motions that lie close do not cancel.
        along = np.maximum(motion @ np.stack([np.cos(ANGLES), np.sin(ANGLES)]), 0)
        half = _blur(np.dstack([along, stretched]), POOL_BLUR)[:, : SIZE // 2]
        halves.append(_by_rms(half).ravel() / np.sqrt(half.size))
    return np.array(halves, np.float32)


def common_scale(image: np.ndarray) -> np.ndarray:
    """The flow of an image of u, v and strain whose channels were each rescaled separately.

    Rescaling can make noise in u as large as real motion in v. The right ratio of u to v reproduces the strain.
    """
    # The strain's square is a quadratic in the ratio, so three ratios give it for all.
    below, at_zero, above = strain(image[..., :2] * np.array([[-1.0, 1], [0, 1], [1, 1]])[:, None, None]) ** 2
    terms = np.dstack([(above + below) / 2 - at_zero, (above - below) / 2, at_zero])
    strains = np.dstack([image[..., 2], np.sqrt(np.abs(terms @ np.vander(RATIOS, 3).T))])
    strains = _blur(strains, 0.7).reshape(SIZE * SIZE, -1)
    strains -= strains.mean(axis=0)
    likeness = strains[:, 0] @ strains / (np.linalg.norm(strains, axis=0) + 1e-12)
    return image[..., :2] * [RATIOS[np.argmax(likeness[1:])], 1]


def fit(samples: Samples, run: Run[Settings]) -> Model:
    _check_memory(samples.inputs)
    halves, settings = _read(samples.inputs), run.settings
    if not run.multilabel:
        kernel = class_kernel(halves, halves, settings.falloff)
        return {"halves": halves, "weights": class_weights(kernel, samples.labels, run.classes, settings.ridge)}
    model = {"halves": halves, "weights": np.empty(samples.labels.shape), "thresholds": np.empty(run.classes)}
    problem = Problem(np.arange(len(samples)), samples.labels, samples.groups, np.arange(0))
    for units, kernel in unit_kernels(halves, halves, settings.falloff):
        [(_, model["weights"][:, units], model["thresholds"][units])] = _fit_units(kernel, [problem], units, settings)
    return model


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    found = np.empty((len(inputs), run.classes))
    for start in range(0, len(inputs), PREDICTED_AT_ONCE):
        rows = slice(start, start + PREDICTED_AT_ONCE)
        compared = _read(inputs, rows), model["halves"], run.settings.falloff
        if run.multilabel:
            for units, kernel in unit_kernels(*compared):
                found[rows, units] = scores(kernel, model["weights"][:, units]) - model["thresholds"][units]
        else:
            found[rows] = scores(class_kernel(*compared), model["weights"])
    return Prediction(_probabilities(found, run))


def predict_splits(inputs: Inputs, splits: Sequence[Split], run: Run[Settings]) -> list[np.ndarray]:
    """The kernel is made once, since an entry depends on its own two samples alone."""
    _check_memory(inputs)
    halves, settings = _read(inputs), run.settings
    problems = [Problem(train.inputs.rows, train.labels, train.groups, tested.rows) for train, tested in splits]
    if run.multilabel:
        found = [np.empty((len(problem.test), run.classes)) for problem in problems]
        for units, kernel in unit_kernels(halves, halves, settings.falloff):
            for number, weights, thresholds in _fit_units(kernel, problems, units, settings):
                train, _, _, test = problems[number]
                found[number][:, units] = scores(kernel[test][:, train], weights) - thresholds
    else:
        found = class_scores(class_kernel(halves, halves, settings.falloff), problems, run.classes, settings.ridge)
        found = [values[:, : problem.labels.max() + 1] for values, problem in zip(found, problems, strict=True)]
    return [_probabilities(values, run) for values in found]


def _fit_units(
    kernel: np.ndarray, problems: list[Problem], units: list[int], settings: Settings
) -> Iterator[tuple[int, np.ndarray, list[float]]]:
    """Each problem's number, weights and thresholds. The thresholds are chosen by leaving out each of its subjects."""
    problems = [problem._replace(labels=problem.labels[:, units]) for problem in problems]
    for number, weights, left_out in flag_weights(kernel, problems, settings.ridge):
        yield number, weights, list(map(f1_threshold, left_out.T, problems[number].labels.T))


def _probabilities(found: np.ndarray, run: Run[Settings]) -> np.ndarray:
    return expit(UNIT_SHARPNESS * found) if run.multilabel else softmax(CLASS_SHARPNESS * found, axis=1)


def _read(inputs: Inputs, rows: slice = slice(None)) -> np.ndarray:
    return np.concatenate([flow.read(rows) for flow in inputs.parts], axis=1)


def _check_memory(inputs: Inputs) -> None:
    needed = len(inputs) * (BYTES_A_PAIR * len(inputs) + INPUT_COPIES * inputs.record.itemsize)
    if hasattr(os, "sysconf") and needed > (memory := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise InputError(
            f"default compares all pairs of samples. For {len(inputs):,} samples that needs {needed / 1e9:.0f} GB, "
            f"but this machine has {memory / 1e9:.0f} GB. Train on fewer views, as with views=main, or use a network."
        )


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur as two matrix products, which are faster than a filter on such a small image."""
    line = _line_blur(sigma)
    return line @ (line @ image.reshape(SIZE, -1)).reshape(image.shape)


@cache
def _line_blur(sigma: float) -> np.ndarray:
    return gaussian_filter1d(np.eye(SIZE), sigma, axis=0, mode="nearest")


def _by_rms(values: np.ndarray) -> np.ndarray:
    return values / (np.sqrt(np.square(values).mean()) + 1e-12)
