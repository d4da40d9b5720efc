"""Run the network of action units with numpy alone."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STRIDES = (1, 2, 1, 2)  # of the 3×3 convolutions, which two linear layers follow

Layers = Mapping[str, np.ndarray]  # `weight0`, `bias0` and so on. A weight is inputs×outputs.


def load_layers(path: Path) -> Layers:
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def logits(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    """From N×H×W×C inputs, N×12 log-odds."""

    def layer(index: int, values: np.ndarray) -> np.ndarray:
        return values @ layers[f"weight{index}"] + layers[f"bias{index}"]

    for index, stride in enumerate(STRIDES):
        padded = np.pad(inputs, [(0, 0), (1, 1), (1, 1), (0, 0)])
        patches = np.moveaxis(sliding_window_view(padded, (3, 3), axis=(1, 2))[:, ::stride, ::stride], 3, -1)
        inputs = np.maximum(layer(index, patches.reshape(-1, 9 * inputs.shape[-1])), 0).reshape(*patches.shape[:3], -1)
    hidden = np.maximum(layer(len(STRIDES), inputs.reshape(len(inputs), -1)), 0)
    return layer(len(STRIDES) + 1, hidden)
