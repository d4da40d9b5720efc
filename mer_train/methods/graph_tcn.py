"""Graph-TCN (Lei et al. 2020): temporal convolutions within the nodes of a facial graph, and across them."""

from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import Model, Prediction, Run
from mer_train.methods.settings import Count, CountOrZero, NetworkSettings, NormBatch, Positive
from mer_train.nn import loop
from mer_train.nn.layers import Dropout, Standardize

NODES = 28
REGIONS = {"brows": slice(0, 10), "mouth": slice(10, NODES)}


class Settings(NetworkSettings):
    epochs: Count = 100
    rate: Positive = 2e-4
    batch: NormBatch = 64
    width: Count = 25
    kernel: Count = 7
    node_layers: CountOrZero = 4
    edge_layers: CountOrZero = 1
    regions: Literal["both", "brows", "mouth"] = "both"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    balance: bool = True

    @model_validator(mode="after")
    def _has_layers(self) -> Self:
        if not self.node_layers + self.edge_layers:
            raise ValueError("node_layers and edge_layers cannot both be 0.")
        return self


class Block(nn.Module):
    """A TCN block along the last axis of N×C×rows×length: two causal dilated convolutions, and a skip path."""

    def __init__(self, inputs: int, dilation: int, settings: Settings) -> None:
        super().__init__()
        width, kernel = settings.width, settings.kernel
        self.path = nn.Sequential()
        for channels in (inputs, width):
            convolution = nn.Conv2d(channels, width, (1, kernel), dilation=(1, dilation))
            nn.init.normal_(convolution.weight, std=0.01)
            past = nn.ZeroPad2d(((kernel - 1) * dilation, 0, 0, 0))
            self.path.extend([past, weight_norm(convolution), nn.ReLU(inplace=True), Dropout(settings.dropout)])
        self.skip = nn.Identity() if inputs == width else nn.Conv2d(inputs, width, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.path(inputs) + self.skip(inputs)).relu_()


class Branch(nn.Module):
    """One region. On the concatenated nodes, a dilation of one node's length is a step of 1 from node to node."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.node, self.edge = (
            nn.Sequential(*(Block(settings.width if n else 1, 2**n, settings) for n in range(layers)))
            for layers in (settings.node_layers, settings.edge_layers)
        )

    def forward(self, nodes: Tensor) -> Tensor:
        """From N×1×nodes×values to the superposed channels, flattened."""
        within = self.node(nodes) if self.node else 0
        across = self.edge(nodes.transpose(2, 3)).transpose(2, 3) if self.edge else 0
        return torch.flatten(within + across, 1)  # type: ignore[arg-type]


class GraphTCN(nn.Module):
    def __init__(self, values: int, run: Run[Settings]) -> None:
        super().__init__()
        settings = run.settings
        names = [name for name in REGIONS if settings.regions in (name, "both")]
        nodes = sum(REGIONS[name].stop - REGIONS[name].start for name in names)
        self.standardize = Standardize(values)
        self.branches = nn.ModuleDict({name: Branch(settings) for name in names})
        self.head = nn.Sequential(
            nn.Linear(nodes * values * settings.width, 256),
            nn.BatchNorm1d(256),
            nn.ReLU(),
            Dropout(settings.dropout),
            nn.Linear(256, run.classes),
        )

    def forward(self, graphs: Tensor) -> Tensor:
        graphs = self.standardize(graphs)[:, None]
        return self.head(torch.cat([branch(graphs[:, :, REGIONS[name]]) for name, branch in self.branches.items()], 1))


def balanced(samples: Samples, seed: int) -> Samples:
    """The uncropped views, and as many crops as bring each class up to the largest."""
    cropped, random = np.array(["crop" in view for view in samples.views]), np.random.default_rng(seed)
    counts, chosen = np.bincount(samples.labels[~cropped]), [np.flatnonzero(~cropped)]
    for label, count in enumerate(counts):
        if len(crops := np.flatnonzero(cropped & (samples.labels == label))):
            chosen.append(np.resize(random.permutation(crops), counts.max() - count))
    return samples.subset(np.concatenate(chosen))


def prepare(feature: np.ndarray) -> np.ndarray:
    if feature.ndim != 2 or len(feature) != NODES:
        raise InputError(f"it needs a graph of {NODES} nodes, such as 28×49, not shape {feature.shape}.")
    return feature.astype(np.float32)


def fit(samples: Samples, run: Run[Settings]) -> Model:
    loop.start(run)
    samples = balanced(samples, run.seed) if run.settings.balance and not run.multilabel else samples
    network = GraphTCN(samples.inputs.shape[1], run).to(run.device)
    network.standardize.fit(samples.inputs)
    optimizer = torch.optim.Adam(network.parameters(), run.settings.rate, fused=True)
    return loop.fit_classifier(network, samples, optimizer, run)


def predict(model: Model, inputs: Inputs, run: Run[Settings]) -> Prediction:
    return loop.apply(GraphTCN(inputs.shape[1], run), model, inputs, run)
