"""A support vector machine with an RBF kernel, whose classes weigh the same."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import any_feature, standard_vectors, vector_moments
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, MethodSettings, Positive
from mer_train.methods.svms import fit_svm, predict_svm


class Settings(MethodSettings):
    size: Count = 28
    c: Positive = 10.0


def prepare(feature: np.ndarray, size: int) -> np.ndarray:
    return any_feature(feature, size)


def fit(samples: Samples, run: Run[Settings]) -> Model:
    model = vector_moments(samples.inputs)
    return model | fit_svm(standard_vectors(model, samples.inputs, even=True), samples.labels, rbf_kernel, run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return Prediction(predict_svm(model, standard_vectors(model, inputs, even=True), rbf_kernel, run))
