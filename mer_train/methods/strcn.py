"""The network, loss and training that STRCN-A and STRCN-G share (Xia et al. 2020)."""

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from mer_train.data.samples import Samples
from mer_train.methods.base import Model, Run
from mer_train.methods.settings import (
    Count,
    CountOrZero,
    Fraction,
    NetworkSettings,
    NormBatch,
    Positive,
    PositiveOrZero,
)
from mer_train.nn import loop
from mer_train.nn.layers import RecurrentConvolution, Standardize, channels_first, convolution
from mer_train.nn.losses import classification_loss


class Settings(NetworkSettings):
    epochs: Count = 15
    rate: Positive = 1e-3
    batch: NormBatch = 10
    decay: PositiveOrZero = 1e-4
    rate_factor: Fraction = 1.0
    width: Count = 512
    kernel: Count = 3
    layers: Count = 3
    steps: CountOrZero = 2
    balance: bool = True
    gamma: PositiveOrZero = 0.0


class STRCN(nn.Module):
    def __init__(self, channels: int, run: Run[Settings]) -> None:
        super().__init__()
        width, steps = run.settings.width, run.settings.steps
        self.standardize = Standardize(channels)
        self.stages = nn.ModuleList([convolution(channels, width, run.settings.kernel)])
        self.stages.extend(RecurrentConvolution(width, steps) for _ in range(run.settings.layers))
        self.linear = nn.Linear(width, run.classes)

    def arrange(self, inputs: Tensor) -> Tensor:
        """From stored inputs to the N×H×W×C that the convolutions see."""
        return inputs

    def activations(self, inputs: Tensor) -> Tensor:
        """The last stage's output, before its pool."""
        maps = self.stages[0](channels_first(self.standardize(self.arrange(inputs))))
        for number, stage in enumerate(self.stages[1:]):
            maps = stage(_pool(maps, number))
        return maps

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(_pool(self.activations(inputs), len(self.stages) - 1).mean(dim=(2, 3)))

    def heatmap(self, inputs: Tensor) -> Tensor:
        return self.activations(inputs).mean(dim=1)


def _pool(maps: Tensor, stage: int) -> Tensor:
    return nn.functional.max_pool2d(maps, [min(4 if stage < 2 else 2, side) for side in maps.shape[2:]])


def balanced_loss(logits: Tensor, labels: Tensor, run: Run[Settings]) -> Tensor:
    """The mean of -β·(1-p)^gamma·log p, where β is inversely proportional to the class's count in the batch."""
    losses = classification_loss(logits, labels, run, reduction="none")
    if gamma := run.settings.gamma:
        # At p = 1 a power below 1 has no finite gradient.
        losses = losses * (-torch.expm1(-losses)).clamp_min(1e-12) ** gamma
    if not run.settings.balance:
        return losses.mean()
    beta = 1 / (labels[:, None] == labels).sum(dim=1)
    return (beta * losses).sum() / beta.sum()


def fit_strcn(network: STRCN, samples: Samples, run: Run[Settings]) -> Model:
    settings = run.settings
    network.standardize.fit(samples.inputs)
    network.to(run.device)

    def loss(inputs: Tensor, labels: Tensor) -> Tensor:
        return balanced_loss(network(inputs), labels, run)

    optimizer = torch.optim.SGD(network.parameters(), settings.rate, momentum=0.9, weight_decay=settings.decay)
    scheduler = LambdaLR(optimizer, lambda epoch: settings.rate_factor**epoch)
    read = loop.reader(samples.inputs, run.device)
    loop.train(read, samples.labels, loss, optimizer, run, network=network, scheduler=scheduler)
    return loop.state(network)
