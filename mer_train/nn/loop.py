"""The networks' training loop. It is never given a held-out clip, and it keeps the last epoch."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import DivergedError, Model, Prediction, Run
from mer_train.methods.settings import NetworkSettings
from mer_train.nn.losses import classification_loss, probabilities
from mer_train.progress import epoch_progress

RESIDENT_BYTES = 1 << 28  # larger inputs are read a batch at a time

Loss = Callable[[Tensor, Tensor], Tensor]


def start(run: Run) -> None:
    """Set the threads and the seed. Call it before the network is built."""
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
    run: Run[NetworkSettings],
    *,
    network: nn.Module | None = None,
    epochs: int | None = None,
    phase: str = "training",
    scheduler: LRScheduler | None = None,
    each_batch: bool = False,
) -> None:
    """Minimise `loss(inputs, labels)`. `scheduler` steps after each epoch, or after each batch.

    Give the `network` only if its state after any epoch is the model that a training of that length would give.
    """
    targets, losses = torch.from_numpy(labels).to(run.device), run.losses.setdefault(phase, [])
    targets, epochs = targets.float() if run.multilabel else targets, epochs or run.settings.epochs
    with epoch_progress(phase, epochs, run.progress) as advance:
        for epoch in range(1, epochs + 1):
            total = torch.zeros((), device=run.device)
            for batch in _batches(len(labels), run.settings.batch):
                optimizer.zero_grad()
                value = loss(read(batch), targets[batch.to(run.device, non_blocking=True)])
                value.backward()
                optimizer.step()
                total.add_(value.detach(), alpha=len(batch))
                if scheduler and each_batch:
                    scheduler.step()
            losses.append(total.item() / len(labels))
            if not math.isfinite(losses[-1]):
                raise DivergedError.of(run)
            if isinstance(scheduler, ReduceLROnPlateau):
                scheduler.step(losses[-1])
            elif scheduler and not each_batch:
                scheduler.step()
            advance(epoch, losses[-1])
            if run.after_epoch and network is not None:
                run.after_epoch(epoch, lambda: state(network))


def fit_classifier(network: nn.Module, samples: Samples, optimizer: torch.optim.Optimizer, run: Run) -> Model:
    """Plain cross-entropy, with the settings `epochs` and `batch`."""

    def loss(inputs: Tensor, labels: Tensor) -> Tensor:
        return classification_loss(network(inputs), labels, run)

    train(reader(samples.inputs, run.device), samples.labels, loss, optimizer, run, network=network)
    return state(network)


def state(network: nn.Module) -> Model:
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


@torch.no_grad()
def apply(network: nn.Module, model: Model, inputs: Inputs, run: Run) -> Prediction:
    """Predict with the weights in `model`. A network with a `heatmap` method gives its maps too."""
    torch.set_num_threads(run.threads)
    network.load_state_dict({name: torch.from_numpy(value) for name, value in model.items()})
    network.to(run.device).eval()
    readers, found, maps = [reader(part, run.device) for part in inputs.parts], [], []
    for indices in torch.arange(len(inputs)).split(run.settings.batch):
        batches = [read(indices) for read in readers]
        found.append(probabilities(network(*batches), run).cpu())
        if callable(heatmap := getattr(network, "heatmap", None)):
            maps.append(heatmap(*batches).cpu())
    return Prediction(torch.cat(found).numpy(), torch.cat(maps).numpy() if maps else None)


def batch_count(samples: int, size: int) -> int:
    """A last sample that is left over joins the batch before it, since batch norm needs two."""
    return max(1, samples // size + (samples % size > 1))


def _batches(samples: int, size: int) -> Sequence[Tensor]:
    """Shuffled indices."""
    return torch.randperm(samples).tensor_split(list(range(size, size * batch_count(samples, size), size)))
