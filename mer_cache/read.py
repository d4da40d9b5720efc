"""Read a bundle. Arrays stay on disk until they are asked for."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache.layout import CLIP_COLUMNS, CLIPS, FORMAT, MAIN, MANIFEST, VERSION, BundleError, feature_file


class Feature:
    """One feature of a bundle. `feature[clip_id]` is that clip's main view.

    It holds no open file, so it can be handed to other processes.
    """

    def __init__(self, path: Path, description: dict[str, Any], clip_ids: list[str]) -> None:
        self.path = path
        self.description = description
        self.clip_ids = clip_ids
        with self._open() as file:
            for name in file:
                # Links and external storage would let a received file read others on this machine.
                linked = not isinstance(file.get(name, getlink=True), h5py.HardLink)
                if linked or file[name].external or file[name].is_virtual:
                    raise BundleError(f"{path}: {name} points outside the file, which a bundle never does.")
            keys = list(zip(file["clip_id"].asstr()[:], file["view"].asstr()[:], strict=True))
            self._offsets = file["offsets"][:] if "offsets" in file else None
            stored = len(file["data"])
        self._rows = {key: row for row, key in enumerate(keys)}
        self._views: dict[str, list[str]] = {}
        for clip_id, view in keys:
            self._views.setdefault(clip_id, []).append(view)
        if sorted(clip_id for clip_id, view in keys if view == MAIN) != sorted(clip_ids):
            raise BundleError(f"{path}: its clips are not those of {CLIPS}.")
        bounds = np.arange(len(keys) + 1) if self._offsets is None else self._offsets
        if len(bounds) != len(keys) + 1 or bounds[0] or bounds[-1] != stored or (np.diff(bounds) < 1).any():
            raise BundleError(f"{path}: data does not have one entry for each clip_id.")

    def __len__(self) -> int:
        return len(self.clip_ids)

    def __getitem__(self, clip_id: str) -> np.ndarray:
        return self.read(clip_id)

    def __iter__(self) -> Iterator[np.ndarray]:
        """The main views, in the order of `bundle.clips`."""
        with self._open() as file:
            data = file["data"]
            for clip_id in self.clip_ids:
                yield data[self._span(self._rows[clip_id, MAIN])]

    def array(self) -> np.ndarray:
        """The main views as one array, in the order of `bundle.clips`."""
        if self._offsets is not None and len(set(np.diff(self._offsets))) > 1:
            raise BundleError(f"The clips of {self.path.stem} differ in length. Read them one at a time.")
        return np.stack(list(self))

    def views(self, clip_id: str) -> list[str]:
        """The names of a clip's views. All but `main` are for training only."""
        return self._views[clip_id]

    def read(self, clip_id: str, view: str = MAIN) -> np.ndarray:
        span = self._span(self._rows[clip_id, view])
        with self._open() as file:
            return file["data"][span]

    def extra(self, name: str, clip_id: str, view: str = MAIN) -> Any:
        """What is stored beside a row's data, such as `to_source`."""
        row = self._rows[clip_id, view]
        with self._open() as file:
            if name not in file:
                raise BundleError(f"{self.path.stem} has no {name}. It has: {', '.join(file)}.")
            stored = file[name]
            index = row if len(stored) == len(self._rows) else self._span(row)
            return (stored.asstr() if h5py.check_string_dtype(stored.dtype) else stored)[index]

    def _span(self, row: int) -> int | slice:
        return row if self._offsets is None else slice(*self._offsets[row : row + 2])

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        try:
            # A bundle never changes in place, and shared file systems often refuse locks.
            with h5py.File(self.path, "r", locking=False) as file:
                yield file
        except (OSError, KeyError, AttributeError) as error:
            raise BundleError(f"{self.path} is damaged ({error}). Copy it again.") from error


class Bundle:
    """`clips` is a list of dicts, `features` a list of names, and `bundle[name]` a `Feature`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self.features: list[str] = list(self.manifest["features"])
        try:
            with pq.ParquetFile(self.file(CLIPS)) as file:
                rows = file.read().select(CLIP_COLUMNS.names).to_pylist()
        except (OSError, KeyError, pa.ArrowException) as error:
            raise BundleError(f"{path / CLIPS} is damaged ({error}). Copy it again.") from error
        self.clips: list[dict[str, Any]] = [row for row in rows if row["excluded"] is None]
        self.excluded: list[dict[str, Any]] = [row for row in rows if row["excluded"] is not None]

    def __getitem__(self, name: str) -> Feature:
        if name not in self.features:
            raise BundleError(f"{self.path} has no feature {name!r}. It has: {', '.join(self.features)}.")
        clip_ids = [clip["clip_id"] for clip in self.clips]
        return Feature(self.file(feature_file(name)), self.manifest["features"][name], clip_ids)

    def file(self, name: str) -> Path:
        path = self.path / name
        if not path.is_file():
            raise BundleError(f"{path} is missing. Copy it again.")
        return path


def open_bundle(path: str | Path) -> Bundle:
    """Open the bundle in the folder `path`. Checksums are left to `verify_bundle`."""
    return Bundle(Path(path))


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise BundleError(f"{folder} is not a bundle: it has no {MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError("it is of another format")
        newer = manifest["version"] > VERSION
        if not newer:
            _check_listing(manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BundleError(f"{path} is not a bundle's manifest, or is damaged: {error!r}.") from error
    if newer:
        raise BundleError(f"{folder} has format version {manifest['version']}. Upgrade mer-pipeline to read it.")
    return manifest


def _check_listing(manifest: dict[str, Any]) -> None:
    if set(manifest["files"]) != {CLIPS, *map(feature_file, manifest["features"])}:
        raise ValueError("its files are not those of its features")
    entries = {
        "files": {"sha256", "bytes"},
        "features": {"rows", "shape", "dtype", "axes", "units", "recipe"},
    }
    for section, keys in entries.items():
        for name, entry in manifest[section].items():
            if missing := keys - entry.keys():
                raise ValueError(f"{name} lacks {sorted(missing)}")
