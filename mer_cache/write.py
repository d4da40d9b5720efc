"""Write a bundle, row by row, so that a feature never has to fit in memory."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.files import whole_folder
from mer_cache._shared.hashes import sha256_file
from mer_cache._shared.hdf5 import create_hdf5
from mer_cache._shared.views import MAIN
from mer_cache.documents import documents
from mer_cache.layout import CLIPS, BundleError, check_entry, check_rows, feature_file
from mer_cache.read import KEYS
from mer_cache.replacing import check_nothing_lost, check_own
from mer_cache.table import clip_table, read_clips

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
    """Write a bundle. Your earlier bundle at `path` is replaced once the new one is complete, if nothing is lost.

    `clips` are dicts with `dataset`, `subject`, `clip`, any other columns of `clips.parquet`, and any of your own.
    A feature is an array with one entry per clip that is not `excluded`, in that order; or a list
    of arrays, which may differ in length; or `FeatureRows`. `config` is the YAML that rebuilds it.
    """
    path = Path(path).resolve()
    check_own(path, config)
    table = clip_table(clips)
    ids = [clip["clip_id"] for clip in table.select(["clip_id", "excluded"]).to_pylist() if clip["excluded"] is None]
    if not ids:
        raise BundleError("A bundle needs at least one clip that is not excluded.")

    with whole_folder(path) as partial:
        described = {
            name: _write_feature(partial / feature_file(name), _as_rows(name, feature, ids), ids)
            for name, feature in features.items()
        }
        finish_bundle(partial, table, described, "write", config)
        check_own(path, config)  # again, since writing may have taken hours
        check_nothing_lost(path, partial)
    return path


def finish_bundle(
    folder: Path,
    table: pa.Table,
    described: Mapping[str, Any],
    origin: str,
    config: str | None,
    source_configs: Sequence[str] = (),
) -> None:
    """Add the table of clips and the documents to a folder that holds the features' files."""
    pq.write_table(table, folder / CLIPS)
    clips, _ = read_clips(folder / CLIPS)  # so that no table is written that a reader would refuse
    files = {f.name: {"sha256": sha256_file(f), "bytes": f.stat().st_size} for f in sorted(folder.iterdir())}
    for name, data in documents(clips, described, files, origin, config, source_configs).items():
        (folder / name).write_bytes(data)


def write_keys(file: h5py.File, keys: Sequence[tuple[str, str]], lengths: Sequence[int] | None) -> None:
    """Write each row's clip and view, and for a sequence the offsets of its steps."""
    check_rows(Path(file.filename).stem, len(keys))
    for name, column in zip(("clip_id", "view"), zip(*keys, strict=True), strict=True):
        file.create_dataset(name, data=column, dtype=h5py.string_dtype())
    if lengths is not None:
        file["offsets"] = np.cumsum([0, *lengths], dtype=np.int64)


def _as_rows(name: str, feature: Any, ids: list[str]) -> FeatureRows:
    if isinstance(feature, FeatureRows):
        return feature
    if len(feature) != len(ids):
        raise BundleError(f"The feature {name} has {len(feature)} entries for {len(ids)} clips.")
    ragged = isinstance(feature, list | tuple) and len({np.shape(entry)[:1] for entry in feature}) > 1
    return FeatureRows(map(Row, ids, feature), sequence=ragged)


def _write_feature(path: Path, feature: FeatureRows, ids: list[str]) -> dict[str, Any]:
    keys: list[tuple[str, str]] = []
    lengths: list[int] = []
    stepwise: list[str] = []
    with create_hdf5(path) as file:
        for row in feature.rows:
            where = f"{path.stem} of {row.clip_id}"
            data = np.asarray(row.data)
            if data.dtype.kind not in "buif" or not data.size or not np.isfinite(data).all():
                raise BundleError(f"{where} is empty or holds values that are not finite numbers.")
            check_entry(where, data.nbytes)
            if taken := [n for n in (*row.extras, *row.step_extras) if n in (*KEYS, "data") or not n.isidentifier()]:
                raise BundleError(f"{where}: {taken[0]!r} cannot name an extra array. Choose another name.")
            steps = data if feature.sequence else data[None]
            arrays = {name: np.asarray(value)[None] for name, value in row.extras.items()}
            arrays |= {name: np.asarray(value) for name, value in row.step_extras.items()}
            if any(len(arrays[name]) != len(steps) for name in row.step_extras):
                raise BundleError(f"{where}: {sorted(row.step_extras)} need one entry for each step.")
            arrays["data"] = steps
            if keys and set(arrays) != set(file):
                raise BundleError(f"{where} has {sorted(arrays)}, but earlier rows have {sorted(file)}.")
            if keys and sorted(row.step_extras) != stepwise:
                raise BundleError(
                    f"{where} has the step extras {sorted(row.step_extras)}, but earlier rows have {stepwise}."
                )
            for name, values in arrays.items():
                _append(file, name, values, where)
            keys.append((row.clip_id, row.view))
            lengths.append(len(steps))
            stepwise = sorted(row.step_extras)

        mains = [clip_id for clip_id, view in keys if view == MAIN]
        if sorted(mains) != sorted(ids) or {clip_id for clip_id, _ in keys} != set(ids):
            raise BundleError(f"The feature {path.stem} needs one main row for each clip, and no other clip.")
        if len(set(keys)) < len(keys):
            raise BundleError(f"The feature {path.stem} has the same view of a clip twice.")
        write_keys(file, keys, lengths if feature.sequence else None)
        return {
            "rows": len(keys),
            "shape": [*([None] if feature.sequence else []), *file["data"].shape[1:]],
            "dtype": str(file["data"].dtype),
            "axes": feature.axes,
            "units": feature.units,
            "recipe": feature.recipe,
            "step_extras": stepwise if feature.sequence else [],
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
