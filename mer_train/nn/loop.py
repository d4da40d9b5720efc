"""The networks' training loop. It is never given a held-out clip, and it keeps the last epoch."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import Model, Prediction, Run
from mer_train.progress import epoch_progress

RESIDENT_BYTES = 1 << 28  # larger inputs are read a batch at a time

Loss = Callable[[Tensor, Tensor], Tensor]


def start(run: Run) -> None:
    """Call it before a network is built: all that is random afterwards follows the seed."""
    torch.set_num_threads(run.threads)
    torch.manual_seed(run.seed)


def reader(inputs: Inputs, device: str) -> Callable[[Tensor], Tensor]:
    """A function from indices to a float32 batch on the device, with the channels last as they are stored."""
    if len(inputs) * inputs.row_bytes > RESIDENT_BYTES:
        return lambda batch: torch.from_numpy(inputs.read(batch.numpy())).to(device).float()
    resident = torch.from_numpy(inputs.read()).to(device)
    return lambda batch: resident.index_select(0, batch.to(device, non_blocking=True)).float()


def train(
    read: Callable[[Tensor], Tensor],
    labels: np.ndarray,
    loss: Loss,
    optimizer: torch.optim.Optimizer,
    run: Run,
    *,
    epochs: int | None = None,
    phase: str = "training",
    schedule: Callable[[int], float] = lambda epoch: 1.0,
) -> None:
    """Lower `loss` of a batch's inputs and labels. `schedule` gives the factor of the rate, from epoch 0."""
    targets, losses = torch.from_numpy(labels).to(run.device), run.losses.setdefault(phase, [])
    epochs = epochs or run.settings["epochs"]
    with epoch_progress(phase, epochs, run.progress) as advance:
        for epoch in range(epochs):
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * schedule(epoch)
            total = torch.zeros((), device=run.device)
            for batch in _batches(len(labels), run.settings["batch"]):
                optimizer.zero_grad()
                value = loss(read(batch), targets[batch.to(run.device, non_blocking=True)])
                value.backward()
                optimizer.step()
                total.add_(value.detach(), alpha=len(batch))
            losses.append(total.item() / len(labels))
            if not math.isfinite(losses[-1]):
                raise InputError(f"{run.method} diverged. Set a lower learning rate, which is the setting `rate`.")
            advance(epoch + 1, losses[-1])


def fit_classifier(network: nn.Module, samples: Samples, optimizer: torch.optim.Optimizer, run: Run) -> Model:
    """Plain cross-entropy, with the settings `epochs` and `batch`."""

    def loss(inputs: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(inputs), labels)

    train(reader(samples.inputs, run.device), samples.labels, loss, optimizer, run)
    return state(network)


def state(network: nn.Module) -> Model:
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


@torch.no_grad()
def apply(network: nn.Module, model: Model, inputs: Inputs, run: Run) -> Prediction:
    """Predict with the weights in `model`. A network with a `heatmap` method gives its maps too."""
    torch.set_num_threads(run.threads)
    network.load_state_dict({name: torch.from_numpy(value) for name, value in model.items()})
    network.to(run.device).eval()
    read, probabilities, maps = reader(inputs, run.device), [], []
    for batch in map(read, torch.arange(len(inputs)).split(run.settings["batch"])):
        probabilities.append(network(batch).softmax(dim=1).cpu())
        if callable(heatmap := getattr(network, "heatmap", None)):
            maps.append(heatmap(batch).cpu())
    return Prediction(torch.cat(probabilities).numpy(), torch.cat(maps).numpy() if maps else None)


def _batches(count: int, size: int) -> list[Tensor]:
    """Shuffled indices. A last one that is left over joins the batch before it, since batch norm needs two."""
    batches = list(torch.randperm(count).split(size))
    return [*batches[:-2], torch.cat(batches[-2:])] if count % size == 1 else batches
