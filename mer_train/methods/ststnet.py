"""STSTNet (Liong et al. 2019): three shallow streams over a 28×28 image of u, v and strain."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import flow_image
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, NetworkSettings, Positive
from mer_train.nn import loop
from mer_train.nn.layers import Dropout, Standardize, channels_first

FILTERS = 3 + 5 + 8
MOMENTUM = 0.1


class Settings(NetworkSettings):
    epochs: Count = 800
    rate: Positive = 5e-5
    batch: Count = 256


class STSTNet(nn.Module):
    """The streams have the same kernel and every step treats channels apart, so they are one convolution."""

    def __init__(self, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        self.standardize = Standardize(3)
        self.convolution = nn.Conv2d(3, FILTERS, 3, padding=1)
        self.norm = nn.BatchNorm2d(FILTERS, momentum=MOMENTUM)
        self.dropout = Dropout(0.5)
        self.linear = nn.Linear(FILTERS * ((shape[0] + 2) // 3 // 2) * ((shape[1] + 2) // 3 // 2), classes)

    def streams(self, images: Tensor) -> Tensor:
        return self.convolution(channels_first(self.standardize(images)))

    def pooled(self, maps: Tensor) -> Tensor:
        """ReLU, batch norm and max-pool. A positive scale commutes with the pool, after which it costs an eighth."""
        norm = self.norm
        if not self.training or maps.is_cuda or norm.weight.min() <= 0:
            return nn.functional.max_pool2d(norm(maps.relu_()), 3, padding=1)
        peaks, mean, variance = PeaksAndMoments.apply(maps)
        count = maps.numel() // FILTERS
        with torch.no_grad():
            norm.get_buffer("running_mean").lerp_(mean, MOMENTUM)
            norm.get_buffer("running_var").lerp_(variance * count / (count - 1), MOMENTUM)
        scale = norm.weight * (variance + norm.eps).rsqrt()
        return peaks * scale[:, None, None] + (norm.bias - mean * scale)[:, None, None]

    def forward(self, images: Tensor) -> Tensor:
        return self.linear(nn.functional.avg_pool2d(self.dropout(self.pooled(self.streams(images))), 2).flatten(1))

    def heatmap(self, images: Tensor) -> Tensor:
        return self.streams(images).relu_().mean(dim=1)


class PeaksAndMoments(torch.autograd.Function):
    """The max-pool of rectified maps, and each channel's mean and variance, in few passes. It overwrites the maps."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        active = maps.detach().relu_()
        peaks, places = nn.functional.max_pool2d(active, 3, padding=1, return_indices=True)
        values = active.permute(0, 2, 3, 1).reshape(-1, FILTERS)
        mean = values.view(len(maps), -1).sum(dim=0).view(-1, FILTERS).sum(dim=0) / len(values)
        variance = (values.T @ values).diagonal() / len(values) - mean**2
        context.save_for_backward(values, places, mean)
        context.shape = maps.shape
        return peaks, mean, variance.clamp_min(0)

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> Tensor:
        (values, places, mean), (of_peaks, of_mean, of_variance) = context.saved_tensors, slopes
        count, _, height, width = context.shape
        gain = 2 * of_variance / len(values)
        # Along whole rows of an image: 16 channels at a time would leave the vector units waiting.
        slope = values.view(-1, width * FILTERS) * gain.repeat(width)
        slope += (of_mean / len(values) - gain * mean).repeat(width)
        by_place = (tensor.flatten(2).transpose(1, 2) for tensor in (places, of_peaks))
        slope.view(count, -1, FILTERS).scatter_add_(1, *by_place)
        return channels_first(slope.view_as(values).mul_(values.sign_()).view(count, height, width, FILTERS))


def prepare(feature: np.ndarray) -> np.ndarray:
    image = flow_image(feature, 28)
    if min(image.shape[:2]) < 4:
        raise InputError(f"it needs images of at least 4×4 pixels, not shape {image.shape}.")
    return image


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    network = STSTNet(samples.inputs.shape, run.classes).to(run.device)
    network.standardize.fit(samples.inputs)
    optimizer = torch.optim.Adam(network.parameters(), run.settings.rate, fused=True)
    return loop.fit_classifier(network, samples, optimizer, run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(STSTNet(inputs.shape, run.classes), model, inputs, run)
