"""A support vector machine with an RBF kernel, whose classes weigh the same."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import any_feature, channel_moments, standard_vectors
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.registry import Settings
from mer_train.methods.svms import fit_svm, predict_svm


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    return any_feature(feature, settings["size"])


def fit(samples: Samples, run: Run) -> Model:
    model = channel_moments(samples.inputs)
    return model | fit_svm(standard_vectors(model, samples.inputs), samples.labels, rbf_kernel, run)


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    return Prediction(predict_svm(model, standard_vectors(model, inputs), rbf_kernel, run))
