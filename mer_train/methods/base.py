"""What a method is, and the two calls into it, under the same conditions for a fold and for a saved model.

A method's file has three functions:

- `prepare(feature, settings)` turns one view of one clip into an input. It sees no other clip and no label.
- `fit(samples, run)` gives a `Model`. The samples are those of the training clips alone, and have every class.
- `predict(model, inputs, run)` gives a `Prediction`. It is given no label.

It may also name in `EXTRAS` what is stored beside the feature and should be read into `samples.extras`.
"""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import is_plugin, load_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.registry import Settings, find_method
from mer_train.process import restoring_state

# All that was learnt, as plain arrays, so that it can be saved and read without pickle.
Model = dict[str, np.ndarray]


@dataclass(frozen=True)
class Run:
    """One training of one model. `losses` gathers each epoch's mean loss, by the name of its phase."""

    method: str
    settings: Settings
    classes: int
    seed: int
    device: str = "cpu"
    threads: int = 1
    weights: Path = DEFAULT_FOLDER
    progress: bool = False
    losses: dict[str, list[float]] = field(default_factory=dict)


class Prediction(NamedTuple):
    """N×classes probabilities, and from some networks N×h×w maps of where they looked."""

    probabilities: np.ndarray
    heatmaps: np.ndarray | None = None


def method_module(method: str) -> ModuleType:
    return import_module(find_method(method).module)


def fit(samples: Samples, run: Run) -> Model:
    module, pools = _load(run.method)
    # Sums that are split over threads depend on how many there are.
    with restoring_state(run.device), pools.limit(limits=run.threads):
        return module.fit(samples, run)


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    module, pools = _load(run.method)
    with restoring_state(run.device), pools.limit(limits=run.threads):
        prediction = module.predict(model, inputs, run)
    if prediction.probabilities.shape != (len(inputs), run.classes):
        raise InputError(
            f"{run.method} gave scores of shape {prediction.probabilities.shape} "
            f"for {len(inputs)} clips and {run.classes} classes."
        )
    if not np.isfinite(prediction.probabilities).all():
        raise InputError(f"{run.method} diverged. Set a lower learning rate, which is the setting `rate`.")
    return prediction


@cache
def _load(method: str) -> tuple[ModuleType, ThreadpoolController]:
    """The controller comes last, because it knows only the libraries that are already loaded."""
    if is_plugin(method):
        load_plugin(method)
    return method_module(method), ThreadpoolController()
