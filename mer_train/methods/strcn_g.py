"""STRCN-G: the recurrent convolutional network on the flow from onset to apex."""

import numpy as np

from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import check_flow, resize
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.registry import Settings
from mer_train.methods.strcn import STRCN, fit_strcn
from mer_train.nn import loop


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    """In half precision, since fifty views of each clip fill a disk."""
    check_flow(feature)
    height, width = (max(1, side // settings["shrink"]) for side in feature.shape[:2])
    return resize(feature, height, width).astype(np.float16)


def fit(samples: Samples, run: Run) -> Model:
    loop.start(run)
    return fit_strcn(STRCN(samples.inputs.shape[-1], run), samples, run)


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    return loop.apply(STRCN(inputs.shape[-1], run), model, inputs, run)
