"""What a stage is given, and what it provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mer_prep.face.findings import Finding
from mer_prep.geometry.affine import transform

# Named arrays. `data` is the feature itself. An extra that is left out is the parent's. Two keys are special:
# `facts` holds columns of `clips.parquet`, and `views` maps the name of each training view to what differs in it.
Record = dict[str, Any]

GRID = ("to_source", "landmarks")  # the extras of everything that lies on a crop's grid
PAIR = (*GRID, "apex", "apex_source")  # and of what is made from an onset and an apex


@dataclass(frozen=True)
class Context:
    """What a stage needs besides its settings."""

    weights: list[Path]
    device: str


@dataclass(frozen=True)
class Item:
    """One view of a clip: what the plan gives this stage of it, and the parent's record, read on demand."""

    name: str
    given: Mapping[str, Any]
    parent: Mapping[str, Any]
    facts: Mapping[str, Any]

    @property
    def findings(self) -> list[Finding]:
        """What the earlier stages have found wrong with the clip."""
        return [Finding(*finding) for finding in self.facts.get("findings", [])]


class Stage:
    """A subclass takes a `Context` and its settings, and overrides `compute` or `compute_batch`."""

    axes: tuple[str, ...]  # of `data`; "time" first makes it a sequence of varying length
    units: str
    extras: tuple[str, ...] = ()  # what a bundle keeps beside `data`, once a clip
    step_extras: tuple[str, ...] = ()  # and once a frame
    batch_size = 1
    # "module:function" of (record, **settings), which yields (name, differences) of views too large to store.
    unfold: str | None = None

    def compute(self, item: Item) -> Record:
        raise NotImplementedError

    def compute_batch(self, items: list[Item]) -> list[Record]:
        return [self.compute(item) for item in items]


def regridded(record: Mapping[str, Any], to_old: np.ndarray) -> Record:
    """The `GRID` extras of a record, for a new grid whose pixel p is the old one's `to_old` p."""
    landmarks = transform(np.linalg.inv(to_old), record["landmarks"][()]).astype(np.float32)
    return {"to_source": record["to_source"][()] @ to_old, "landmarks": landmarks}


def factor_view(factor: float) -> str:
    return f"factor={factor:g}"
