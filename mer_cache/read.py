"""Read a bundle. Arrays stay on disk until they are asked for."""

import errno
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mer_cache import layout
from mer_cache._shared.hdf5 import read_hdf5
from mer_cache._shared.units import with_current_units
from mer_cache._shared.views import MAIN
from mer_cache.layout import CLIPS, FORMAT, MANIFEST, VERSION, BundleError, check_entry, check_rows, feature_file
from mer_cache.table import read_clips

KEYS = ("clip_id", "view", "offsets")
BLOCK_BYTES = 4 << 20
NOT_DAMAGE = (errno.EACCES, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOLCK, errno.EAGAIN, errno.ESTALE)


class Feature:
    """One feature of a bundle. `feature[clip_id]` is that clip's main view.

    It keeps no file open, so it can be passed to other processes. `rows` maps a clip and a view to a row number, and
    row i is `data[bounds[i]:bounds[i + 1]]` in the file. `step_extras` lists the `extras` that have an entry for each
    step. It is None if the manifest does not list them and every row has one step, since they then look like others.
    """

    def __init__(self, path: Path, description: dict[str, Any], clip_ids: list[str]) -> None:
        self.path = path
        self.description = with_current_units(description)
        self.clip_ids = clip_ids
        with self.open() as file:
            _check_storage(path, file)
            keys = list(zip(file["clip_id"].asstr()[:], file["view"].asstr()[:], strict=True))
            self._offsets = file["offsets"][:].astype(np.int64, casting="safe") if "offsets" in file else None
            self.extras: list[str] = [name for name in file if name not in (*KEYS, "data")]
            lengths = {name: len(file[name]) for name in self.extras}
            (stored, *shape), dtype = file["data"].shape, file["data"].dtype
        self.rows = {key: row for row, key in enumerate(keys)}
        self._views: dict[str, list[str]] = {}
        for clip_id, view in keys:
            self._views.setdefault(clip_id, []).append(view)
        mains = sorted(clip_id for clip_id, view in keys if view == MAIN)
        if not mains == sorted(clip_ids) == sorted(self._views):
            raise BundleError(f"{path}: its clips differ from the clips in {CLIPS}.")
        self.bounds = bounds = np.arange(len(keys) + 1) if self._offsets is None else self._offsets
        if bounds.shape != (len(keys) + 1,) or bounds[0] or bounds[-1] != stored or (np.diff(bounds) < 1).any():
            raise BundleError(f"{path}: data does not have one entry for each clip_id.")
        self.step_extras: list[str] | None = description.get("step_extras")
        if self.step_extras is None and (self._offsets is None or stored != len(keys)):
            self.step_extras = [name for name in self.extras if lengths[name] != len(keys)]
        if lengths != dict.fromkeys(self.extras, len(keys)) | dict.fromkeys(self.step_extras or [], stored):
            raise BundleError(f"{path}: an extra array does not have one entry for each row or step.")
        found = {"rows": len(keys), "shape": [None] * (self._offsets is not None) + shape, "dtype": str(dtype)}
        if dtype.kind not in "buif" or any(description[key] != value for key, value in found.items()):
            raise BundleError(f"{path} is not what {MANIFEST} describes: it has {found}.")
        check_entry(str(path), int(np.diff(bounds).max(initial=0)) * math.prod(shape) * dtype.itemsize)

    def __len__(self) -> int:
        return len(self.clip_ids)

    def __getitem__(self, clip_id: str) -> np.ndarray:
        return self.read(clip_id)

    def __iter__(self) -> Iterator[np.ndarray]:
        """The main views, in the order of `bundle.clips`."""
        return self.read_each([(clip_id, MAIN) for clip_id in self.clip_ids])

    def read_each(self, rows: Sequence[tuple[str, str]]) -> Iterator[np.ndarray]:
        """As `read` for each pair of a `clip_id` and a view, but with the file opened once for many."""
        waiting = list(reversed(rows))
        while waiting:
            block, size = [], 0
            # Close the file before yielding. Otherwise the caller could open it only with our locking flags.
            with self.open() as file:
                data = file["data"]
                while waiting and size < BLOCK_BYTES:
                    block.append(data[self._span(self.rows[waiting.pop()])])
                    size += block[-1].nbytes
            yield from block

    def array(self) -> np.ndarray:
        """The main views as one array, in the order of `bundle.clips`."""
        if self._offsets is not None and len(set(np.diff(self._offsets))) > 1:
            raise BundleError(f"The clips of {self.path.stem} differ in length. Read them one at a time.")
        return np.stack(list(self))

    def views(self, clip_id: str) -> list[str]:
        """The names of a clip's views. All but `main` are for training only."""
        return self._views[clip_id]

    def read(self, clip_id: str, view: str = MAIN) -> np.ndarray:
        span = self._span(self.rows[clip_id, view])
        with self.open() as file:
            return file["data"][span]

    def extra(self, name: str, clip_id: str, view: str = MAIN) -> Any:
        """An array that is stored beside a row's data, such as `to_source`."""
        row = self.rows[clip_id, view]
        with self.open() as file:
            if name not in file:
                raise BundleError(f"{self.path.stem} has no {name}. It has: {', '.join(file)}.")
            stored = file[name]
            stepwise = name in (self.step_extras or []) or len(stored) != len(self.rows)
            index = self._span(row) if stepwise else row
            return (stored.asstr() if h5py.check_string_dtype(stored.dtype) else stored)[index]

    def _span(self, row: int) -> int | slice:
        return row if self._offsets is None else slice(*self._offsets[row : row + 2])

    @contextmanager
    def open(self) -> Iterator[h5py.File]:
        try:
            with read_hdf5(self.path) as file:
                yield file
        except BundleError:
            raise
        except (OSError, KeyError, AttributeError, TypeError, ValueError, RuntimeError) as error:
            if (number := getattr(error, "errno", 0)) in NOT_DAMAGE:
                raise BundleError(f"{self.path} cannot be read: {os.strerror(number)}.") from error
            raise BundleError(f"{self.path} is damaged ({error}). Copy it again.") from error


