"""A fast way to train STSTNet's streams on a CPU. Streams with any other layers are left to torch.

Standard layers write the full-size maps and pass over them about ten times. Here they never exist. One compiled loop
convolves each pixel, adds it to the batch norm's sums and pools it. A second convolves it again and gives the
gradients. Batch norm keeps or reverses the order of a channel's values, so it can be applied after both pools.

Arrays are H×W×C×N. With the images last, the compiler can handle many of them in one instruction.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor, nn

# The layers that this file computes, with the attributes that they must have. The loops count on these numbers.
STREAM: dict[type, dict[str, Any]] = {
    nn.Conv2d: {
        "in_channels": 3,
        "kernel_size": (3, 3),
        "stride": (1, 1),
        "padding": (1, 1),
        "dilation": (1, 1),
        "groups": 1,
        "padding_mode": "zeros",
    },
    nn.ReLU: {},
    nn.BatchNorm2d: {"training": True, "affine": True, "track_running_stats": True, "eps": 1e-5, "momentum": 0.1},
    nn.MaxPool2d: {"kernel_size": 3, "stride": 3, "padding": 1, "dilation": 1, "ceil_mode": False},
    nn.Dropout: {"training": True, "p": 0.5},
}
POOL = {"kernel_size": 2, "stride": 2, "padding": 0, "ceil_mode": False, "divisor_override": None}
LANES = 64  # a batch is filled up to a multiple of this, since the compiled loops are slow on a remainder
FEWEST = LANES // 2  # smaller batches gain little
ZERO = np.float32(0)
EMPTY, DROPPED = -1, -2  # in the place of a max-pool window's peak, which is otherwise 0 to 8

# Sums may be reordered, but NaN must get through, so that a run that diverges is noticed. Numba's cache is not used,
# because it stops the import where it finds no folder to write to.
compiled = partial(numba.njit, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


def run_streams(streams: nn.ModuleList, pool: nn.Module, images: Tensor) -> Tensor:
    """Concatenate the streams' outputs for N×C×H×W images, and pool them."""
    if _is_fusible(streams, pool, images):
        return _fused(streams, images)
    return pool(torch.cat([stream(images) for stream in streams], dim=1))


def _is_fusible(streams: Any, pool: nn.Module, images: Tensor) -> bool:
    return (
        images.is_cpu
        and images.dtype == torch.float32
        and not images.requires_grad
        and images.shape[1:-2] == (3,)
        and len(images) >= FEWEST
        and _is_standard(pool, nn.AvgPool2d, POOL)
        and all(map(_is_standard_stream, streams))
    )


def _is_standard_stream(stream: Any) -> bool:
    return (
        _is_standard(stream, nn.Sequential, {})
        and len(stream) == len(STREAM)
        and all(map(_is_standard, stream, STREAM, STREAM.values()))
        and all(layer.bias is not None for layer in (stream[0], stream[2]))
    )


def _is_standard(layer: nn.Module, kind: type, attributes: dict[str, Any]) -> bool:
    """A subclass, a hook or a replaced `forward` may compute anything."""
    hooks = layer._forward_pre_hooks, layer._forward_hooks, layer._backward_pre_hooks, layer._backward_hooks
    unchanged = type(layer) is kind and not any(hooks) and "forward" not in vars(layer)
    return unchanged and all(getattr(layer, name) == value for name, value in attributes.items())


def _fused(streams: Any, images: Tensor) -> Tensor:
    convolutions, _, norms, _, _ = zip(*streams, strict=True)
    weight, bias, scale, shift = (
        torch.cat([getattr(layer, name) for layer in layers])
        for layers in (convolutions, norms)
        for name in ("weight", "bias")
    )
    count, _, height, width = images.shape
    rows, columns, lanes = (height + 2) // 3 // 2, (width + 2) // 3 // 2, -(-count // LANES) * LANES
    kept = dropout_mask((2 * rows, 2 * columns, len(bias), lanes))
    peaks, mean, variance = PeaksAndMoments.apply(images, weight.permute(0, 2, 3, 1), bias, scale.detach().sign(), kept)
    _update_statistics(norms, mean.detach(), variance.detach(), count * height * width)
    # Dropout doubles what it keeps, and the average pool divides by four.
    scale = scale * (variance + norms[0].eps).rsqrt()
    maps = torch.addcmul(peaks * scale[:, None] / 2, _window_sums(kept).float(), (shift - mean * scale)[:, None] / 2)
    return maps[..., :count].permute(3, 2, 0, 1)


