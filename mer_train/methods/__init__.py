"""One file for each method, listed in `mer_train.catalog`. A file has three functions:

- `prepare(feature, settings)` turns one view of one clip into an input. It sees no other clip and no label.
- `fit(samples, run)` gives a `Model`. The samples are those of the training clips alone, and have every class.
- `predict(model, inputs, run)` gives a `Prediction`. It is given no label.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mer_train.catalog import Settings

# All that was learnt, as plain arrays, so that it can be saved and read without pickle.
Model = dict[str, np.ndarray]


@dataclass(frozen=True)
class Run:
    """One training of one model. `losses` gathers each epoch's mean loss, by the name of its stage."""

    method: str
    settings: Settings
    classes: int
    seed: int
    device: str = "cpu"
    threads: int = 1
    weights: Path | None = None
    progress: bool = False
    losses: dict[str, list[float]] = field(default_factory=dict)


class Prediction(NamedTuple):
    """N×classes probabilities, and from some networks N×h×w maps of where they looked."""

    probabilities: np.ndarray
    heatmaps: np.ndarray | None = None
