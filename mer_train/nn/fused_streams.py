"""A fast way to train STSTNet's streams on a CPU. Streams with any other layers are left to torch.

Standard layers write the full-size maps and pass over them about ten times. Here they never exist. One compiled loop
convolves each pixel, adds it to the batch norm's sums and pools it. A second convolves it again and gives the
gradients. Batch norm keeps or reverses the order of a channel's values, so it can be applied after both pools.

Arrays are H×W×C×N. With the images last, the compiler can handle many of them in one instruction.
"""

import math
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

inlined = numba.njit(inline="always")


def compiled(function: Any) -> Any:
    """Sums may be reordered, but NaN must get through, so that a run that diverges is noticed."""
    jit = partial(numba.njit, function, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return jit()


def run_streams(streams: Any, pool: nn.Module, images: Tensor) -> Tensor:
    """Concatenate the streams' outputs for N×C×H×W images, and pool them."""
    if not _is_fusible(streams, pool, images):
        return pool(torch.cat([stream(images) for stream in streams], dim=1))
    convolutions, _, norms, _, _ = zip(*streams, strict=True)
    parameters = (
        torch.cat([getattr(layer, name) for layer in layers])
        for layers in (convolutions, norms)
        for name in ("weight", "bias")
    )
    return FusedStreams.apply(norms, images, *parameters)


def _is_fusible(streams: Any, pool: nn.Module, images: Tensor) -> bool:
    return (
        images.is_cpu
        and images.dtype == torch.float32
        and not images.requires_grad
        and images.shape[1:-2] == (3,)
        and min(images.shape[2:]) >= 4
        and len(images) >= FEWEST
        and _is_standard(pool, nn.AvgPool2d, POOL)
        and all(map(_is_standard_stream, streams))
    )


def _is_standard_stream(stream: Any) -> bool:
    return (
        _is_standard(stream, nn.Sequential, {})
        and len(stream) == len(STREAM)
        and all(map(_is_standard, stream, STREAM, STREAM.values()))
        and stream[0].out_channels == stream[2].num_features
        and all(layer.bias is not None for layer in (stream[0], stream[2]))
    )


def _is_standard(layer: nn.Module, kind: type, attributes: dict[str, Any]) -> bool:
    """A subclass, a hook or a replaced `forward` may compute anything."""
    hooks = layer._forward_pre_hooks, layer._forward_hooks, layer._backward_pre_hooks, layer._backward_hooks
    unchanged = type(layer) is kind and not any(hooks) and "forward" not in vars(layer)
    return unchanged and all(getattr(layer, name) == value for name, value in attributes.items())


class FusedStreams(torch.autograd.Function):
    """`weight` and `bias` are those of all streams' convolutions, and `gamma` and `beta` those of their `norms`."""

    @staticmethod
    def forward(context: Any, norms: Sequence[Any], images: Tensor, *parameters: Tensor) -> Tensor:
        weight, bias, gamma, beta = (tensor.detach().numpy() for tensor in parameters)
        (count, _, height, width), filters = images.shape, len(bias)
        rows, columns, lanes = (height + 2) // 3 // 2, (width + 2) // 3 // 2, -(-count // LANES) * LANES
        padded, present = _zeros(height + 2, width + 2, 3, lanes), _zeros(lanes)
        padded[1:-1, 1:-1, :, :count], present[:count] = images.numpy().transpose(2, 3, 1, 0), 1
        weight = weight.transpose(0, 2, 3, 1).copy().reshape(filters, 3, 9)
        inputs = padded.reshape(height + 2, -1, lanes), weight, bias, present
        kept = dropout_mask(2 * rows, 2 * columns, filters, lanes)
        places, peaks, sums = kept + DROPPED, _zeros(rows, columns, filters, lanes), np.zeros((2, filters))
        _forward(*inputs, np.sign(gamma), _zeros(lanes), _zeros(2 * columns, filters, lanes), places, peaks, sums)

        pixels = count * height * width
        mean, square = sums / pixels
        mean, variance = mean.astype(np.float32), (square - mean**2).clip(0).astype(np.float32)
        _update_statistics(norms, mean, variance * (pixels / (pixels - 1)))
        inverse = 1 / np.sqrt(variance + norms[0].eps)
        # Dropout doubles what it keeps, and the average pool divides by four.
        kept = kept[::2] + kept[1::2]
        share = (kept[:, ::2] + kept[:, 1::2]) * np.float32(0.5)
        normal = (peaks / 2 - share * mean[:, None]) * inverse[:, None]
        context.saved = inputs, places, share, normal, mean, inverse, gamma * inverse, pixels
        return torch.from_numpy(normal * gamma[:, None] + share * beta[:, None])[..., :count].permute(3, 2, 0, 1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, places, share, normal, mean, inverse, scale, pixels = context.saved
        of_maps, (filters, lanes) = _zeros(*share.shape), share.shape[2:]
        of_maps[..., : len(gradients[0])] = gradients[0].numpy().transpose(2, 3, 1, 0)
        of_gamma, of_beta = (np.vecdot(of_maps, factor).sum(axis=(0, 1)) for factor in (normal, share))
        # Through the batch's mean and variance, each value has the gradient gain × value + offset.
        gain = -scale * inverse * of_gamma / pixels
        offset = -scale * of_beta / pixels - gain * mean
        of_maps *= scale[:, None] / 2
        of_weight, of_bias = _zeros(filters, 3, 9), _zeros(filters)
        _backward(*inputs, places, of_maps, gain, offset, _zeros(lanes), of_weight, of_bias)
        of_weight = of_weight.reshape(filters, 3, 3, 3).transpose(0, 3, 1, 2).copy()
        return None, None, *map(torch.from_numpy, (of_weight, of_bias, of_gamma, of_beta))


def dropout_mask(*shape: int) -> Array:
    """Zeros and ones. Every bit of a random word is used, since drawing them is slow."""
    words = torch.empty(math.prod(shape) // 64, dtype=torch.int64).random_(-(2**63), None)
    return np.unpackbits(words.numpy().view(np.uint8)).view(np.int8).reshape(shape)


def _update_statistics(norms: Sequence[Any], *moments: Array) -> None:
    start = 0
    for norm in norms:
        for running, values in zip((norm.running_mean.numpy(), norm.running_var.numpy()), moments, strict=True):
            running += norm.momentum * (values[start : start + len(running)] - running)
        norm.num_batches_tracked.add_(1)
        start += norm.num_features


def _zeros(*shape: int) -> Array:
    """Torch aligns its arrays in memory, which doubles the speed of the loops."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


@inlined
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


@compiled
def _forward(
    padded: Array,
    weight: Array,
    bias: Array,
    present: Array,
    signs: Array,
    pixel: Array,
    highest: Array,
    places: Array,
    peaks: Array,
    sums: Array,
) -> None:
    """Fills the last three. `peaks` gets the sum of the kept peaks in each window of the average pool.

    `present` is 0 for the images that fill up the batch, and `highest` is room for one row of the max-pool. A filter
    whose sign is negative has its minima as peaks.
    """
    height, width = padded.shape[0] - 2, padded.shape[1] // 3 - 2
    for y in range(height):
        for x in range(width):
            row, column, here = _window(y, x)
            last = (y % 3 == 1 or y == height - 1) and (x % 3 == 1 or x == width - 1)  # of its window
            for f in range(len(bias)):
                _convolve(padded, weight, bias, y, x, f, pixel)
                total, squares, sign = ZERO, ZERO, signs[f]
                for n in range(len(pixel)):
                    pixel[n] = value = (ZERO if pixel[n] < 0 else pixel[n]) * present[n]
                    total += value
                    squares += value * value
                sums[0, f] += total
                sums[1, f] += squares
                if row >= places.shape[0] or column >= places.shape[1]:
                    continue
                for n in range(len(pixel)):
                    value, peak, place = pixel[n], highest[column, f, n], places[row, column, f, n]
                    # Of equal values the first wins, as in torch.
                    wins = (place == EMPTY) | (place != DROPPED) & (sign * value > sign * peak)
                    highest[column, f, n] = value if wins else peak
                    places[row, column, f, n] = here if wins else place
                if last:
                    for n in range(len(pixel)):
                        peaks[row // 2, column // 2, f, n] += highest[column, f, n]
                        highest[column, f, n] = 0


@compiled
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
                    # One loop with nine sums, which stay in registers.
                    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = ZERO
                    for n in range(len(pixel)):
                        s0 += pixel[n] * padded[y + i, 3 * x, n]
                        s1 += pixel[n] * padded[y + i, 3 * x + 1, n]
                        s2 += pixel[n] * padded[y + i, 3 * x + 2, n]
                        s3 += pixel[n] * padded[y + i, 3 * x + 3, n]
                        s4 += pixel[n] * padded[y + i, 3 * x + 4, n]
                        s5 += pixel[n] * padded[y + i, 3 * x + 5, n]
                        s6 += pixel[n] * padded[y + i, 3 * x + 6, n]
                        s7 += pixel[n] * padded[y + i, 3 * x + 7, n]
                        s8 += pixel[n] * padded[y + i, 3 * x + 8, n]
                    for k, part in enumerate((s0, s1, s2, s3, s4, s5, s6, s7, s8)):
                        of_weight[f, i, k] += part


@inlined
def _window(y: int, x: int) -> tuple[int, int, np.int8]:
    """The row and column of a pixel's max-pool window, and its place in it."""
    return (y + 1) // 3, (x + 1) // 3, np.int8((y + 1) % 3 * 3 + (x + 1) % 3)
