"""STRCN-A: the recurrent convolutional network on a matrix of the most active pixels by time."""

import numpy as np
import torch
from scipy.ndimage import binary_dilation, binary_erosion
from torch import Tensor

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.methods import strcn
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Fraction
from mer_train.nn import loop

EXTRAS = ("difference",)


class Settings(strcn.Settings):
    mask: Fraction = 0.25
    relative: bool = False


class STRCNA(strcn.STRCN):
    mask: Tensor

    def __init__(self, mask: np.ndarray, run: Run[Settings]) -> None:
        super().__init__(3, run)
        self.register_buffer("mask", torch.from_numpy(mask))

    def arrange(self, inputs: Tensor) -> Tensor:
        """From N×T×H×W×3 to N×pixels×T×3."""
        return inputs[:, :, self.mask].transpose(1, 2).contiguous()

    def heatmap(self, inputs: Tensor) -> Tensor:
        """Each masked pixel gets the activation of the row that it went into."""
        rows = super().heatmap(inputs).mean(dim=2)[:, None]
        maps = inputs.new_zeros(len(inputs), *self.mask.shape)
        maps[:, self.mask] = torch.nn.functional.interpolate(rows, int(self.mask.sum()))[:, 0]
        return maps


def activity_mask(differences: np.ndarray, fraction: float) -> np.ndarray:
    """The `fraction` of the pixels that change most in N×H×W maps, after an opening with a disk of radius 1."""
    mean = differences.mean(axis=0)
    active = mean >= np.quantile(mean, 1 - fraction)
    opened = binary_dilation(binary_erosion(active, border_value=1))
    return opened if opened.any() else active


def prepare(feature: np.ndarray, relative: bool) -> np.ndarray:
    if feature.ndim != 4 or feature.shape[3] != 3:
        raise InputError(f"it needs the frames of a volume stage, T×H×W×3, not shape {feature.shape}.")
    return (feature.astype(np.float32) - feature[0]).astype(np.float16) if relative else feature


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    return strcn.fit_strcn(STRCNA(activity_mask(samples.extras["difference"], run.settings.mask), run), samples, run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(STRCNA(model["mask"], run), model, inputs, run)
