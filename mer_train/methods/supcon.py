"""MER-Supcon (Zhi et al. 2022): supervised contrastive learning on colour-coded flow, then a linear classifier."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torchvision.transforms import v2
from torchvision.utils import flow_to_image

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import check_flow, is_flow, resize
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, NetworkSettings, NormBatch, Positive, PositiveOrZero
from mer_train.nn import loop
from mer_train.nn.layers import channels_first
from mer_train.nn.losses import classification_loss
from mer_train.nn.resnet import WIDTH, Trunk

RARE_FACTOR = 4  # magnifications from this one up only add to the smaller classes


class Settings(NetworkSettings):
    epochs: Count = 70
    rate: Positive = 1e-4
    batch: NormBatch = 20
    decay: PositiveOrZero = 1e-4
    size: Count = 224
    init: Literal["imagenet", "random"] = "imagenet"
    contrastive: bool = True
    temperature: Positive = 0.07
    erasing: bool = True
    normalize: bool = True
    balance: bool = True
    linear_epochs: Count = 20
    linear_rate: Positive = 1e-3


class Supcon(nn.Module):
    def __init__(self, run: Run[Settings], fresh: bool) -> None:
        super().__init__()
        self.normalizes = run.settings.normalize and run.settings.contrastive
        self.trunk = Trunk(3, run if fresh else None)
        self.linear = nn.Linear(WIDTH, run.classes)

    def encode(self, images: Tensor) -> Tensor:
        """From N×3×H×W in 0..1 to N×512."""
        features = self.trunk.late(self.trunk.early(images)).mean(dim=(2, 3))
        # The paper's learning rates suit values near 1. On unit vectors, the classifier learns only the largest class.
        return nn.functional.normalize(features) * WIDTH**0.5 if self.normalizes else features

    def forward(self, stored: Tensor) -> Tensor:
        return self.linear(self.encode(_images(stored)))

    def heatmap(self, stored: Tensor) -> Tensor:
        return self.trunk.late(self.trunk.early(_images(stored))).mean(dim=1)


def contrastive_loss(embeddings: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Every row must have another with its class or its action units, as two views of each image ensure."""
    unit, own = nn.functional.normalize(embeddings), torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    log_probabilities = (unit @ unit.T / temperature).masked_fill(own, -torch.inf).log_softmax(dim=1)
    positive = (labels[:, None] == labels).view(*own.shape, -1).all(dim=2) & ~own
    return -(log_probabilities.masked_fill(~positive, 0).sum(dim=1) / positive.sum(dim=1)).mean()


def balanced(samples: Samples) -> Samples:
    largest = np.bincount(samples.labels[samples.main]).argmax()
    strong = np.array([float(view.get("factor", 0)) >= RARE_FACTOR for view in samples.views])
    return samples.subset(~strong | (samples.labels != largest))


def prepare(feature: np.ndarray, size: int) -> np.ndarray:
    """The Middlebury colours of the flow over its largest magnitude. A ready-made image must be uint8."""
    check_flow(feature)
    if is_flow(feature):
        feature = flow_to_image(torch.from_numpy(feature.astype(np.float32)).permute(2, 0, 1)).permute(1, 2, 0).numpy()
    elif feature.dtype != np.uint8:
        raise InputError(f"a ready-made image must be uint8, not {feature.dtype}.")
    return resize(feature, size, size).round().astype(np.uint8)


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    settings = run.settings
    samples = balanced(samples) if settings.balance and not run.multilabel else samples
    network = Supcon(run, fresh=True).to(run.device)
    head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 128)).to(run.device)
    augment = v2.Compose(
        [
            v2.RandomHorizontalFlip(),
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], p=0.5),
            v2.RandomGrayscale(p=0.2),
            v2.RandomErasing(p=0.2 * settings.erasing, scale=(0.02, 0.16), ratio=(0.5, 2)),
        ]
    )

    def loss(stored: Tensor, labels: Tensor) -> Tensor:
        views = torch.stack([augment(image) for image in [*_images(stored)] * 2])
        features = network.encode(views.contiguous(memory_format=torch.channels_last))
        twice = torch.cat([labels, labels])
        if settings.contrastive:
            return contrastive_loss(head(features), twice, settings.temperature)
        return classification_loss(network.linear(features), twice, run)

    def halving(epoch: int) -> float:
        return 0.5 ** sum(70 * epoch >= milestone * settings.epochs for milestone in (50, 60))

    parameters = [*network.parameters(), *head.parameters()]
    optimizer = torch.optim.SGD(parameters, settings.rate, momentum=0.9, weight_decay=settings.decay)
    read = loop.reader(samples.inputs, run.device)
    phase = "contrastive" if settings.contrastive else "training"
    loop.train(read, samples.labels, loss, optimizer, run, phase=phase, scheduler=LambdaLR(optimizer, halving))
    if settings.contrastive:
        with torch.no_grad():
            # The encoder is frozen and only flips are left, so each image is encoded twice, not once an epoch.
            batches = map(_images, map(read, torch.arange(len(samples)).split(settings.batch)))
            encode = network.eval().encode
            features = torch.cat([torch.stack([encode(batch), encode(batch.flip(3))], dim=1) for batch in batches])
        _fit_linear(network.linear, features, samples.labels, run)
    return loop.state(network)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(Supcon(run, fresh=False), model, inputs, run)


def _fit_linear(linear: nn.Linear, features: Tensor, labels: np.ndarray, run: Run[Settings]) -> None:
    loop.train(
        lambda batch: features[batch, torch.randint(2, batch.shape)],
        labels,
        lambda batch, targets: classification_loss(linear(batch), targets, run),
        torch.optim.SGD(linear.parameters(), run.settings.linear_rate, momentum=0.9),
        run,
        epochs=run.settings.linear_epochs,
        phase="linear",
    )


def _images(stored: Tensor) -> Tensor:
    return channels_first(stored / 255)
