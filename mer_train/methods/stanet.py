"""STANet (Li et al. 2020), reconstructed from its abstract: spatial, then temporal attention on a flow sequence."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import resize
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, NetworkSettings, NormBatch, Positive, PositiveOrZero
from mer_train.nn import loop
from mer_train.nn.layers import Standardize, channels_first, convolution
from mer_train.nn.losses import classification_loss
from mer_train.nn.resnet import WIDTH, Trunk

MARGIN = 216 / 192  # of the frame that a crop is cut from
# For each setting, the augmentations that training draws from. Testing uses the first.
CHOICES: dict[str, tuple[Any, ...]] = {
    "scales": (1.0, 0.9, 1.1),
    "crops": ((0.5, 0.5), (0, 0), (0, 1), (1, 0), (1, 1)),
    "flips": (False, True),
}


class Settings(NetworkSettings):
    epochs: Count = 30
    rate: Positive = 1e-5
    batch: NormBatch = 8
    decay: PositiveOrZero = 1e-4
    l1: PositiveOrZero = 1e-8
    size: Count = 192
    init: Literal["imagenet", "random"] = "imagenet"
    spatial: bool = True
    temporal: bool = True
    crops: bool = True
    scales: bool = True
    flips: bool = False


class SpatialAttention(nn.Module):
    """Two steps down and two up, with skips, to a mask from 0 to 1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(convolution(width, width, 3) for _ in range(2))
        self.mask = nn.Conv2d(width, 1, 1)

    def forward(self, maps: Tensor) -> Tensor:
        skips = []
        for step in self.down:
            skips.append(step(maps))
            maps = max_pool2d(skips[-1], 2, ceil_mode=True)
        for skip in reversed(skips):
            maps = skip + interpolate(maps, skip.shape[2:], mode="bilinear")
        return self.mask(maps).sigmoid()


class STANet(nn.Module):
    def __init__(self, run: Run[Settings], fresh: bool) -> None:
        super().__init__()
        self.settings = settings = run.settings
        self.standardize = Standardize(2)
        self.trunk = Trunk(2, run if fresh else None)
        self.spatial = SpatialAttention(64) if settings.spatial else None
        self.temporal = (
            nn.Sequential(nn.Linear(WIDTH, 128), nn.Tanh(), nn.Linear(128, 1)) if settings.temporal else None
        )
        self.linear = nn.Linear(WIDTH, run.classes)

    def attend(self, sequences: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, each frame's mask (or else its activation), and the frames' weights."""
        cuts = torch.stack([cut(sequence, self.settings, self.training) for sequence in sequences])
        maps = self.trunk.early(channels_first(self.standardize(cuts.flatten(0, 1))))
        masks = self.spatial(maps) if self.spatial else maps.mean(dim=1, keepdim=True)
        maps = maps * (1 + masks) if self.spatial else maps
        frames = self.trunk.late(maps).mean(dim=(2, 3)).unflatten(0, cuts.shape[:2])
        weights = (self.temporal(frames) if self.temporal else torch.zeros_like(frames[..., :1])).softmax(dim=1)
        return self.linear((weights * frames).sum(dim=1)), masks[:, 0].unflatten(0, cuts.shape[:2]), weights

    def forward(self, sequences: Tensor) -> Tensor:
        return self.attend(sequences)[0]

    def heatmap(self, sequences: Tensor) -> Tensor:
        """The weighted sum of the frames' masks, padded to the full frame from which the centre was cut."""
        _, masks, weights = self.attend(sequences)
        maps = (masks * weights[..., None]).sum(dim=1)
        return nn.functional.pad(maps, [round(maps.shape[-1] * (MARGIN - 1) / 2)] * 4, mode="replicate")


def cut(sequence: Tensor, settings: Settings, augment: bool) -> Tensor:
    """From T×H×W×2 to T×size×size×2: the centre, or in training a random scale, corner and flip."""
    scale, place, flip = (
        choices[int(torch.randint(len(choices), ())) if augment and getattr(settings, name) else 0]
        for name, choices in CHOICES.items()
    )
    size = settings.size
    side = max(size, round(size * MARGIN * scale))
    frames = interpolate(channels_first(sequence), (side, side), mode="bilinear").permute(0, 2, 3, 1)
    top, left = (round(fraction * (side - size)) for fraction in place)
    frames = frames[:, top : top + size, left : left + size] * scale
    return frames.flip(2) * frames.new_tensor([-1, 1]) if flip else frames


def prepare(feature: np.ndarray, size: int) -> np.ndarray:
    if feature.ndim != 4 or feature.shape[3] != 2:
        raise InputError(f"it needs a flow sequence, T×H×W×2, not shape {feature.shape}.")
    height, width = (min(side, round(size * MARGIN)) for side in feature.shape[1:3])
    return resize(feature, height, width).astype(np.float16)


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    settings = run.settings
    network = STANet(run, fresh=True).to(run.device)
    network.standardize.fit(samples.inputs)

    def loss(sequences: Tensor, labels: Tensor) -> Tensor:
        logits, masks, _ = network.attend(sequences)
        sparsity = settings.l1 * masks.sum() / len(labels) if network.spatial else 0
        return classification_loss(logits, labels, run) + sparsity

    optimizer = torch.optim.Adam(network.parameters(), settings.rate, weight_decay=settings.decay, fused=True)
    loop.train(loop.reader(samples.inputs, run.device), samples.labels, loss, optimizer, run, network=network)
    return loop.state(network)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(STANet(run, fresh=False), model, inputs, run)
