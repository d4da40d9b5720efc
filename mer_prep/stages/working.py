"""A working file: one feature of one subject.

It has a group for each clip, named by its position, and in that a group for each view. Its `about` attribute
is JSON that describes the feature, lists the clips, and holds the recipe from the first stage on.
"""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any

import h5py
import numpy as np

MAIN = "main"


def open_working(path: str, mode: str = "r") -> h5py.File:
    return h5py.File(path, mode, locking=False)


def read_about(file: h5py.File) -> dict[str, Any]:
    return json.loads(file.attrs["about"])


def read_views(file: h5py.File, position: int, about: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The name and record of each of a clip's views, `main` first."""
    for name, record in file[str(position)].items():
        yield name, record
        if about["unfold"]:
            for part, changes in resolve_name(about["unfold"])(record, **about["recipe"][-1]["settings"]):
                yield view_name(name, part), ChainMap(changes, record)


def write_views(file: h5py.File, position: int, name: str, record: dict[str, Any]) -> None:
    """Add the record of one view, and the further views that it holds. An array that they share is stored once."""
    clip = file.get(str(position)) or file.create_group(str(position), track_order=True)
    stored: dict[int, h5py.Dataset] = {}
    views = {MAIN: {}, **record.pop("views", {})}
    for part, changes in views.items():
        group = clip.create_group(view_name(name, part))
        for key, array in (record | changes).items():
            group[key] = stored.get(id(array), array)
            stored.setdefault(id(array), group[key])


def view_name(*parts: str) -> str:
    return ",".join(part for part in parts if part != MAIN) or MAIN


def value(stored: Any) -> Any:
    """An entry of a record in memory, with text as text."""
    if not isinstance(stored, h5py.Dataset):
        return stored
    if not h5py.check_string_dtype(stored.dtype):
        return stored[()]
    text = stored.asstr()[()]
    return text.tolist() if isinstance(text, np.ndarray) else text
