"""The two calls into a method, under the same conditions for a fold and for a saved model."""

import ctypes
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np
from threadpoolctl import ThreadpoolController

from mer_train.catalog import find_method
from mer_train.errors import ExperimentError
from mer_train.methods import Model, Prediction, Run
from mer_train.samples import Inputs, Samples

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def fit(samples: Samples, run: Run) -> Model:
    module, pools = _load(run.method)
    with pools.limit(limits=run.threads):  # sums that are split over threads depend on how many there are
        return module.fit(samples, run)


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    module, pools = _load(run.method)
    with pools.limit(limits=run.threads):
        prediction = module.predict(model, inputs, run)
    if prediction.probabilities.shape != (len(inputs), run.classes):
        raise ExperimentError(
            f"{run.method} gave scores of shape {prediction.probabilities.shape} "
            f"for {len(inputs)} clips and {run.classes} classes."
        )
    if not np.isfinite(prediction.probabilities).all():
        raise ExperimentError(f"{run.method} diverged. Lower its rate.")
    return prediction


@cache
def _load(method: str) -> tuple[ModuleType, ThreadpoolController]:
    if sys.platform == "linux":
        # glibc hands each large array back to the kernel, and faulting it in again can take half of a step's time.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    return import_module(find_method(method).module), ThreadpoolController()
