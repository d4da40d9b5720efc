"""A support vector machine with an RBF kernel, whose classes weigh the same."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from mer_train.catalog import Settings
from mer_train.inputs import flow_image, standardizer
from mer_train.methods import Predictor


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    if feature.ndim == 3 and feature.shape[2] == 2:
        return flow_image(feature, settings["size"])
    return np.atleast_1d(feature).astype(np.float32)


def fit(inputs: np.ndarray, labels: np.ndarray, classes: int, settings: Settings, seed: int, device: str) -> Predictor:
    standardize = standardizer(inputs)
    training = standardize(inputs).reshape(len(inputs), -1)
    # One matrix product gives the kernel many times faster than libsvm's loops.
    model = SVC(C=settings["c"], kernel="precomputed", class_weight="balanced").fit(rbf_kernel(training), labels)

    def predict(unseen: np.ndarray) -> np.ndarray:
        """The softmax of the decision values. It ranks the classes, but it is not calibrated."""
        values = model.decision_function(rbf_kernel(standardize(unseen).reshape(len(unseen), -1), training))
        odds = np.exp(values if values.ndim == 2 else np.column_stack([-values, values]))
        return odds / odds.sum(axis=1, keepdims=True)

    return predict
