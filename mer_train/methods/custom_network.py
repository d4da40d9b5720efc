"""Train a user's `torch.nn.Module` with Adam and cross-entropy."""

import logging

import torch
from torch import Tensor, nn

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Inputs, Samples
from mer_train.methods.base import Model, Prediction, Run
from mer_train.nn import loop
from mer_train.nn.layers import Standardize

log = logging.getLogger(__name__)


class Wrapped(nn.Module):
    """Standardises the inputs, puts an image's or a sequence's channels first, and checks what comes back."""

    def __init__(self, network: nn.Module, inputs: Inputs, run: Run) -> None:
        super().__init__()
        self.standardize, self.network, self.run = Standardize(inputs.shape[-1]), network, run

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = self.standardize(inputs)
        inputs = inputs.movedim(-1, 1).contiguous() if inputs.ndim > 3 else inputs
        try:
            logits = self.network(inputs)
        except Exception:
            log.error("%s failed on a batch of shape %s.", self.run.method, tuple(inputs.shape))
            raise
        if not isinstance(logits, Tensor) or logits.shape != (len(inputs), self.run.classes):
            raise InputError(
                f"{self.run.method}, given a batch of shape {tuple(inputs.shape)}, gave "
                + (f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else f"a {type(logits).__name__}")
                + f", not logits for {self.run.classes} classes. "
                "A constructor is told their number if it has the argument `classes`."
            )
        return logits


def fit_network(network: nn.Module, samples: Samples, run: Run) -> Model:
    loop.start(run)
    wrapped = Wrapped(network, samples.inputs, run).to(run.device)
    wrapped.standardize.fit(samples.inputs)
    _materialize(wrapped, samples.inputs, run)
    optimizer = torch.optim.Adam(wrapped.parameters(), run.settings["rate"])
    return loop.fit_classifier(wrapped.train(), samples, optimizer, run)


def predict_network(network: nn.Module, model: Model, inputs: Inputs, run: Run) -> Prediction:
    return loop.apply(Wrapped(network, inputs, run), model, inputs, run)


@torch.no_grad()
def _materialize(wrapped: Wrapped, inputs: Inputs, run: Run) -> None:
    """Lazy layers get their weights from the first batch, and the optimiser must find them."""
    wrapped.eval()(torch.from_numpy(inputs.read([0, 1])).to(run.device))
