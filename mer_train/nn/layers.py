"""Layers that several networks share."""

import torch
from torch import Tensor, nn

from mer_train.data.samples import Inputs
from mer_train.data.transforms import channel_moments

LEVELS = 1 << 16


class Standardize(nn.Module):
    """Gives each channel, the last axis, mean 0 and standard deviation 1 on the inputs that it was fitted to."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))

    def fit(self, inputs: Inputs) -> None:
        self.load_state_dict({name: torch.from_numpy(values) for name, values in channel_moments(inputs).items()})

    def forward(self, inputs: Tensor) -> Tensor:
        # Along a whole row at once: three channels at a time would leave the vector units idle.
        repeats = inputs.shape[-2] if inputs.ndim > 2 else 1
        rows = inputs.reshape(-1, repeats * len(self.mean))
        return (rows - self.mean.repeat(repeats)).div_(self.deviation.repeat(repeats)).view(inputs.shape)


class Dropout(nn.Module):
    """A faster `nn.Dropout`. On a CPU, torch's Bernoulli draws take a fifth to a half of a small network's time."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.dropped = round(probability * LEVELS)

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.dropped):
            return inputs
        words = torch.empty(-(-inputs.numel() // 4), dtype=torch.int64, device=inputs.device).random_(-(2**63), None)
        # Each word is four draws. They are laid out as the inputs are in memory, which keeps the product fast.
        draws = words.view(torch.int16).as_strided(inputs.shape, torch.empty_like(inputs).stride())
        kept = draws.to(inputs.dtype).ge_(self.dropped - LEVELS // 2)
        return inputs * kept.mul_(LEVELS / max(LEVELS - self.dropped, 1))


class AveragePool(nn.Module):
    """A deterministic `nn.AdaptiveAvgPool2d`. On a GPU, torch sums the gradient of its own in no fixed order."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        return self.by_products(maps) if maps.is_cuda else nn.functional.adaptive_avg_pool2d(maps, self.side)

    def by_products(self, maps: Tensor) -> Tensor:
        rows, columns = (
            nn.functional.adaptive_avg_pool1d(torch.eye(length, device=maps.device), self.side)
            for length in maps.shape[2:]
        )
        return rows.T @ maps @ columns


def channels_first(images: Tensor) -> Tensor:
    """From N×H×W×C to N×C×H×W. The memory stays channels-last, which makes pooling on a CPU much faster."""
    return images.permute(0, 3, 1, 2)


def convolution(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class RecurrentConvolution(nn.Module):
    """A 1×1 convolution, then `steps` times one 3×3 convolution of the state plus the input."""

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.first = convolution(width, width, 1)
        self.shared = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _ in range(steps))

    def forward(self, inputs: Tensor) -> Tensor:
        state = self.first(inputs)
        for norm in self.norms:
            state = norm(self.shared(state + inputs)).relu_()
        return state
