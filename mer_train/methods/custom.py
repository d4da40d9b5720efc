"""A user's own scikit-learn estimator or `torch.nn.Module`, built again for each training."""

import inspect
import random
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ConfigDict

from mer_cache._shared.errors import InputError, suggest
from mer_cache._shared.plugins import load_plugin
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import any_feature
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.custom_estimator import keep_samples, predict_estimator
from mer_train.methods.registry import PASSED, SHARED_SETTINGS
from mer_train.methods.settings import Count, NetworkSettings, Positive


class Settings(NetworkSettings):
    """Any other setting is an argument of the user's class or function."""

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

    # If a network knows its number of epochs, its state after an earlier epoch may differ from a shorter training's.
    told = "epochs" in _arguments(samples.inputs, run)
    return fit_network(built, samples, replace(run, after_epoch=None) if told else run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    if not _is_network(built := _build(inputs, run)):
        return Prediction(predict_estimator(lambda: _build(inputs, run), model, inputs, run))
    from mer_train.methods.custom_network import predict_network

    return predict_network(built, model, inputs, run)


def check_factory(factory: Any) -> Callable[..., Any]:
    """Refuses a model that is already built, because it would carry what it learnt from one fold into the next."""
    if not callable(factory) or (not isinstance(factory, type) and hasattr(factory, "state_dict")):
        raise InputError(
            f"each fold needs a new model, so give the class {type(factory).__name__} or a function that builds the "
            "model, and not a model that is already built."
        )
    return factory


def _build(inputs: Inputs, run: Run[Settings]) -> Any:
    arguments = _arguments(inputs, run)
    if _is_network(built := _construct(arguments, run)):
        return built
    if not (hasattr(built, "fit") and hasattr(built, "predict")):
        raise InputError(
            f"{run.method} returned {type(built).__name__}. It must return a torch.nn.Module, or an estimator with "
            "the methods `fit` and `predict`."
        )
    # The settings of our training loop mean nothing for an estimator, so they can only be meant for its **kwargs.
    rest = {key: getattr(run.settings, key) for key in getattr(run.settings, PASSED) if key not in (*arguments, "size")}
    takes_any = any(argument.kind is argument.VAR_KEYWORD for argument in _signature(run).parameters.values())
    return _construct(arguments | rest, run) if rest and takes_any else built


def _construct(arguments: dict[str, Any], run: Run[Settings]) -> Any:
    try:
        _signature(run).bind(**arguments)
    except TypeError as error:
        raise _build_error(arguments, run, error) from error
    random.seed(run.seed)
    np.random.seed(run.seed)  # noqa: NPY002, because users' code draws from the global generator
    if torch := sys.modules.get("torch"):
        torch.manual_seed(run.seed)
    built = _factory(run)(**arguments)
    # If the factory has just imported torch, it drew the initial weights without the seed.
    return _construct(arguments, run) if not torch and "torch" in sys.modules else built


def _build_error(arguments: dict[str, Any], run: Run[Settings], error: TypeError) -> InputError:
    named = _signature(run).parameters
    if unknown := [key for key in arguments if key not in named and repr(key) in str(error)]:
        return InputError(
            f"{run.method} has no argument {unknown[0]!r}. {suggest(unknown[0], named)} The settings of the training "
            "loop are `epochs`, `rate` (the learning rate) and `batch` (the batch size)."
        )
    return InputError(
        f"{run.method} cannot be built: {error}. Give the value with --set NAME=VALUE, or give the argument a default. "
        "The trainer passes the number of classes as `classes` or `num_classes`, and the input's shape as `shape`."
    )


def _factory(run: Run[Settings]) -> Callable[..., Any]:
    return run.factory or check_factory(load_plugin(run.method))


def _signature(run: Run[Settings]) -> inspect.Signature:
    return inspect.signature(_factory(run))


def _arguments(inputs: Inputs, run: Run[Settings]) -> dict[str, Any]:
    """The factory gets its own settings. It gets the data's sizes and the loop's settings only if it names them."""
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
