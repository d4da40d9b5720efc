"""Train a user's `torch.nn.Module`. It may have the methods `augment`, `loss`, `optimizer` and `schedule`."""

import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import Model, Prediction, Run
from mer_train.nn import loop
from mer_train.nn.layers import Standardize
from mer_train.nn.losses import classification_loss

log = logging.getLogger(__name__)


class Wrapped(nn.Module):
    """Standardises the inputs, puts an image's or a sequence's channels first, and checks what comes back."""

    def __init__(self, network: nn.Module, inputs: Inputs, run: Run) -> None:
        super().__init__()
        self.network, self.run = network, run
        self.scalers = [Standardize(part.shape[-1]) for part in inputs.parts]
        for number, scaler in enumerate(self.scalers):
            self.add_module(f"standardize{number or ''}", scaler)

    def standard(self, stored: Sequence[Tensor]) -> list[Tensor]:
        return [_channels_first(scale(batch)) for scale, batch in zip(self.scalers, stored, strict=True)]

    def outputs(self, inputs: Sequence[Tensor]) -> tuple[Any, Tensor]:
        """All that the network returns, and the logits among it."""
        shapes = " and ".join(str(tuple(batch.shape)) for batch in inputs)
        try:
            outputs = logits = self.network(*inputs)
        except Exception:
            log.error("%s failed on a batch of shape %s.", self.run.method, shapes)
            raise
        if isinstance(outputs, Mapping | tuple | list) and outputs:
            logits = outputs.get("logits", outputs) if isinstance(outputs, Mapping) else outputs[0]
        if not isinstance(logits, Tensor) or logits.shape != (len(inputs[0]), self.run.classes):
            raise InputError(
                f"{self.run.method}, given a batch of shape {shapes}, gave "
                + (f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else f"a {type(logits).__name__}")
                + f", not logits for {self.run.classes} classes. A constructor is told their number if it has the "
                "argument `classes`. Among several outputs, the logits come first, or have the key 'logits'."
            )
        return outputs, logits

    def forward(self, *stored: Tensor) -> Tensor:
        return self.outputs(self.standard(stored))[1]


def fit_network(network: nn.Module, samples: Samples, run: Run) -> Model:
    loop.start(run)
    settings, wrapped = run.settings, Wrapped(network, samples.inputs, run).to(run.device)
    readers = [loop.reader(part, run.device) for part in samples.inputs.parts]
    for scaler, part in zip(wrapped.scalers, samples.inputs.parts, strict=True):
        scaler.fit(part)
    with torch.no_grad():  # Lazy layers get their weights from the first batch, and the optimiser must find them.
        wrapped.eval()(*(read(torch.arange(min(2, len(samples)))) for read in readers))
    augment, own_loss, own_optimizer, own_schedule = (
        found if callable(found := getattr(network, name, None)) else None
        for name in ("augment", "loss", "optimizer", "schedule")
    )
    groups, units = (torch.from_numpy(values).to(run.device) for values in (samples.groups, samples.units))

    def loss(batch: Tensor, labels: Tensor) -> Tensor:
        stored = [read(batch) for read in readers]
        if augment:
            stored, labels = _augmented(augment, stored, labels, run)
        outputs, logits = wrapped.outputs(inputs := wrapped.standard(stored))
        if own_loss is None:
            return classification_loss(logits, labels, run)
        offered = {"inputs": inputs, "groups": groups[batch], "units": units[batch]}
        return own_loss(outputs, labels, **_named(own_loss, offered | {"epoch": len(run.losses["training"])}))

    if own_optimizer:
        optimizer = own_optimizer(**_named(own_optimizer, {"rate": settings.rate}))
    else:
        optimizer = torch.optim.Adam(wrapped.parameters(), settings.rate)
    steps = settings.epochs * loop.batch_count(len(samples), settings.batch)
    told = _named(own_schedule, {"epochs": settings.epochs, "steps": steps}) if own_schedule else {}
    loop.train(
        lambda batch: batch,
        samples.labels,
        loss,
        optimizer,
        replace(run, after_epoch=None) if told else run,
        network=wrapped.train(),
        scheduler=own_schedule and own_schedule(optimizer, **told),
        each_batch="steps" in told,
    )
    return loop.state(wrapped)


def predict_network(network: nn.Module, model: Model, inputs: Inputs, run: Run) -> Prediction:
    return loop.apply(Wrapped(network, inputs, run), model, inputs, run)


def _augmented(augment: Any, stored: list[Tensor], labels: Tensor, run: Run) -> tuple[list[Tensor], Tensor]:
    """It works before the inputs are standardised, where a flow's zero is still zero."""
    mixed = _named(augment, {"labels": labels})
    result = augment(*map(_channels_first, stored), **mixed)
    batches = list(result) if isinstance(result, tuple | list) else [result]
    if len(batches) != len(stored) + len(mixed) or not all(isinstance(batch, Tensor) for batch in batches):
        raise InputError(f"`augment` of {run.method} must return a tensor for each that it is given, in their order.")
    labels = batches.pop() if mixed else labels
    return [batch.movedim(1, -1).contiguous() if batch.ndim > 3 else batch for batch in batches], labels


def _channels_first(batch: Tensor) -> Tensor:
    return batch.movedim(-1, 1).contiguous() if batch.ndim > 3 else batch


def _named(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in offered.items() if name in inspect.signature(function).parameters}
