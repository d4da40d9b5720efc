"""RCN-A (Xia et al. 2020): one recurrent convolutional layer, and attention that has no parameters of its own."""

import numpy as np
import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import flow_image
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, NetworkSettings, NormBatch, Positive
from mer_train.nn import loop
from mer_train.nn.layers import AveragePool, Dropout, RecurrentConvolution, Standardize, channels_first


class Settings(NetworkSettings):
    epochs: Count = 20
    rate: Positive = 5e-4
    batch: NormBatch = 64
    size: Count = 60
    width: Count = 32
    pool: Count = 5
    attention: bool = True


class RCNA(nn.Module):
    def __init__(self, run: Run[Settings]) -> None:
        super().__init__()
        width, pool = run.settings.width, run.settings.pool
        self.attends = run.settings.attention
        self.standardize = Standardize(3)
        self.stem = nn.Sequential(nn.Conv2d(3, width, 5), nn.BatchNorm2d(width), nn.ReLU(inplace=True), *_shrink())
        self.recurrent = nn.Sequential(RecurrentConvolution(width, steps=2), *_shrink())
        self.pool = AveragePool(pool)
        self.linear = nn.Linear(width * pool**2, run.classes)

    def attention(self, early: Tensor) -> Tensor:
        """For each class, where its classifier's weights meet the early features, from 0 to 1; then their mean."""
        pooled = self.pool(early)
        maps = torch.einsum("nchw,kchw->nkhw", pooled, self.linear.weight.view(-1, *pooled.shape[1:]))
        maps = maps - maps.amin(dim=(2, 3), keepdim=True)
        return (maps / maps.amax(dim=(2, 3), keepdim=True).clamp_min(1e-12)).mean(dim=1, keepdim=True)

    def features(self, images: Tensor) -> Tensor:
        early = self.stem(channels_first(self.standardize(images)))
        late = self.pool(self.recurrent(early))
        return late * self.attention(early) if self.attends else late

    def forward(self, images: Tensor) -> Tensor:
        return self.linear(self.features(images).flatten(1))

    def heatmap(self, images: Tensor) -> Tensor:
        return self.features(images).mean(dim=1)


def _shrink() -> list[nn.Module]:
    return [nn.MaxPool2d(2), Dropout(0.5)]


def prepare(feature: np.ndarray, size: int) -> np.ndarray:
    image = flow_image(feature, size)
    if min(image.shape[:2]) < 8:
        raise InputError(f"it needs images of at least 8×8 pixels, not shape {image.shape}.")
    return image


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    network = RCNA(run).to(run.device)
    network.standardize.fit(samples.inputs)
    optimizer = torch.optim.SGD(network.parameters(), run.settings.rate, momentum=0.9)
    return loop.fit_classifier(network, samples, optimizer, run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(RCNA(run), model, inputs, run)
