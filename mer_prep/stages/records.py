"""Read and write the records in a working file, which holds one feature of one subject.

The file has a group for each clip, named by its position, and in that a group for each view. Its `about` attribute
is JSON: each clip's facts, the clips that failed, the axes, and the weights and libraries of each step so far.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.hdf5 import read_hdf5
from mer_cache._shared.views import MAIN, view_name
from mer_prep.pipeline.store import read_header
from mer_prep.stages.base import Item, Record, Stage
from mer_prep.stages.registry import find_stage

PACKED_BYTES = 32_000  # a training view's array is compressed if it is larger than this

# Describes a working file to a job: its `path` and `stage`, plus `clips` and `inputs` if it is computed or unfolded.
Spec = Mapping[str, Any]


class OnDemand(Mapping[str, Any]):
    """A record whose entries are read or computed on first use. Earlier `layers` override later ones."""

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        self._layers, self._known = layers, dict[str, Any]()

    def __getitem__(self, key: str) -> Any:
        if key not in self._known:
            if (layer := next((layer for layer in self._layers if key in layer), None)) is None:
                raise KeyError(f"{key!r} is not in this input's record, which has {', '.join(self)}.")
            self._known[key] = _value(layer[key])
        return self._known[key]

    def __contains__(self, key: object) -> bool:
        return any(key in layer for layer in self._layers)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(key for layer in self._layers for key in layer))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _value(entry: Any) -> Any:
    if not isinstance(entry, h5py.Dataset):
        return entry() if callable(entry) else entry
    if entry.compression and entry.dtype == np.uint8:
        return np.cumsum(entry[()], axis=0, dtype=np.uint8)
    if not h5py.check_string_dtype(entry.dtype):
        return entry[()]
    text = entry.asstr()[()]
    return text.tolist() if isinstance(text, np.ndarray) else text


def inherited(stage: Stage, item: Item) -> Record:
    """The entries that a record copies from the first input if it does not have them."""
    keys = (*stage.extras, *stage.step_extras, *stage.passes_on)
    return {key: lambda key=key: item.parent[key] for key in keys if key in item.parent}


def unfolded(stage: Stage, item: Item, stored: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The complete record of each view of a lazy stage."""
    for view, record in stage.unfold(item, stored):
        yield view, OnDemand(record, stored, inherited(stage, item))


class Inputs:
    """The open working files of a stage's inputs."""

    def __init__(self, spec: Spec) -> None:
        self._clips = spec.get("clips", {})
        self.files = {name: WorkingFile(parent) for name, parent in spec.get("inputs", {}).items()}

    def items(self, clip_id: str) -> Iterator[tuple[str, Item]]:
        """One item for each view of the first input. Every other input supplies its closest matching view."""
        first, *others = self.files.values() or [None]
        theirs = [dict(file.views(clip_id)) for file in others if file]
        for view, record in first.views(clip_id) if first else [(MAIN, {})]:
            parts, records = {MAIN, *view.split(",")}, [record]
            for views in theirs:
                fitting = (name for name in views if parts.issuperset(name.split(",")))
                records.append(views[max(fitting, key=lambda name: (name != MAIN, name.count(",")))])
            facts = first.about["clips"][clip_id] if first else {}
            yield (
                view,
                Item(f"{clip_id}/{view}", self._clips[clip_id], dict(zip(self.files, records, strict=False)), facts),
            )

    def close(self) -> None:
        for file in self.files.values():
            file.close()


class WorkingFile:
    def __init__(self, spec: Spec) -> None:
        if read_header(Path(spec["path"])) is None:
            raise InputError(f"{spec['path']} is missing or damaged. Run the workflow again without skipping any rule.")
        self._file = read_hdf5(spec["path"])
        self.about: dict[str, Any] = json.loads(self._file.attrs["about"])
        self._positions = {clip_id: str(position) for position, clip_id in enumerate(self.about["clips"])}
        self._spec, self._inputs = spec, Inputs(spec)
        self._lazy = build_stage(spec) if "clips" in spec else None

    def views(self, clip_id: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """The name and record of each of a clip's views, `main` first."""
        group = self._file[self._positions[clip_id]]
        if self._lazy is None:
            yield from ((view, OnDemand(record)) for view, record in group.items())
            return
        for view, item in self._inputs.items(clip_id):
            for part, record in unfolded(self._lazy, item, OnDemand(group[view])):
                yield view_name(view, part), record

    def close(self) -> None:
        self._inputs.close()
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def build_stage(spec: Spec) -> Stage:
    return find_stage(spec["stage"]["stage"]).model_validate(spec["stage"])


def write_views(file: h5py.File, position: int, name: str, record: Record) -> None:
    """Add the record of one view, and the further views that it holds. An array that they share is stored once."""
    clip = file.get(str(position)) or file.create_group(str(position), track_order=True)
    stored: dict[int, h5py.Dataset] = {}
    views = {MAIN: {}, **record.pop("views", {})}
    for part, changes in views.items():
        group = clip.create_group(view_name(name, part))
        for key, array in (record | changes).items():
            if id(array) in stored:
                group[key] = stored[id(array)]
            else:
                stored[id(array)] = _store(group, key, array, packed=view_name(name, part) != MAIN)


def _store(group: h5py.Group, key: str, array: Any, packed: bool) -> h5py.Dataset:
    """Training views take most of the space, and compression halves it. Images are compressed as row differences."""
    if not (packed and isinstance(array, np.ndarray) and array.nbytes > PACKED_BYTES):
        return group.create_dataset(key, data=array)
    if array.dtype == np.uint8:
        array = np.diff(array, axis=0, prepend=0 * array[:1])
    return group.create_dataset(key, data=array, compression="gzip", compression_opts=1, chunks=array.shape)
