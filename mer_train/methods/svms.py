"""Support vector machines whose classes weigh the same, kept as plain arrays."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics.pairwise import linear_kernel
from sklearn.svm import SVC

from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import Model, Prediction, Run

CERTAIN = 20.0  # the margin of an action unit that is in all training clips

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def fit_svm(vectors: np.ndarray, labels: np.ndarray, kernel: Kernel, run: Run) -> Model:
    """`weights` has a column for each pair of classes, positive for the first of the pair; or for each action unit."""
    # One matrix product gives the kernel many times faster than libsvm's loops.
    matrix, svm = kernel(vectors, vectors), SVC(C=run.settings.c, kernel="precomputed", class_weight="balanced")
    if run.multilabel:
        return {"vectors": vectors} | _fit_units(svm, matrix, labels)
    svm.fit(matrix, labels)
    own = labels[svm.support_]
    sign = -1 if run.classes == 2 else 1  # scikit-learn reverses the sign when there are only two classes
    weights = [
        svm.dual_coef_[second - 1] * (own == first) + svm.dual_coef_[first] * (own == second)
        for first, second in zip(*np.triu_indices(run.classes, 1), strict=True)
    ]
    return {"vectors": vectors[svm.support_], "weights": sign * np.array(weights).T, "bias": sign * svm.intercept_}


def _fit_units(svm: SVC, matrix: np.ndarray, labels: np.ndarray) -> Model:
    weights, bias = np.zeros(labels.shape), np.where(labels[0], CERTAIN, -CERTAIN)
    for unit in np.flatnonzero((labels != labels[0]).any(axis=0)):
        svm.fit(matrix, labels[:, unit])
        weights[svm.support_, unit], bias[unit] = svm.dual_coef_[0], svm.intercept_[0]
    return {"weights": weights, "bias": bias}


def predict_svm(model: Model, vectors: np.ndarray, kernel: Kernel, run: Run) -> np.ndarray:
    """The softmax of the pairs' votes, with their margins to break ties. It is not calibrated."""
    values = kernel(vectors, model["vectors"]) @ model["weights"] + model["bias"]
    if run.multilabel:
        return expit(values)
    first, second = (np.eye(run.classes)[side] for side in np.triu_indices(run.classes, 1))
    margins = values @ (first - second)
    if run.classes == 2:
        return softmax(margins, axis=1)
    return softmax((values >= 0) @ first + (values < 0) @ second + margins / (3 * (np.abs(margins) + 1)), axis=1)


def fit_linear(samples: Samples, run: Run) -> Model:
    return fit_svm(samples.inputs.read(), samples.labels, linear_kernel, run)


def predict_linear(model: Model, inputs: Inputs, run: Run) -> Prediction:
    return Prediction(predict_svm(model, inputs.read(), linear_kernel, run))