class Bundle:
    """`clips` is a list of dicts, `features` a list of names, and `bundle[name]` a `Feature`.

    `own_columns` names the columns of `clips` that its author added to the standard ones.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self.features: list[str] = list(self.manifest["features"])
        rows, self.own_columns = read_clips(self.file(CLIPS))
        self.clips: list[dict[str, Any]] = [row for row in rows if row["excluded"] is None]
        self.excluded: list[dict[str, Any]] = [row for row in rows if row["excluded"] is not None]

    def __getitem__(self, name: str) -> Feature:
        if name not in self.features:
            raise BundleError(f"{self.path} has no feature {name!r}. It has: {', '.join(self.features)}.")
        clip_ids = [clip["clip_id"] for clip in self.clips]
        return Feature(self.file(feature_file(name)), self.manifest["features"][name], clip_ids)

    def file(self, name: str) -> Path:
        return _own_file(self.path, name)

    def config(self) -> str | None:
        """The text of the config that rebuilds the bundle, if it has one."""
        listed = layout.CONFIG in self.manifest.get("documents", {})
        return self.file(layout.CONFIG).read_bytes().decode("utf-8", "replace") if listed else None


def open_bundle(path: str | Path) -> Bundle:
    """Open the bundle in the folder `path`. Only `verify_bundle` compares the checksums."""
    return Bundle(Path(path))


def read_manifest(folder: Path) -> dict[str, Any]:
    if folder.is_file() and folder.suffix.lower() == ".zip":
        raise BundleError(f"{folder} is an archive. Unpack it with `python -m zipfile -e`, and give the folder.")
    if not (folder / MANIFEST).is_file():
        raise BundleError(f"{folder} is not a bundle: it has no {MANIFEST}.")
    path = _own_file(folder, MANIFEST)
    try:
        if path.stat().st_size > layout.MAX_TEXT_BYTES:
            raise ValueError("it is larger than the limit")
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError("it has another format")
        newer = manifest["version"] > VERSION
        if not newer:
            _check_listing(manifest)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise BundleError(f"{path} is not a bundle's manifest, or is damaged: {error!r:.200}.") from error
    if newer:
        raise BundleError(f"{folder} has format version {manifest['version']}. Upgrade mer-pipeline to read it.")
    return manifest


def listed_files(manifest: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Every file but the manifest, with its checksum and size."""
    return manifest["files"] | manifest.get("documents", {})


def _own_file(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.is_file():
        raise BundleError(f"{path} is missing. Copy it again.")
    if path.resolve().parent != folder.resolve():
        raise BundleError(f"{path} is a link that points outside the bundle. Copy the file itself.")
    return path


def _check_listing(manifest: dict[str, Any]) -> None:
    if set(manifest["files"]) != {CLIPS, *map(feature_file, manifest["features"])}:
        raise ValueError("its list of files does not match its features")
    if set(manifest.get("documents", {})) - {layout.README, layout.CONFIG}:
        raise ValueError("it lists an unknown document")
    for entries, types in (
        (listed_files(manifest), {"sha256": str, "bytes": int}),
        (manifest["features"], {"rows": int, "shape": list, "dtype": str, "axes": object, "units": object}),
    ):
        for name, entry in entries.items():
            if wrong := [key for key, kind in types.items() if key not in entry or not isinstance(entry[key], kind)]:
                raise ValueError(f"{name} lacks a valid {wrong[0]}")
    for name, feature in manifest["features"].items():
        if not all(isinstance(step, dict) for step in feature["recipe"] or []):
            raise ValueError(f"the recipe of {name} is not a list of steps")
        _check_texts(f"step_extras of {name}", feature.get("step_extras") or [])
    _check_texts("source_configs", manifest.get("source_configs", []))


def _check_texts(key: str, value: object) -> None:
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        raise ValueError(f"{key} is not a list of strings")


def _check_storage(path: Path, file: h5py.File) -> None:
    room = layout.MAX_PACKING * path.stat().st_size
    for name in file:
        # Links and external storage would let a received file read others on this machine.
        linked = not isinstance(file.get(name, getlink=True), h5py.HardLink)
        if linked or (stored := file[name]).external or stored.is_virtual:
            raise BundleError(f"{path}: {name} points outside the file, which a bundle never does.")
        # HDF5 lets a small file declare an array of any size, and fills it with zeros when it is read.
        if max(math.prod(stored.shape), math.prod(stored.chunks or ())) * stored.dtype.itemsize > room:
            raise BundleError(
                f"{path}: {name} claims more than the limit of {layout.MAX_PACKING} times the file's size."
            )
        if name in KEYS:
            check_rows(path, math.prod(stored.shape) - (name == "offsets"))
