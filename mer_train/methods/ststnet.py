"""STSTNet (Liong et al. 2019): three shallow streams over a 28×28 image of u, v and strain."""

import numpy as np
import torch
from torch import nn

from mer_train.catalog import Settings
from mer_train.errors import ExperimentError
from mer_train.inputs import flow_image
from mer_train.methods import Predictor
from mer_train.training import train_network

FILTERS = 3 + 5 + 8


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    image = flow_image(feature, 28)
    if min(image.shape[:2]) < 4:
        raise ExperimentError(f"ststnet needs images of at least 4×4 pixels, not shape {image.shape}.")
    return image


def network(height: int, width: int, classes: int) -> nn.Module:
    """The streams have the same kernel and every step treats channels apart, so they are one convolution."""
    cells = ((height + 2) // 3 // 2) * ((width + 2) // 3 // 2)
    return nn.Sequential(
        nn.Conv2d(3, FILTERS, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.BatchNorm2d(FILTERS),
        nn.MaxPool2d(3, padding=1),
        nn.Dropout(0.5),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(FILTERS * cells, classes),
    )


def fit(inputs: np.ndarray, labels: np.ndarray, classes: int, settings: Settings, seed: int, device: str) -> Predictor:
    torch.manual_seed(seed)
    return train_network(network(inputs.shape[1], inputs.shape[2], classes), inputs, labels, settings, device)
