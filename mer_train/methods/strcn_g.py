"""STRCN-G: the recurrent convolutional network on the flow from onset to apex."""

import numpy as np

from mer_train import training
from mer_train.catalog import Settings
from mer_train.inputs import check_flow, resize
from mer_train.methods import Model, Prediction, Run
from mer_train.methods.strcn import STRCN, fit_strcn
from mer_train.samples import Inputs, Samples


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    """In half precision, since fifty views of each clip fill a disk."""
    check_flow(feature)
    height, width = (max(1, side // settings["shrink"]) for side in feature.shape[:2])
    return resize(feature, height, width).astype(np.float16)


def fit(samples: Samples, run: Run) -> Model:
    training.start(run)
    return fit_strcn(STRCN(samples.inputs.shape[-1], run), samples, run)


def predict(model: Model, inputs: Inputs, run: Run) -> Prediction:
    return training.apply(STRCN(inputs.shape[-1], run), model, inputs, run)
