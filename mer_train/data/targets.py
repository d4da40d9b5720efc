"""What is predicted of a clip: one class among several, or any number of action units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mer_cache._shared.action_units import UNITS

ACTION_UNITS = "aus"  # the task


@dataclass(frozen=True)
class Target:
    """A label is text: a class's name, or units such as `4+7`. As flags, labels are ...×classes booleans."""

    classes: list[str]
    multilabel: bool

    @classmethod
    def of(cls, task: object, labels: Sequence[str]) -> Self:
        return cls(list(map(str, UNITS)), True) if task == ACTION_UNITS else cls(sorted(set(labels)), False)

    def flags(self, labels: Sequence[str]) -> np.ndarray:
        named = (label.split("+") if self.multilabel else [label] for label in labels)
        return np.array([[name in names for name in self.classes] for names in named], bool)

    def labels(self, flags: np.ndarray) -> list[str]:
        return ["+".join(self.classes[i] for i in np.flatnonzero(row)) for row in flags.reshape(-1, len(self.classes))]

    def encode(self, flags: np.ndarray) -> np.ndarray:
        """The labels as a method gets them: class numbers, or the unchanged flags for action units."""
        return flags if self.multilabel else flags.argmax(axis=-1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return probabilities >= 0.5
        return probabilities.argmax(axis=-1)[..., None] == np.arange(len(self.classes))
