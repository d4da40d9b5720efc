"""Join the files of a feature that several bundles hold, a block at a time."""

import math
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from mer_cache._shared.hdf5 import create_hdf5
from mer_cache.layout import BundleError
from mer_cache.read import Feature
from mer_cache.write import write_keys

BLOCK_BYTES = 16 << 20

Key = tuple[str, str]  # a clip and a view
Span = tuple[int, int]


def step_extras(parts: Sequence[Feature]) -> list[str] | None:
    """The extras that have an entry for each step, or None if no part knows. Refuses extras that differ."""
    first, forms = parts[0], _forms(parts[0])
    for part in parts[1:]:
        others = _forms(part)
        for name in forms | others:
            if forms.get(name) != others.get(name):
                raise _unlike_extra(name, first, forms.get(name, "absent"), part, others.get(name, "absent"))
    if not (knowing := [part for part in parts if part.step_extras is not None]):
        return None
    stepwise = set(knowing[0].step_extras or [])
    for part in knowing[1:]:
        for name in stepwise.symmetric_difference(part.step_extras or []):
            one, other = ("step", "row") if name in stepwise else ("row", "step")
            raise _unlike_extra(name, knowing[0], f"stored for each {one}", part, f"for each {other}")
    return sorted(stepwise)


def join_arrays(parts: Sequence[Feature], stepwise: Sequence[str], path: Path) -> None:
    """Write each row once. A row that several parts have must be the same in all of them."""
    taken: list[list[Key]] = []
    seen: set[Key] = set()
    for part in parts:
        for earlier, keys in zip(parts, taken, strict=False):
            _compare(earlier, part, [key for key in keys if key in part.rows], stepwise)
        taken.append([key for key in part.rows if key not in seen])
        seen.update(part.rows)
    if not any(taken[1:]):
        shutil.copyfile(parts[0].path, path)
        return

    with create_hdf5(path) as file:
        for name in ("data", *parts[0].extras):
            spans = [_spans(part, keys, name in ("data", *stepwise)) for part, keys in zip(parts, taken, strict=True)]
            lengths = [stop - start for own in spans for start, stop in own]
            with parts[0].open() as source:
                shape, dtype = source[name].shape[1:], source[name].dtype
            stored, done = file.create_dataset(name, (sum(lengths), *shape), dtype), 0
            most = max(1, BLOCK_BYTES // max(1, math.prod(shape) * dtype.itemsize))
            for part, own in zip(parts, spans, strict=True):
                for block in _read(part, name, _blocks(own, most)):
                    stored[done : done + len(block)] = block
                    done += len(block)
            if name == "data":
                sequence = parts[0].description["shape"][:1] == [None]
                write_keys(file, [key for keys in taken for key in keys], lengths if sequence else None)


def _forms(feature: Feature) -> dict[str, str]:
    """Each extra's type and shape, in words."""
    with feature.open() as file:
        found = {name: (file[name].dtype, file[name].shape[1:]) for name in feature.extras}
    return {
        name: f"{'text' if dtype.kind == 'O' and h5py.check_string_dtype(dtype) else dtype} of shape {shape}"
        for name, (dtype, shape) in found.items()
    }


def _unlike_extra(name: str, first: Feature, one: str, second: Feature, other: str) -> BundleError:
    return BundleError(
        f"The feature {first.path.stem} has different extras: {name} is {one} in {first.path.parent}, but {other} in "
        f"{second.path.parent}. Make it in the same way for both, or give one of them another name."
    )


def _compare(first: Feature, second: Feature, keys: list[Key], stepwise: Sequence[str]) -> None:
    for name in ("data", *first.extras) if keys else ():
        rows = (_read(part, name, _spans(part, keys, name in ("data", *stepwise))) for part in (first, second))
        for (clip_id, view), one, other in zip(keys, *rows, strict=True):
            if not np.array_equal(one, other, equal_nan=one.dtype.kind in "fc"):
                raise BundleError(
                    f"The feature {first.path.stem} has different values in {first.path.parent} and "
                    f"{second.path.parent}, as in the {name} of {clip_id}, view {view}. `mer-cache diff` shows "
                    "how far they differ. To keep both, give one of them another name."
                )


def _spans(feature: Feature, keys: list[Key], stepwise: bool) -> list[Span]:
    """The positions of these rows in an array with an entry for each step, or for each row."""
    bounds = feature.bounds.tolist() if stepwise else range(len(feature.rows) + 1)
    return [(bounds[row], bounds[row + 1]) for row in map(feature.rows.__getitem__, keys)]


def _blocks(spans: list[Span], most: int) -> Iterator[Span]:
    """Join neighbouring spans, and then cut them into blocks of at most `most` entries."""
    runs: list[list[int]] = []
    for start, stop in spans:
        if runs and runs[-1][1] == start:
            runs[-1][1] = stop
        else:
            runs.append([start, stop])
    return ((at, min(at + most, stop)) for start, stop in runs for at in range(start, stop, most))


def _read(feature: Feature, name: str, spans: Iterable[Span]) -> Iterator[np.ndarray]:
    with feature.open() as file:
        stored = file[name]
        for start, stop in spans:
            yield stored[start:stop]
