"""Train a user's `torch.nn.Module`. It may have the methods `augment`, `loss`, `optimizer` and `schedule`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError, is_machine_fault
from mer_cache._shared.plurals import counted
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import Model, Prediction, Run
from mer_train.nn import loop
from mer_train.nn.layers import Standardize
from mer_train.nn.losses import classification_loss


class Wrapped(nn.Module):
    """Standardises the inputs, puts an image's or a sequence's channels first, and checks the output."""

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
        method, shapes = self.run.method, " and ".join(str(tuple(batch.shape)) for batch in inputs)
        try:
            outputs = logits = self.network(*inputs)
        except Exception as error:
            error.add_note(f"{method} failed on a batch of shape {shapes}.")
            if not is_machine_fault(error):
                error.add_note(
                    "`forward` gets one batch for each feature. Images have their channels first: N×C×H×W. A flow has "
                    "3 channels (u, v and strain), and `--set size=N` changes its height and width. To size the "
                    "layers, give the constructor the argument `shape`, or `shapes` for several features."
                )
            raise
        if isinstance(outputs, Mapping | tuple | list) and outputs:
            logits = outputs.get("logits", outputs) if isinstance(outputs, Mapping) else outputs[0]
        if not isinstance(logits, Tensor):
            raise InputError(
                f"`forward` of {method} returned {type(logits).__name__}. Return a tensor of logits, a tuple that "
                "starts with the logits, or a dict with the key 'logits'."
            )
        if logits.shape != (wanted := (len(inputs[0]), self.run.classes)):
            raise InputError(
                f"{method} returned shape {tuple(logits.shape)} for a batch of shape {shapes}, but the logits must "
                f"have shape {wanted}: a row for each sample and a column for each of the {self.run.classes} classes "
                "that this fold trains on. Give the constructor the argument `classes`, and use it for the last "
                "layer. If you expected other classes, choose them with --task."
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
        value = _call("loss", own_loss, [outputs, labels], offered | {"epoch": len(run.losses["training"])}, run)
        if not isinstance(value, Tensor) or value.numel() != 1:
            raise InputError(f"`loss` of {run.method} must return a tensor with one value, such as the batch's mean.")
        return value

    if own_optimizer:
        optimizer = _call("optimizer", own_optimizer, [], {"rate": settings.rate}, run)
        if not hasattr(optimizer, "step"):
            raise InputError(
                f"`optimizer` of {run.method} must return a torch optimiser, not {type(optimizer).__name__}."
            )
    else:
        optimizer = torch.optim.Adam(wrapped.parameters(), settings.rate)
    steps = settings.epochs * loop.batch_count(len(samples), settings.batch)
    lengths = {"epochs": settings.epochs, "steps": steps}
    told = _named(own_schedule, lengths) if own_schedule else {}
    loop.train(
        lambda batch: batch,
        samples.labels,
        loss,
        optimizer,
        replace(run, after_epoch=None) if told else run,
        network=wrapped.train(),
        scheduler=own_schedule and _call("schedule", own_schedule, [optimizer], lengths, run),
        each_batch="steps" in told,
    )
    return loop.state(wrapped)


def predict_network(network: nn.Module, model: Model, inputs: Inputs, run: Run) -> Prediction:
    return loop.apply(Wrapped(network, inputs, run), model, inputs, run)


def _augmented(augment: Any, stored: list[Tensor], labels: Tensor, run: Run) -> tuple[list[Tensor], Tensor]:
    """Augmentation comes before standardisation, so that no motion is still zero in a flow."""
    mixed = _named(augment, {"labels": labels})
    result = _call("augment", augment, list(map(_channels_first, stored)), {"labels": labels}, run)
    batches = list(result) if isinstance(result, tuple | list) else [result]
    if len(batches) != len(stored) + len(mixed) or not all(isinstance(batch, Tensor) for batch in batches):
        raise InputError(f"`augment` of {run.method} must return as many tensors as it gets, in the same order.")
    labels = batches.pop() if mixed else labels
    return [batch.movedim(1, -1).contiguous() if batch.ndim > 3 else batch for batch in batches], labels


def _channels_first(batch: Tensor) -> Tensor:
    return batch.movedim(-1, 1).contiguous() if batch.ndim > 3 else batch


def _call(name: str, function: Callable[..., Any], given: list[Any], offered: Mapping[str, Any], run: Run) -> Any:
    """Call one of the network's own methods with `given`, and with those of the `offered` arguments that it names."""
    named = _named(function, offered)
    try:
        inspect.signature(function).bind(*given, **named)
    except TypeError as error:
        raise InputError(
            f"`{name}` of {run.method} cannot be called: {error}. It gets "
            f"{counted(len(given), 'positional argument')}, and it may also have these arguments: {', '.join(offered)}."
        ) from error
    return function(*given, **named)


def _named(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in offered.items() if name in inspect.signature(function).parameters}
