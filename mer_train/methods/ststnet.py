"""STSTNet (Liong et al. 2019): three shallow streams over a 28×28 image of u, v and strain."""

import numpy as np
import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import flow_image
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, NetworkSettings, Positive
from mer_train.nn import loop
from mer_train.nn.fused_streams import run_streams
from mer_train.nn.layers import Standardize, channels_first

FILTERS = (3, 5, 8)


class Settings(NetworkSettings):
    epochs: Count = 800
    rate: Positive = 5e-5
    batch: Count = 256


def stream(filters: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(3, filters, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.BatchNorm2d(filters),
        nn.MaxPool2d(kernel_size=3, stride=3, padding=1),
        nn.Dropout(0.5),
    )


class STSTNet(nn.Module):
    def __init__(self, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        height, width = ((side + 2) // 3 // 2 for side in shape[:2])  # after both pools: 5×5 from 28×28
        self.standardize = Standardize(3)
        self.streams = nn.ModuleList(stream(filters) for filters in FILTERS)
        self.pool = nn.AvgPool2d(kernel_size=2, stride=2)
        self.linear = nn.Linear(sum(FILTERS) * height * width, classes)

    def forward(self, images: Tensor) -> Tensor:
        images = channels_first(self.standardize(images))
        # The same as self.pool(torch.cat([layers(images) for layers in self.streams], dim=1)), but faster on a CPU.
        maps = run_streams(self.streams, self.pool, images)
        return self.linear(maps.flatten(1))

    def heatmap(self, images: Tensor) -> Tensor:
        """The mean of all filters after the ReLU."""
        images = channels_first(self.standardize(images))
        return torch.cat([layers[:2](images) for layers in self.streams], dim=1).mean(dim=1)  # type: ignore[index]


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
    return loop.apply(STSTNet(inputs.shape, run.classes), _split_streams(model), inputs, run)


def _split_streams(model: Model) -> Model:
    """Models of earlier releases have one `convolution` and one `norm` for all streams."""
    result = dict(model)
    for name, values in model.items():
        layer, _, key = name.partition(".")
        if layer in ("convolution", "norm"):
            del result[name]
            for number, part in enumerate(np.split(values, [3, 8]) if values.ndim else [values] * 3):
                result[f"streams.{number}.{0 if layer == 'convolution' else 2}.{key}"] = part
    return result
