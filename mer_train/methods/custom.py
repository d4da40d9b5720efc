"""A user's own scikit-learn estimator or `torch.nn.Module`, built anew for each training."""

import inspect
import random
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ConfigDict

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import load_plugin
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import any_feature
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.custom_estimator import keep_samples, predict_estimator
from mer_train.methods.registry import PASSED, SHARED_SETTINGS
from mer_train.methods.settings import Count, NetworkSettings, Positive


class Settings(NetworkSettings):
    """Any others are the arguments of the user's class or function."""

    model_config = ConfigDict(extra="allow")

    epochs: Count = 100
    rate: Positive = 1e-3
    batch: Count = 32
    size: Count = 28


def prepare(feature: np.ndarray, size: int) -> np.ndarray:
    return any_feature(feature, size)


def fit(samples: Samples, run: Run[Settings]) -> Model:
    if not _is_network(built := _build(samples.inputs, run)):
        return keep_samples(samples)
    from mer_train.methods.custom_network import fit_network

    # A network that is told its number of epochs may not pass through what fewer would give.
    told = "epochs" in _arguments(samples.inputs, run)
    return fit_network(built, samples, replace(run, after_epoch=None) if told else run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    if not _is_network(built := _build(inputs, run)):
        return Prediction(predict_estimator(lambda: _build(inputs, run), model, inputs, run))
    from mer_train.methods.custom_network import predict_network

    return predict_network(built, model, inputs, run)


def _build(inputs: Inputs, run: Run[Settings]) -> Any:
    arguments = _arguments(inputs, run)
    if _is_network(built := _construct(arguments, run)):
        return built
    if not (hasattr(built, "fit") and hasattr(built, "predict")):
        raise InputError(f"{run.method} gave a {type(built).__name__}, not a torch.nn.Module or an estimator.")
    # The settings of our training loop mean nothing for an estimator, so they can only be meant for its **kwargs.
    rest = {key: getattr(run.settings, key) for key in getattr(run.settings, PASSED) if key not in (*arguments, "size")}
    takes_any = any(argument.kind is argument.VAR_KEYWORD for argument in _signature(run).parameters.values())
    return _construct(arguments | rest, run) if rest and takes_any else built


def _construct(arguments: dict[str, Any], run: Run[Settings]) -> Any:
    try:
        _signature(run).bind(**arguments)
    except TypeError as error:
        raise InputError(f"{run.method} cannot be built from {arguments}: {error}") from error
    random.seed(run.seed)
    np.random.seed(run.seed)  # noqa: NPY002, which is what others' code draws from
    if torch := sys.modules.get("torch"):
        torch.manual_seed(run.seed)
    built = (run.factory or load_plugin(run.method))(**arguments)
    # A factory that imports torch by itself has drawn its first weights without the seed.
    return _construct(arguments, run) if not torch and "torch" in sys.modules else built


def _signature(run: Run[Settings]) -> inspect.Signature:
    return inspect.signature(run.factory or load_plugin(run.method))


def _arguments(inputs: Inputs, run: Run[Settings]) -> dict[str, Any]:
    """What it names of the data, its own settings, and those of ours that it names and that the user gave."""
    named = _signature(run).parameters
    own = dict(run.settings.model_extra or {})
    passed = own.pop(PASSED)
    shapes = [(p.shape[-1], *p.shape[:-1]) if len(p.shape) > 2 else p.shape for p in inputs.parts]
    offered = {"classes": run.classes, "num_classes": run.classes, "shape": shapes[0], "shapes": shapes}
    for key in SHARED_SETTINGS:
        if key in passed or (key in named and named[key].default is inspect.Parameter.empty):
            offered[key] = getattr(run.settings, key)
    return {key: value for key, value in offered.items() if key in named} | own


def _is_network(built: Any) -> bool:
    """Without importing torch, which an estimator's user may not have."""
    return "torch" in sys.modules and isinstance(built, sys.modules["torch"].nn.Module)
