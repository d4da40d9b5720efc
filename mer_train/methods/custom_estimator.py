"""Train a user's estimator.

Only pickle could save a fitted estimator. So the model holds the training data, and `predict` fits the estimator.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import standard_vectors, vector_moments
from mer_train.methods.base import Model, Run


def keep_samples(samples: Samples) -> Model:
    moments = vector_moments(samples.inputs)
    vectors = standard_vectors(moments, samples.inputs)
    return moments | {"vectors": vectors, "labels": samples.labels, "groups": samples.groups}


def predict_estimator(build: Callable[[], Any], model: Model, inputs: Inputs, run: Run) -> np.ndarray:
    """An action unit that is in no training clip, or in all, is not learnt."""
    labels, vectors = model["labels"], standard_vectors(model, inputs)
    if not run.multilabel:
        return _class_probabilities(_fit(build(), model, labels, run), vectors, run.classes, run)
    probabilities = np.tile(labels[0].astype(float), (len(vectors), 1))
    units = np.flatnonzero((labels != labels[0]).any(axis=0))
    if len(units) > 1 and _is_multilabel(estimator := build()):
        probabilities[:, units] = _unit_probabilities(_fit(estimator, model, labels[:, units], run), vectors)
    else:
        for unit in units:
            fitted = _fit(build(), model, labels[:, unit], run)
            probabilities[:, unit] = _class_probabilities(fitted, vectors, 2, run)[:, 1]
    return probabilities


def _fit(estimator: Any, model: Model, labels: np.ndarray, run: Run) -> Any:
    routed = _routes_groups(estimator)
    groups = (
        {"groups": model.get("groups")} if routed or "groups" in inspect.signature(estimator.fit).parameters else {}
    )
    try:
        with config_context(enable_metadata_routing=routed or None):
            estimator.fit(model["vectors"], labels.astype(int), **groups)
    except ValueError as error:
        # scikit-learn checks settings only now. Its error class for them is private. Other errors may be bugs.
        if type(error).__name__ == "InvalidParameterError":
            raise InputError(f"{run.method} has an invalid setting: {error}") from error
        raise
    return estimator


def _routes_groups(estimator: Any) -> bool:
    """Whether something inside it, such as a GroupKFold, asks for groups."""
    # Some of scikit-learn's own estimators, such as AdaBoost, do not route.
    with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
        return bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    return False


def _is_multilabel(estimator: Any) -> bool:
    if hasattr(estimator, "multilabel") or not hasattr(estimator, "__sklearn_tags__"):
        return getattr(estimator, "multilabel", False)
    tags = get_tags(estimator)
    return tags.classifier_tags is not None and (tags.classifier_tags.multi_label or tags.target_tags.multi_output)


def _class_probabilities(estimator: Any, vectors: np.ndarray, classes: int, run: Run) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(vectors))
    if hasattr(estimator, "decision_function"):
        values = estimator.decision_function(vectors)
        return softmax(values if values.ndim == 2 else np.column_stack([-values, values]), axis=1)
    predicted = np.asarray(estimator.predict(vectors))
    if not np.isin(predicted, np.arange(classes)).all():
        raise InputError(f"{run.method} predicts values that are not class numbers. Use a classifier.")
    return np.eye(classes)[predicted.astype(int)]


def _unit_probabilities(estimator: Any, vectors: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        values = estimator.predict_proba(vectors)
        # A forest gives both classes' probabilities for each unit.
        return np.column_stack([unit[:, 1] for unit in values]) if isinstance(values, list) else values
    if hasattr(estimator, "decision_function"):
        return expit(estimator.decision_function(vectors))
    return estimator.predict(vectors)
