"""A user's own scikit-learn estimator or `torch.nn.Module`, built anew for each training."""

import inspect
import random
import sys
from typing import Any

import numpy as np
from scipy.special import softmax

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import load_plugin
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import any_feature, channel_moments, standard_vectors
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.registry import PLUGIN, SHARED_SETTINGS, STATED, Settings


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    return any_feature(feature, settings["size"])


def fit(samples: Samples, run: Run) -> Model:
    if _is_network(built := _build(samples.inputs, run)):
        from mer_train.methods.custom_network import fit_network

        return fit_network(built, samples, run)
    # Only pickle could keep a fitted estimator, so its data is kept, and it is fitted when it has to predict.
    moments = channel_moments(samples.inputs)
    return moments | {"vectors": standard_vectors(moments, samples.inputs), "labels": samples.labels}


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    if _is_network(built := _build(inputs, run)):
        from mer_train.methods.custom_network import predict_network

        return predict_network(built, model, inputs, run)
    try:
        built.fit(model["vectors"], model["labels"])
    except ValueError as error:
        # scikit-learn checks settings only now. Its class for a bad one is private, and other errors may be bugs.
        if type(error).__name__ == "InvalidParameterError":
            raise InputError(f"{run.method} cannot take its settings: {error}") from error
        raise
    return Prediction(_probabilities(built, standard_vectors(model, inputs), run))


def _build(inputs: Inputs, run: Run) -> Any:
    factory = load_plugin(run.method)
    shape = inputs.shape
    offered = {"classes": run.classes, "num_classes": run.classes, "shape": (shape[-1], *shape[:-1])}
    if len(shape) < 3:
        offered["shape"] = shape
    named = inspect.signature(factory).parameters
    arguments = {key: value for key, value in offered.items() if key in named}
    arguments |= {key: value for key, value in run.settings.items() if key not in (*PLUGIN.defaults, STATED)}
    # For a network these are our loop's settings, and its own `rate` or `size` means something else. So only an
    # estimator gets those that have a default, if the user has stated them. Only building tells
    # which of the two a function makes.
    shared = {key: run.settings[key] for key in SHARED_SETTINGS if key in named}
    required = {key: value for key, value in shared.items() if named[key].default is inspect.Parameter.empty}
    shared = required | {key: value for key, value in shared.items() if key in run.settings.get(STATED, ())}
    had_torch = "torch" in sys.modules
    built = _construct(factory, arguments | required, run)
    if _is_network(built):
        # A factory that imports torch by itself has drawn its first weights without the seed.
        return built if had_torch else _construct(factory, arguments | required, run)
    if not (hasattr(built, "fit") and hasattr(built, "predict")):
        raise InputError(f"{run.method} gave a {type(built).__name__}, not a torch.nn.Module or an estimator.")
    if shared == required and had_torch == ("torch" in sys.modules):
        return built
    return _construct(factory, arguments | shared, run)


def _construct(factory: Any, arguments: dict[str, Any], run: Run) -> Any:
    try:
        inspect.signature(factory).bind(**arguments)
    except TypeError as error:
        raise InputError(f"{run.method} cannot be built from {arguments}: {error}") from error
    random.seed(run.seed)
    np.random.seed(run.seed)  # noqa: NPY002, which is what others' code draws from
    if torch := sys.modules.get("torch"):
        torch.manual_seed(run.seed)
    return factory(**arguments)


def _is_network(built: Any) -> bool:
    """Without importing torch, which an estimator's user may not have."""
    return "torch" in sys.modules and isinstance(built, sys.modules["torch"].nn.Module)


def _probabilities(estimator: Any, vectors: np.ndarray, run: Run) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(vectors))
    if hasattr(estimator, "decision_function"):
        values = estimator.decision_function(vectors)
        return softmax(values if values.ndim == 2 else np.column_stack([-values, values]), axis=1)
    predicted = np.asarray(estimator.predict(vectors))
    if not np.isin(predicted, np.arange(run.classes)).all():
        raise InputError(f"{run.method} predicts something other than the classes' numbers. Use a classifier.")
    return np.eye(run.classes)[predicted.astype(int)]
