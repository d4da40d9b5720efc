"""The interface of a method. All calls go through here, so a fold and a saved model run under the same conditions.

A method's file has a pydantic class `Settings`, and three functions:

- `prepare(feature, ...)` turns one view of one clip into an input. It sees no other clip and no label. Its other
  arguments are the settings that it needs, by their names.
- `fit(samples, run)` gives a `Model`. The samples are those of the training clips alone, and have every class. An
  action unit may be in none of them, or in all.
- `predict(model, inputs, run)` gives a `Prediction`. It is given no label.

Two more names are optional:

- `EXTRAS` lists arrays that are stored beside the feature. They are read into `samples.extras`.
- `predict_splits(inputs, splits, run)` lets the folds share work. It returns the probabilities for each `Split` that
  `fit` and `predict` would give. The `rows` of a split's inputs index `inputs`, and its classes are numbered without
  gaps.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import is_plugin, load_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.registry import find_method
from mer_train.methods.settings import MethodSettings
from mer_train.process import restoring_state

# All that was learnt, as plain arrays, so that it can be saved and read without pickle.
Model = dict[str, np.ndarray]
S_co = TypeVar("S_co", bound=MethodSettings, covariant=True)


@dataclass(frozen=True)
class Run(Generic[S_co]):
    """One training of one model. `losses` gathers each epoch's mean loss, by the name of its phase.

    With `multilabel`, the `classes` are action units, each with a probability of its own.

    A method may call `after_epoch` with the number of finished epochs and a function that returns the current model.
    It must do so only if a training of that many epochs would give the same model.
    """

    method: str
    settings: S_co
    classes: int
    seed: int
    device: str = "cpu"
    threads: int = 1
    weights: Path = DEFAULT_FOLDER
    multilabel: bool = False
    factory: Callable[..., Any] | None = None
    progress: bool = False
    losses: dict[str, list[float]] = field(default_factory=dict)
    after_epoch: Callable[[int, Callable[[], Model]], None] | None = None


class Split(NamedTuple):
    training: Samples
    tested: Inputs


class Prediction(NamedTuple):
    """N×classes probabilities, and from some networks N×h×w maps of their attention or activation."""

    probabilities: np.ndarray
    heatmaps: np.ndarray | None = None


class DivergedError(InputError):
    @classmethod
    def of(cls, run: Run) -> "DivergedError":
        return DivergedError(
            f"{run.method} diverged: its loss or its output is NaN or infinite. Lower the learning rate, `rate`."
        )


def method_module(method: str) -> ModuleType:
    return import_module(find_method(method).module)


def shares_work(method: str) -> bool:
    return hasattr(method_module(method), "predict_splits")


def fit(samples: Samples, run: Run) -> Model:
    with _calling(run) as module:
        return module.fit(samples, run)


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    with _calling(run) as module:
        prediction = module.predict(model, inputs, run)
    if prediction.probabilities.shape != (len(inputs), run.classes):
        raise InputError(
            f"{run.method} returned probabilities of shape {prediction.probabilities.shape}, but they must have shape "
            f"{(len(inputs), run.classes)}: a row for each clip and a column for each class."
        )
    if not np.isfinite(prediction.probabilities).all():
        raise DivergedError.of(run)
    return prediction


def predict_splits(inputs: Inputs, splits: Sequence[Split], run: Run) -> list[np.ndarray]:
    with _calling(run) as module:
        return module.predict_splits(inputs, splits, run)


@contextmanager
def _calling(run: Run) -> Iterator[ModuleType]:
    try:
        module, pools = _load(run.method, by_name=run.factory is None)
        # The rounding of a sum depends on the number of threads.
        with restoring_state(run.device), pools.limit(limits=run.threads):
            yield module
    except OSError as error:
        if is_plugin(run.method):  # the command shows no traceback for an OSError, but the user needs it
            raise RuntimeError(f"{run.method} failed: {error}") from error
        raise


@cache
def _load(method: str, by_name: bool) -> tuple[ModuleType, ThreadpoolController]:
    """The controller comes last, because it knows only the libraries that are already loaded."""
    if by_name and is_plugin(method):
        load_plugin(method)
    return method_module(method), ThreadpoolController()
