"""Magnify the motion between two RGB images with a trained MagNet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from mer_cache._shared.devices import torch_device
from mer_cache._shared.precision import full_precision
from mer_cache._shared.weights import loading
from mer_prep.magnify.network import MagNet
from mer_prep.magnify.weights import SHIPPED_WEIGHTS


class Magnifier:
    """Images are RGB uint8 H×W×3. With the factor a, what moved by d pixels moves by about (1 + a) d."""

    def __init__(self, weights: Path = SHIPPED_WEIGHTS, device: str = "auto") -> None:
        self.device, self.model = torch_device(device), MagNet()
        with loading(weights, "MagNet"):
            if weights.suffix == ".safetensors":
                self.model.load_state_dict(safetensors.torch.load_file(weights))
            else:
                self.model.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
        self.model.requires_grad_(False).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def frames(self, first: np.ndarray, second: np.ndarray, factors: Sequence[float]) -> Iterator[np.ndarray]:
        """The second image at each factor. At 0 it is the image itself, not the network's copy of it."""
        texture, shapes = self._shapes(first, second, factors)
        for factor, shape in zip(factors, shapes, strict=True):
            if factor == 0:
                yield second
            else:
                with full_precision():
                    image = self.model.decoder(texture, shape)[0, :, : first.shape[0], : first.shape[1]]
                yield (127.5 * (image + 1)).round().clamp(0, 255).byte().permute(1, 2, 0).cpu().numpy()

    def shape_maps(self, first: np.ndarray, second: np.ndarray, factors: Sequence[float]) -> Iterator[np.ndarray]:
        """At each factor, the mean of the shape's 32 channels, each scaled to 0..1: float32 ⌈H/2⌉×⌈W/2⌉."""
        for shape in self._shapes(first, second, factors)[1]:
            channels = shape[0, :, : (first.shape[0] + 1) // 2, : (first.shape[1] + 1) // 2].contiguous()
            low, high = channels.amin((1, 2), keepdim=True), channels.amax((1, 2), keepdim=True)
            yield ((channels - low) / (high - low).clamp(min=1e-12)).mean(0).cpu().numpy()

    @full_precision()
    def _shapes(
        self, first: np.ndarray, second: np.ndarray, factors: Sequence[float]
    ) -> tuple[Tensor, Iterator[Tensor]]:
        below, right = (-side % 4 for side in first.shape[:2])
        pair = np.pad([first, second], [(0, 0), (0, below), (0, right), (0, 0)], mode="reflect")
        textures, shapes = self.model.encoder(torch.from_numpy(pair).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1)
        step = self.model.manipulator(shapes[:1], shapes[1:])
        return textures[1:], (shapes[1:] + factor * step for factor in factors)
