"""What a stage is given, and what it provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

# Named arrays. `data` is the feature itself; `facts`, if present, is a dict of columns of `clips.parquet`.
Record = dict[str, Any]


@dataclass(frozen=True)
class Context:
    """What a stage needs besides its settings."""

    weights: list[Path]
    device: str


@dataclass(frozen=True)
class Item:
    """One clip: what the plan gives this stage of it, and its record of the parent feature, read on demand."""

    given: Mapping[str, Any]
    parent: Mapping[str, Any]


class Stage:
    """A subclass takes a `Context` and its settings, and overrides `compute` or `compute_batch`."""

    axes: ClassVar[tuple[str, ...]]  # of `data`; "time" first makes it a sequence
    units: ClassVar[str]
    extras: ClassVar[tuple[str, ...]] = ()  # what a bundle keeps beside `data`, once a clip
    step_extras: ClassVar[tuple[str, ...]] = ()  # and once a frame
    batch_size = 1

    def compute(self, item: Item) -> Record:
        raise NotImplementedError

    def compute_batch(self, items: list[Item]) -> list[Record]:
        return [self.compute(item) for item in items]
