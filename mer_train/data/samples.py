"""A method's inputs. They are prepared once, kept in a file, and read a batch at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from mer_cache._shared.errors import InputError

CHUNK_BYTES = 1 << 25

View = dict[str, str]


@dataclass(frozen=True)
class Inputs:
    """Some rows of a file of equal arrays. No file stays open, so any process or DataLoader worker can read it."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    rows: np.ndarray

    @classmethod
    def write(cls, path: Path, arrays: Iterable[tuple[str, np.ndarray]]) -> Self:
        """`arrays` come with names for the error that one of them may cause."""
        forms: list[tuple[tuple[int, ...], np.dtype]] = []
        with path.open("wb") as file:
            for name, array in arrays:
                forms.append((array.shape, array.dtype))
                if forms[-1] != forms[0]:
                    raise InputError(
                        f"{name} gives shape {array.shape} and earlier clips {forms[0][0]}. "
                        "This method cannot take clips that differ in length."
                    )
                if not np.isfinite(array).all():
                    raise InputError(f"{name} has values that are too large for this method.")
                file.write(array.tobytes())
        return cls(path, *forms[0], np.arange(len(forms)))

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.read([index])[0]

    def subset(self, chosen: np.ndarray) -> Self:
        return replace(self, rows=self.rows[chosen])

    def read(self, indices: Sequence[int] | np.ndarray | slice = slice(None)) -> np.ndarray:
        rows = self.rows[indices]
        flat = np.empty((len(rows), math.prod(self.shape)), self.dtype)
        with self.path.open("rb") as file:
            for row, target in zip(rows, flat, strict=True):
                file.seek(int(row) * self.row_bytes)
                if file.readinto(target) != self.row_bytes:
                    raise InputError(f"{self.path} was changed while it was in use. Run again.")
        return flat.reshape(len(rows), *self.shape)

    def chunks(self) -> Iterator[np.ndarray]:
        """All rows in order, a bounded amount at a time."""
        step = max(1, CHUNK_BYTES // self.row_bytes)
        return (self.read(slice(start, start + step)) for start in range(0, len(self), step))


@dataclass(frozen=True)
class Samples:
    """Inputs with a class and a view for each. The main view is empty. `extras` have an entry for each main view."""

    inputs: Inputs
    labels: np.ndarray
    views: list[View]
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def main(self) -> np.ndarray:
        return np.array([not view for view in self.views])

    def subset(self, chosen: np.ndarray) -> "Samples":
        """`chosen` is a mask, or indices that may repeat."""
        indices, main = np.arange(len(self))[chosen], self.main
        entries = (np.cumsum(main) - 1)[indices[main[indices]]]
        extras = {name: values[entries] for name, values in self.extras.items()}
        return Samples(self.inputs.subset(indices), self.labels[indices], [self.views[i] for i in indices], extras)
