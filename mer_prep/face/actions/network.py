"""Run the network of action units with numpy alone."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.lib.stride_tricks import sliding_window_view

from mer_cache._shared.errors import InputError

STRIDES = (1, 2, 1, 2)  # of the 3×3 convolutions, which two linear layers follow

Layers = Mapping[str, np.ndarray]  # `weight0`, `bias0` and so on. A weight is inputs×outputs.


def load_layers(path: Path) -> Layers:
    names = [f"{kind}{index}" for kind in ("weight", "bias") for index in range(len(STRIDES) + 2)]
    try:
        with path.open("rb") as file, NpzFile(file) as stored:
            return {name: stored[name].astype(np.float32) for name in names}
    except (BadZipFile, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not a model of action units. Make one with `python -m mer_prep.action_training.train`."
        ) from error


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
