"""STRCN-G: the recurrent convolutional network on the flow from onset to apex."""

import numpy as np

from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import check_flow, resize
from mer_train.methods import strcn
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count
from mer_train.nn import loop


class Settings(strcn.Settings):
    shrink: Count = 1


def prepare(feature: np.ndarray, shrink: int) -> np.ndarray:
    """In half precision, since fifty views of each clip fill a disk."""
    check_flow(feature)
    height, width = (max(1, side // shrink) for side in feature.shape[:2])
    return resize(feature, height, width).astype(np.float16)


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    return strcn.fit_strcn(strcn.STRCN(samples.inputs.shape[-1], run), samples, run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(strcn.STRCN(inputs.shape[-1], run), model, inputs, run)
