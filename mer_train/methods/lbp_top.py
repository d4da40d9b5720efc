"""LBP-TOP (Zhao and Pietikäinen 2007): blocks' histograms of local binary patterns on the XY, XT and YT planes."""

import math
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

from mer_cache._shared.errors import InputError
from mer_train.data.transforms import block_numbers
from mer_train.methods.settings import Count, MethodSettings, Positive
from mer_train.methods.svms import fit_linear, predict_linear

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
PLANES = ((2, 1), (2, 0), (1, 0))  # as axes of T×H×W

fit, predict = fit_linear, predict_linear


class Settings(MethodSettings):
    blocks: Count = 5
    radius: Count = 1
    time_radius: Count = 4
    neighbours: Annotated[Literal[4, 8], BeforeValidator(int)] = 4
    c: Positive = 10.0


def prepare(feature: np.ndarray, blocks: int, radius: int, time_radius: int, neighbours: int) -> np.ndarray:
    if not (feature.ndim == 4 and feature.shape[3] == 3) and not (feature.ndim == 3 and feature.shape[2] > 3):
        raise InputError(f"it needs frames, T×H×W×3 or T×H×W, not shape {feature.shape}.")
    radii = np.array([time_radius, radius, radius])
    grey = np.stack([frame @ LUMA for frame in feature]) if feature.ndim == 4 else feature.astype(np.float32)
    if (lacking := 2 * radii[0] + 1 - len(grey)) > 0:
        grey = np.pad(grey, [(lacking // 2, lacking - lacking // 2), (0, 0), (0, 0)], "edge")
    height, width = grey.shape[1:] - 2 * radii[1:]
    numbers, bins = block_numbers(height, width, blocks), pattern_bins(neighbours)
    size, centre = bins.max() + 1, _shifted(grey, radii, np.zeros(3))
    histograms = np.zeros((len(PLANES), blocks**2 * size))
    for histogram, plane in zip(histograms, PLANES, strict=True):
        codes = np.zeros(centre.shape, np.uint8)
        for bit in range(neighbours):
            direction = np.zeros(3)
            angle = 2 * math.pi * bit / neighbours
            direction[list(plane)] = math.cos(angle), math.sin(angle)
            # Interpolating equal values can give a slightly smaller value.
            codes |= (_shifted(grey, radii, (direction * radii).round(6)) > centre - 1e-4).astype(np.uint8) << bit
        for frame in codes:
            histogram += np.bincount((numbers * size + bins[frame]).ravel(), minlength=len(histogram))
    per_block = histograms.reshape(-1, size)
    return (per_block / per_block.sum(axis=1, keepdims=True)).ravel().astype(np.float32)


def pattern_bins(neighbours: int) -> np.ndarray:
    """Each code's bin: its own with 4 neighbours; with 8, one for each of the 58 uniform codes and one for the rest."""
    codes = np.arange(2**neighbours)
    if neighbours == 4:
        return codes
    uniform = np.bitwise_count(codes ^ (codes >> 1 | (codes & 1) << (neighbours - 1))) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, uniform.sum())


def _shifted(volume: np.ndarray, margins: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The volume without its margins, read at an offset by linear interpolation."""
    parts = []
    for corner in product(*(sorted({math.floor(step), math.ceil(step)}) for step in offset)):
        spans = (slice(m + c, n - m + c) for n, m, c in zip(volume.shape, margins, corner, strict=True))
        parts.append((float(np.prod(1 - np.abs(offset - corner))), volume[tuple(spans)]))
    return parts[0][1] if len(parts) == 1 else np.add.reduce([weight * part for weight, part in parts])
