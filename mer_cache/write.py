"""Write a bundle, row by row, so that a feature never has to fit in memory."""

import math
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache.documents import documents
from mer_cache.layout import (
    CLIP_COLUMNS,
    CLIPS,
    MAIN,
    MANIFEST,
    BundleError,
    feature_file,
    sha256,
)
from mer_cache.read import KEYS, check_entry, check_rows, listed_files, read_manifest

CHUNK_BYTES = 1 << 16


@dataclass
class Row:
    """One view of one clip. `extras` are stored beside `data`; `step_extras` have one entry per step."""

    clip_id: str
    data: Any
    view: str = MAIN
    extras: Mapping[str, Any] = field(default_factory=dict)
    step_extras: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class FeatureRows:
    """A feature with its description. In a `sequence`, the length of the first axis varies between rows.

    `shows_face` says whether a person could be recognised from it. Unless it is false, an export leaves it out.
    """

    rows: Iterable[Row]
    sequence: bool = False
    axes: Sequence[str] | None = None
    units: str | None = None
    recipe: Sequence[Mapping[str, Any]] | None = None
    shows_face: bool | None = None


def write_bundle(
    path: str | Path, clips: Sequence[Mapping[str, Any]], features: Mapping[str, Any], config: str | None = None
) -> Path:
    """Write a bundle. One that is already at `path` is replaced only once the new one is whole.

    `clips` are dicts with `dataset`, `subject`, `clip` and any other columns of `clips.parquet`.
    A feature is an array with one entry per clip that is not `excluded`, in that order; or a list
    of arrays, which may differ in length; or `FeatureRows`. `config` is the YAML that rebuilds it.
    """
    path = Path(path).resolve()
    _check_replaceable(path)
    table = clip_table(clips)
    clips = table.to_pylist()
    ids = [clip["clip_id"] for clip in clips if clip["excluded"] is None]
    if not ids:
        raise BundleError("A bundle needs at least one clip that is not excluded.")

    partial, previous = (path.with_name(f".{path.name}.{state}") for state in ("partial", "previous"))
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        pq.write_table(table, partial / CLIPS)
        described = {
            name: _write_feature(partial / feature_file(name), _as_rows(name, feature, ids), ids)
            for name, feature in features.items()
        }
        files = {f.name: {"sha256": sha256(f), "bytes": f.stat().st_size} for f in sorted(partial.iterdir())}
        for name, data in documents(clips, described, files, config).items():
            (partial / name).write_bytes(data)
        if path.exists():
            shutil.rmtree(previous, ignore_errors=True)
            path.rename(previous)
        partial.rename(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return path


def clip_table(clips: Sequence[Mapping[str, Any]]) -> pa.Table:
    """The table of `clips.parquet`. Subjects and labels given as numbers become text."""
    texts = {column.name for column in CLIP_COLUMNS if column.type == pa.string()}
    rows = []
    for index, clip in enumerate(clips):
        if unknown := set(clip) - set(CLIP_COLUMNS.names):
            raise BundleError(f"clips[{index}] has {sorted(unknown)}; the columns are {CLIP_COLUMNS.names}.")
        # A table library marks an empty cell with NaN, the one value that differs from itself.
        row = {k: str(v) if k in texts else v for k, v in clip.items() if v is not None and v == v}
        if missing := [key for key in ("dataset", "subject", "clip") if not row.get(key)]:
            raise BundleError(f"clips[{index}] has no {' or '.join(missing)}.")
        rows.append(row | {"clip_id": f"{row['dataset']}/{row['subject']}/{row['clip']}"})
    if repeated := [key for key, count in Counter(row["clip_id"] for row in rows).items() if count > 1]:
        raise BundleError(f"The clip {repeated[0]} is listed more than once.")
    check_rows("clips", len(rows))
    try:
        return pa.Table.from_pylist(rows, schema=CLIP_COLUMNS)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise BundleError(f"clips has a value that its column cannot hold: {error}") from error


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise BundleError(f"{path} is a file. A bundle is a folder: choose another path.")
    ours = {MANIFEST, *listed_files(read_manifest(path))} if (path / MANIFEST).exists() else set()
    if others := {file.name for file in path.iterdir()} - ours - {".snakemake_timestamp", ".DS_Store"}:
        raise BundleError(f"{path} holds {min(others)}, which is no part of a bundle. Choose another folder.")


def _as_rows(name: str, feature: Any, ids: list[str]) -> FeatureRows:
    if isinstance(feature, FeatureRows):
        return feature
    if len(feature) != len(ids):
        raise BundleError(f"The feature {name} has {len(feature)} entries for {len(ids)} clips.")
    ragged = isinstance(feature, list | tuple) and len({np.shape(entry)[:1] for entry in feature}) > 1
    return FeatureRows(map(Row, ids, feature), sequence=ragged)


def _write_feature(path: Path, feature: FeatureRows, ids: list[str]) -> dict[str, Any]:
    keys: list[tuple[str, str]] = []
    offsets = [0]
    with h5py.File(path, "w") as file:
        for row in feature.rows:
            where = f"{path.stem} of {row.clip_id}"
            data = np.asarray(row.data)
            if data.dtype.kind not in "buif" or not data.size or not np.isfinite(data).all():
                raise BundleError(f"{where} is empty or holds values that are not finite numbers.")
            check_entry(where, data.nbytes)
            if taken := [n for n in (*row.extras, *row.step_extras) if n in (*KEYS, "data") or not n.isidentifier()]:
                raise BundleError(f"{where}: {taken[0]!r} cannot name what is stored beside data.")
            steps = data if feature.sequence else data[None]
            arrays = {name: np.asarray(value)[None] for name, value in row.extras.items()}
            arrays |= {name: np.asarray(value) for name, value in row.step_extras.items()}
            if any(len(arrays[name]) != len(steps) for name in row.step_extras):
                raise BundleError(f"{where}: {sorted(row.step_extras)} need one entry for each step.")
            arrays["data"] = steps
            if keys and set(arrays) != set(file):
                raise BundleError(f"{where} has {sorted(arrays)}, but earlier rows have {sorted(file)}.")
            for name, values in arrays.items():
                _append(file, name, values, where)
            keys.append((row.clip_id, row.view))
            offsets.append(offsets[-1] + len(steps))

        mains = [clip_id for clip_id, view in keys if view == MAIN]
        if sorted(mains) != sorted(ids) or {clip_id for clip_id, _ in keys} != set(ids):
            raise BundleError(f"The feature {path.stem} needs one main row for each clip, and no other clip.")
        if len(set(keys)) < len(keys):
            raise BundleError(f"The feature {path.stem} has the same view of a clip twice.")
        check_rows(path.stem, len(keys))
        for name, column in zip(("clip_id", "view"), zip(*keys, strict=True), strict=True):
            file.create_dataset(name, data=column, dtype=h5py.string_dtype())
        if feature.sequence:
            file["offsets"] = np.array(offsets, np.int64)
        return {
            "rows": len(keys),
            "shape": [*([None] if feature.sequence else []), *file["data"].shape[1:]],
            "dtype": str(file["data"].dtype),
            "axes": feature.axes,
            "units": feature.units,
            "recipe": feature.recipe,
            "shows_face": None if feature.shows_face is None else bool(feature.shows_face),
        }


def _append(file: h5py.File, name: str, values: np.ndarray, where: str) -> None:
    shape = values.shape[1:]
    if values.dtype.kind == "U":
        values = values.astype(h5py.string_dtype())
    if name not in file:
        chunk = max(1, CHUNK_BYTES // (math.prod(shape) * values.itemsize))
        file.create_dataset(name, (0, *shape), values.dtype, maxshape=(None, *shape), chunks=(chunk, *shape))
    stored = file[name]
    if stored.shape[1:] != shape or stored.dtype != values.dtype:
        raise BundleError(
            f"{where}: {name} is {values.dtype} {shape}, but earlier rows are {stored.dtype} {stored.shape[1:]}."
        )
    stored.resize(len(stored) + len(values), axis=0)
    stored[-len(values) :] = values
