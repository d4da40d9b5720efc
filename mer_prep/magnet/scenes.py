"""Procedural scenes with known motion, on which MagNet is trained. They hold no photograph.

A scene is layers of random texture with random outlines. Each layer slides and bends, as skin does.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

LAYERS = 4
FINE = 3  # scenes are drawn this many times larger and then shrunk, which keeps motion below a pixel exact
MOTION = (0.08, 4.0)  # pixels
MOST_MAGNIFIED = 18.0  # pixels
MOST_FACTOR = 10.0
MOST_NOISE = 5.0  # grey levels


class Scenes(NamedTuple):
    """N×3×H×W images in -1..1. The first three are noisy and rounded as a camera's are."""

    first: Tensor
    second: Tensor
    relit: Tensor  # the second under another light
    magnified: Tensor  # under that light too
    factor: Tensor  # N×1×1×1


class Painter:
    """Draws `count` scenes of `size` pixels a side at a time, from torch's random generator."""

    def __init__(self, count: int, size: int, device: str) -> None:
        self.count, self.size, self.device = count, size, device
        fine = FINE * size
        rows, columns = torch.fft.fftfreq(fine, device=device), torch.fft.rfftfreq(fine, device=device)
        self.frequency = FINE * torch.hypot(rows[:, None], columns)  # cycles per pixel
        identity = torch.eye(2, 3, device=device)[None]
        self.grid = functional.affine_grid(identity, [1, 1, fine, fine], align_corners=False)

    def draw(self) -> Scenes:
        factor = torch.where(self._chance(0.8), self._uniform(0, 5.5), self._uniform(0, MOST_FACTOR))
        reach = torch.minimum(self._spread(*MOTION), MOST_MAGNIFIED / (1 + factor)) * self._chance(0.88)
        tone, contrast = self._uniform(0.15, 0.85) + self._uniform(-0.12, 0.12, 3), self._spread(0.15, 1)
        common = self._motion()
        frames, times = [], torch.stack([torch.zeros_like(factor), torch.ones_like(factor), 1 + factor])
        for depth in range(LAYERS):
            layer = self._layer(tone, contrast, solid=depth == 0)
            # Most outlines are marks on one surface; the others are edges that part, as lips do.
            motion = reach * torch.where(self._chance(0.75), common, self._motion())
            shift = (motion * 2 / self.size).permute(0, 2, 3, 1)
            for index, time in enumerate(times):
                moved = functional.grid_sample(layer, self.grid - time * shift, "bilinear", "reflection", False)
                if depth == 0:
                    frames.append(moved[:, :3])
                else:
                    frames[index] = torch.lerp(frames[index], moved[:, :3], moved[:, 3:])

        grey, softness = self._chance(0.2), self._uniform(0, 1) ** 2
        first, second, magnified = (self._soften(functional.avg_pool2d(f, FINE), softness) for f in frames)
        gain = 1 + self._chance(0.6) * (self._uniform(-0.05, 0.05) + self._uniform(-0.015, 0.015, 3))
        camera = (grey, MOST_NOISE / 255 * self._uniform(0, 1), self._uniform(0, 1), self._uniform(0, 1))
        filmed = (self._film(image, *camera) for image in (first, second, gain * second))
        target = _drained(gain * magnified, grey).clamp(0, 1)
        return Scenes(*(2 * image - 1 for image in (*filmed, target)), factor)  # type: ignore[call-arg]

    def _layer(self, tone: Tensor, contrast: Tensor, solid: bool) -> Tensor:
        """Colour and opacity."""
        shade, tint, outline, veins = self._noise(self._uniform(0.8, 2.4, 4), self._spread(0.1, 0.6, 4)).split(1, 1)
        lines = torch.exp(-((veins / self._spread(0.03, 0.3)) ** 2)) * self._chance(0.3) * self._uniform(-0.3, 0.15)
        colour = tone + contrast * (self._uniform(-0.45, 0.45) + self._uniform(-0.12, 0.12, 3) + lines)
        colour = colour + self._spread(0.008, 0.16) * (shade + self._uniform(-0.4, 0.4, 3) * tint)
        blobs = self._smooth(int(torch.randint(2, 9, ())), 1) + self._spread(0.01, 0.4) * outline
        opacity = torch.sigmoid((blobs - self._uniform(0.3, 1.8)) / self._spread(0.005, 0.6))
        return torch.cat([colour.clamp(0, 1), opacity * (not solid)], dim=1)

    def _motion(self) -> Tensor:
        """A displacement of at most 1, which often leaves part of the scene at rest."""
        field = self._uniform(-1, 1, 2) + self._uniform(0, 0.8) * self._smooth(3, 2)
        patch = torch.sigmoid(3 * self._smooth(int(torch.randint(3, 6, ())), 1))
        field = field * torch.where(self._chance(0.6), patch, 1)
        return field / field.square().sum(1, keepdim=True).amax((2, 3), keepdim=True).sqrt()

    def _film(self, image: Tensor, grey: Tensor, noise: Tensor, grain: Tensor, colourful: Tensor) -> Tensor:
        """Compression and resampling leave noise that neighbours and channels share."""
        speckle = colourful.sqrt() * torch.randn_like(image) + (1 - colourful).sqrt() * torch.randn_like(image[:, :1])
        image = _drained(image + noise * self._soften(speckle, grain), grey)
        dither = torch.rand_like(image[:, :1]) - 0.5
        return (255 * image + dither).round().clamp(0, 255) / 255

    def _soften(self, image: Tensor, fraction: Tensor) -> Tensor:
        return torch.lerp(image, functional.avg_pool2d(image, 3, 1, 1, count_include_pad=False), fraction)

    def _noise(self, slope: Tensor, cutoff: Tensor) -> Tensor:
        """Fields of deviation 1 whose spectrum falls with `slope`, and ends near `cutoff` cycles per pixel."""
        spectrum = (self.frequency + 0.02) ** -slope * torch.exp(-((self.frequency / cutoff) ** 2))
        field = torch.fft.irfft2(spectrum * torch.randn_like(spectrum, dtype=torch.complex64))
        return (field - field.mean((2, 3), keepdim=True)) / field.std((2, 3), keepdim=True)

    def _smooth(self, knots: int, channels: int) -> Tensor:
        coarse = torch.randn(self.count, channels, knots, knots, device=self.device)
        field = functional.interpolate(coarse, self.size // 2, mode="bicubic")
        return functional.interpolate(field, FINE * self.size, mode="bilinear")

    def _uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def _spread(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self._uniform(math.log(low), math.log(high), channels).exp()

    def _chance(self, fraction: float) -> Tensor:
        return self._uniform(0, 1) < fraction


def _drained(image: Tensor, grey: Tensor) -> Tensor:
    return torch.where(grey, image.mean(1, keepdim=True), image)
