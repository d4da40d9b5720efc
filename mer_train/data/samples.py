"""A method's inputs. They are prepared once, kept in a file, and read a batch at a time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from mer_cache._shared.errors import InputError

CHUNK_BYTES = 1 << 25

View = dict[str, str]


@dataclass(frozen=True)
class Inputs:
    """Some rows of a file of equal arrays. No file stays open, so any process or DataLoader worker can read it.

    A row has a part for each feature. This object reads one `part`, and `parts` has one for each feature.
    """

    path: Path
    record: np.dtype
    rows: np.ndarray
    part: int = 0

    @classmethod
    def write(cls, path: Path, rows: Iterable[Mapping[str, np.ndarray]]) -> Self:
        """Each row maps names to arrays. The names are used only in errors."""
        forms: list[tuple[np.dtype, tuple[int, ...]]] = []
        count = 0
        with path.open("wb") as file:
            for row in rows:
                forms = forms or [(array.dtype, array.shape) for array in row.values()]
                for (name, array), form in zip(row.items(), forms, strict=True):
                    if (array.dtype, array.shape) != form:
                        raise InputError(
                            f"{name} has shape {array.shape}, but earlier clips have shape {form[1]}. Use a feature "
                            "that has the same shape for every clip, such as flow, sequence or volume."
                        )
                    if not np.isfinite(array).all():
                        raise InputError(
                            f"{name} has values that are too large for this method. Scale the feature down."
                        )
                    file.write(array.tobytes())
                count += 1
        return cls(path, np.dtype([("", *form) for form in forms]), np.arange(count))

    @property
    def parts(self) -> list[Self]:
        return [replace(self, part=part) for part in range(len(self.record.names or ()))]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.record[self.part].shape

    @property
    def dtype(self) -> np.dtype:
        return self.record[self.part].base

    @property
    def row_bytes(self) -> int:
        return self.record[self.part].itemsize

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.read([index])[0]

    def subset(self, chosen: np.ndarray) -> Self:
        return replace(self, rows=self.rows[chosen])

    def read(self, indices: Sequence[int] | np.ndarray | slice = slice(None)) -> np.ndarray:
        rows, start = self.rows[indices], sum(self.record[part].itemsize for part in range(self.part))
        flat = np.empty((len(rows), math.prod(self.shape)), self.dtype)
        with self.path.open("rb") as file:
            for row, target in zip(rows, flat, strict=True):
                file.seek(int(row) * self.record.itemsize + start)
                if file.readinto(target) != self.row_bytes:
                    raise InputError(f"{self.path} was changed while it was in use. Run again.")
        return flat.reshape(len(rows), *self.shape)

    def chunks(self) -> Iterator[np.ndarray]:
        """All rows in order, a bounded amount at a time."""
        step = max(1, CHUNK_BYTES // self.row_bytes)
        return (self.read(slice(start, start + step)) for start in range(0, len(self), step))


@dataclass(frozen=True)
class Samples:
    """Inputs, each with its label, the number of its person, its coded action units, and its view.

    `labels` are N class numbers, or N×12 booleans for action units. `units` is N×12 too, with NaN where a clip is not
    coded. The main view is empty, and `extras` have an entry for each main view.
    """

    inputs: Inputs
    labels: np.ndarray
    groups: np.ndarray
    units: np.ndarray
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
        arrays = self.labels[indices], self.groups[indices], self.units[indices]
        return Samples(self.inputs.subset(indices), *arrays, [self.views[i] for i in indices.tolist()], extras)
