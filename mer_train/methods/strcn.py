"""The network, loss and training that STRCN-A and STRCN-G share (Xia et al. 2020)."""

import torch
from torch import Tensor, nn

from mer_train.data.samples import Samples
from mer_train.methods.base import Model, Run
from mer_train.nn import loop
from mer_train.nn.layers import RecurrentConvolution, Standardize, channels_first, convolution


class STRCN(nn.Module):
    def __init__(self, channels: int, run: Run) -> None:
        super().__init__()
        width, steps = run.settings["width"], run.settings["steps"]
        self.standardize = Standardize(channels)
        self.stages = nn.ModuleList([convolution(channels, width, run.settings["kernel"])])
        self.stages.extend(RecurrentConvolution(width, steps) for _ in range(run.settings["layers"]))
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


def balanced_loss(logits: Tensor, labels: Tensor, gamma: float, balance: bool) -> Tensor:
    """The mean of -β·(1-p)^gamma·log p, where β is inversely as the class's count in the batch, with the mean 1."""
    losses = nn.functional.cross_entropy(logits, labels, reduction="none")
    if gamma:
        # At p = 1 a power below 1 has no finite slope.
        losses = losses * (-torch.expm1(-losses)).clamp_min(1e-12) ** gamma
    if not balance:
        return losses.mean()
    beta = 1 / (labels[:, None] == labels).sum(dim=1)
    return (beta * losses).sum() / beta.sum()


def fit_strcn(network: STRCN, samples: Samples, run: Run) -> Model:
    settings = run.settings
    network.standardize.fit(samples.inputs)
    network.to(run.device)

    def loss(inputs: Tensor, labels: Tensor) -> Tensor:
        return balanced_loss(network(inputs), labels, settings["gamma"], settings["balance"])

    optimizer = torch.optim.SGD(network.parameters(), settings["rate"], momentum=0.9, weight_decay=settings["decay"])
    read = loop.reader(samples.inputs, run.device)
    loop.train(read, samples.labels, loss, optimizer, run, schedule=lambda epoch: settings["rate_factor"] ** epoch)
    return loop.state(network)
