"""A fast way to train STSTNet's streams on a CPU. Streams with any other layers are left to torch.

Standard layers pass over the full-size maps about ten times. Here one compiled loop convolves each pixel, adds it to
the batch norm's sums and pools it, and a second gives the gradients. Batch norm keeps or reverses the order of a
channel's values, so it can follow the max-pool, where it costs an eighth.

Arrays are H×W×C×N. With the images last, the compiler can handle many of them in one instruction.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from mer_train.nn.layers import Dropout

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
    nn.Dropout: {"training": True},
}
POOL = {"kernel_size": 2, "stride": 2, "padding": 0, "ceil_mode": False, "divisor_override": None}
LANES = 64  # a batch is filled up to a multiple of this, since the compiled loops are slow on a remainder
FEWEST = LANES // 2  # smaller batches gain little
ZERO = np.float32(0)

# Sums may be reordered, but NaN must get through, so that a run that diverges is noticed. Numba's cache is not used,
# because it stops the import where it finds no folder to write to.
compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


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
        and len({stream[-1].p for stream in streams}) == 1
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
    convolutions, _, norms, _, dropouts = zip(*streams, strict=True)
    weight, bias, scale, shift = (
        torch.cat([getattr(layer, name) for layer in layers])
        for layers in (convolutions, norms)
        for name in ("weight", "bias")
    )
    peaks, mean, variance = PeaksAndMoments.apply(images, weight.permute(0, 2, 3, 1), bias, scale.detach().sign())
    _update_statistics(norms, mean.detach(), variance.detach(), images[:, 0].numel())
    scale = scale * (variance + norms[0].eps).rsqrt()
    maps = Dropout(dropouts[0].p)((peaks * scale[:, None]).add_((shift - mean * scale)[:, None]))
    rows, columns = ((side + 2) // 3 // 2 for side in images.shape[2:])
    windows = maps[: 2 * rows, : 2 * columns].unflatten(1, (columns, 2)).unflatten(0, (rows, 2))
    return (windows.sum(dim=3).sum(dim=1)[..., : len(images)] / 4).permute(3, 2, 0, 1)


def _update_statistics(norms: Sequence[Any], mean: Tensor, variance: Tensor, count: int) -> None:
    sizes = [norm.num_features for norm in norms]
    for norm, its_mean, its_variance in zip(norms, mean.split(sizes), variance.split(sizes), strict=True):
        norm.running_mean.lerp_(its_mean, norm.momentum)
        norm.running_var.lerp_(its_variance * (count / (count - 1)), norm.momentum)
        norm.num_batches_tracked.add_(1)


class PeaksAndMoments(torch.autograd.Function):
    """The max-pool of the rectified convolution, and each filter's mean and variance before the pool.

    `weight` is F×3×3×C. A filter whose sign is negative is pooled by its minimum. The peaks have spare images, and a
    spare row or column for a side that is a multiple of 3.
    """

    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor, bias: Tensor, signs: Tensor) -> tuple[Tensor, ...]:
        (count, _, height, width), filters = images.shape, len(bias)
        lanes = -(-count // LANES) * LANES
        # Torch makes the arrays, because it aligns them in memory, which doubles the speed of the loops.
        padded = torch.zeros(height + 2, width + 2, 3, lanes)
        padded.numpy()[1:-1, 1:-1, :, :count] = images.permute(2, 3, 1, 0).numpy()
        padded, present = padded.flatten(1, 2), (torch.arange(lanes) < count).float()
        values = torch.empty(height, width, filters, lanes)
        peaks = torch.zeros(height // 3 + 1, width // 3 + 1, filters, lanes)
        places, sums = torch.full(peaks.shape, -1, dtype=torch.int32), torch.zeros(2, filters, dtype=torch.float64)
        _forward(*_arrays(padded, present, weight.flatten(2), bias, signs, values, peaks, places, sums))
        context.count = count * height * width
        mean, square = sums / context.count
        context.save_for_backward(padded, values, places, mean.float())
        return peaks, mean.float(), (square - mean**2).clamp_min(0).float()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (padded, values, places, mean), (of_peaks, of_mean, of_variance) = context.saved_tensors, gradients
        # Through the moments, a value's gradient is gain × value + offset.
        gain = 2 * of_variance / context.count
        offset = of_mean / context.count - gain * mean
        of_pixel, of_weight, of_bias = map(torch.zeros, (values.shape[-1], (len(mean), 3, 9), len(mean)))
        _backward(*_arrays(padded, values, places, of_peaks, gain, offset, of_pixel, of_weight, of_bias))
        return None, of_weight.unflatten(2, (3, 3)), of_bias, None


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@compiled
def _forward(
    padded: np.ndarray,
    present: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    signs: np.ndarray,
    values: np.ndarray,
    peaks: np.ndarray,
    places: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills the last four. `padded` has columns and channels on one axis, so a row of a patch is nine in a line."""
    height, width, filters, lanes = values.shape
    for y, x, f in np.ndindex(height, width, filters):
        start, sign, left = bias[f], signs[f], 3 * x
        for n in range(lanes):
            values[y, x, f, n] = start
        for i in range(3):
            w0, w1, w2, w3, w4, w5, w6, w7, w8 = weight[f, i]
            taps = w0, w1, w2, w3, w4, w5, w6, w7, w8  # a tuple stays in registers
            for n in range(lanes):
                value = values[y, x, f, n]
                for k in range(9):
                    value += taps[k] * padded[y + i, left + k, n]
                values[y, x, f, n] = value
        row, column, here = (y + 1) // 3, (x + 1) // 3, np.int32(y * width + x)
        total = squares = ZERO
        for n in range(lanes):
            value, peak, place = values[y, x, f, n], peaks[row, column, f, n], places[row, column, f, n]
            values[y, x, f, n] = value = (ZERO if value < 0 else value) * present[n]
            total += value
            squares += value * value
            higher = (sign * value > sign * peak) | (place < 0)  # of equal values the first wins, as in torch
            peaks[row, column, f, n] = value if higher else peak
            places[row, column, f, n] = here if higher else place
        sums[0, f] += total
        sums[1, f] += squares


@compiled
def _backward(
    padded: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    of_peaks: np.ndarray,
    gain: np.ndarray,
    offset: np.ndarray,
    of_pixel: np.ndarray,
    of_weight: np.ndarray,
    of_bias: np.ndarray,
) -> None:
    """Adds to the last two. `of_pixel` is room for the gradients of one pixel and filter."""
    height, width, filters, lanes = values.shape
    for y, x, f in np.ndindex(height, width, filters):
        row, column, here = (y + 1) // 3, (x + 1) // 3, np.int32(y * width + x)
        total, its_gain, its_offset, left = ZERO, gain[f], offset[f], 3 * x
        for n in range(lanes):
            value, of_peak = values[y, x, f, n], of_peaks[row, column, f, n]
            gradient = its_gain * value + its_offset + (of_peak if places[row, column, f, n] == here else ZERO)
            of_pixel[n] = gradient = gradient if value > 0 else ZERO
            total += gradient
        of_bias[f] += total
        for i in range(3):
            for k in range(0, 9, 3):
                first = second = third = ZERO
                for n in range(lanes):
                    first += of_pixel[n] * padded[y + i, left + k, n]
                    second += of_pixel[n] * padded[y + i, left + k + 1, n]
                    third += of_pixel[n] * padded[y + i, left + k + 2, n]
                of_weight[f, i, k] += first
                of_weight[f, i, k + 1] += second
                of_weight[f, i, k + 2] += third