def dropout_mask(shape: tuple[int, ...]) -> Tensor:
    """Zeros and ones. Every bit of a random byte is used, since drawing them is slow."""
    draws = torch.randint(256, (*shape[:-1], shape[-1] // 8), dtype=torch.uint8)
    return torch.from_numpy(np.unpackbits(draws.numpy())).view(shape)


def _window_sums(maps: Tensor) -> Tensor:
    rows = maps[::2] + maps[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def _update_statistics(norms: Sequence[Any], mean: Tensor, variance: Tensor, count: int) -> None:
    sizes = [norm.num_features for norm in norms]
    for norm, its_mean, its_variance in zip(norms, mean.split(sizes), variance.split(sizes), strict=True):
        norm.running_mean.lerp_(its_mean, norm.momentum)
        norm.running_var.lerp_(its_variance * (count / (count - 1)), norm.momentum)
        norm.num_batches_tracked.add_(1)


class PeaksAndMoments(torch.autograd.Function):
    """Of the rectified convolution: the sum of the kept peaks in each average pool, and each filter's mean and variance.

    `weight` is F×3×3×C. A filter whose sign is negative has its minima as peaks.
    """

    @staticmethod
    def forward(
        context: Any, images: Tensor, weight: Tensor, bias: Tensor, signs: Tensor, kept: Tensor
    ) -> tuple[Tensor, ...]:
        (count, _, height, width), (filters, lanes) = images.shape, kept.shape[2:]
        # Torch makes the arrays, because it aligns them in memory, which doubles the speed of the loops.
        padded = torch.zeros(height + 2, width + 2, 3, lanes)
        padded.numpy()[1:-1, 1:-1, :, :count] = images.permute(2, 3, 1, 0).numpy()
        inputs = padded.flatten(1, 2), weight.flatten(2), bias, (torch.arange(lanes) < count).float()
        peaks, places = torch.zeros(kept.shape), kept.to(torch.int8).add_(DROPPED)
        sums = torch.zeros(2, filters, dtype=torch.float64)
        _forward(*_arrays(*inputs, signs, torch.empty(lanes), peaks, places, sums))
        context.count = count * height * width
        mean, square = sums / context.count
        context.save_for_backward(*inputs, places, mean.float())
        return _window_sums(peaks), mean.float(), (square - mean**2).clamp_min(0).float()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (*inputs, places, mean), (of_peaks, of_mean, of_variance) = context.saved_tensors, gradients
        # Through the moments, a value's gradient is gain × value + offset.
        gain = 2 * of_variance / context.count
        offset = of_mean / context.count - gain * mean
        pixel, of_weight, of_bias = torch.empty(places.shape[-1]), torch.zeros(len(mean), 3, 9), torch.zeros(len(mean))
        _backward(*_arrays(*inputs, places, of_peaks, gain, offset, pixel, of_weight, of_bias))
        return None, of_weight.unflatten(2, (3, 3)), of_bias, None, None


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@compiled(inline="always")
def _convolve(padded: Array, weight: Array, bias: Array, y: int, x: int, f: int, pixel: Array) -> None:
    """Fills `pixel`. `padded` has columns and channels on one axis, so a row of a patch is nine in a line."""
    start = bias[f]
    for n in range(len(pixel)):
        pixel[n] = start
    for i in range(3):
        w = weight[f, i]
        taps = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]  # a tuple stays in registers
        for n in range(len(pixel)):
            value = pixel[n]
            for k in range(9):
                value += taps[k] * padded[y + i, 3 * x + k, n]
            pixel[n] = value


@compiled()
def _forward(
    padded: Array,
    weight: Array,
    bias: Array,
    present: Array,
    signs: Array,
    pixel: Array,
    peaks: Array,
    places: Array,
    sums: Array,
) -> None:
    """Fills the last three. `present` is 0 for the images that fill up the batch."""
    for y in range(padded.shape[0] - 2):
        for x in range(padded.shape[1] // 3 - 2):
            row, column, here = _window(y, x)
            for f in range(len(bias)):
                _convolve(padded, weight, bias, y, x, f, pixel)
                total, squares, sign = ZERO, ZERO, signs[f]
                for n in range(len(pixel)):
                    pixel[n] = value = (ZERO if pixel[n] < 0 else pixel[n]) * present[n]
                    total += value
                    squares += value * value
                sums[0, f] += total
                sums[1, f] += squares
                if row < places.shape[0] and column < places.shape[1]:
                    for n in range(len(pixel)):
                        value, peak, place = pixel[n], peaks[row, column, f, n], places[row, column, f, n]
                        # Of equal values the first wins, as in torch.
                        wins = (place == EMPTY) | (place != DROPPED) & (sign * value > sign * peak)
                        peaks[row, column, f, n] = value if wins else peak
                        places[row, column, f, n] = here if wins else place


@compiled()
def _backward(
    padded: Array,
    weight: Array,
    bias: Array,
    present: Array,
    places: Array,
    of_peaks: Array,
    gain: Array,
    offset: Array,
    pixel: Array,
    of_weight: Array,
    of_bias: Array,
) -> None:
    """Adds to the last two. `pixel` holds the values of one pixel and filter, and then their gradients."""
    for y in range(padded.shape[0] - 2):
        for x in range(padded.shape[1] // 3 - 2):
            row, column, here = _window(y, x)
            if row >= places.shape[0] or column >= places.shape[1]:
                row, column, here = 0, 0, np.int8(9)  # the pools leave this pixel out, and no peak has this place
            for f in range(len(bias)):
                _convolve(padded, weight, bias, y, x, f, pixel)
                total, its_gain, its_offset = ZERO, gain[f], offset[f]
                for n in range(len(pixel)):
                    value, of_peak = pixel[n] * present[n], of_peaks[row // 2, column // 2, f, n]
                    gradient = its_gain * value + its_offset + (of_peak if places[row, column, f, n] == here else ZERO)
                    pixel[n] = gradient = gradient if value > 0 else ZERO
                    total += gradient
                of_bias[f] += total
                for i in range(3):
                    for k in range(0, 9, 3):
                        first = second = third = ZERO
                        for n in range(len(pixel)):
                            first += pixel[n] * padded[y + i, 3 * x + k, n]
                            second += pixel[n] * padded[y + i, 3 * x + k + 1, n]
                            third += pixel[n] * padded[y + i, 3 * x + k + 2, n]
                        of_weight[f, i, k] += first
                        of_weight[f, i, k + 1] += second
                        of_weight[f, i, k + 2] += third


@compiled(inline="always")
def _window(y: int, x: int) -> tuple[int, int, np.int8]:
    """The row and column of a pixel's max-pool window, and its place in it."""
    return (y + 1) // 3, (x + 1) // 3, np.int8((y + 1) % 3 * 3 + (x + 1) % 3)
