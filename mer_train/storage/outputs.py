"""Guards for `--out`. A command replaces only files that it recognises as its own, and only with complete ones."""

import csv
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError
from mer_train.storage import results
from mer_train.storage.arrays import load_arrays
from mer_train.summary import is_summary

AFFECTS_RESULTS = False

# Whether a file is one that we wrote. An error while reading the file also means no.
Recogniser = Callable[[Path], bool]


def check_outside(out: Path, bundle: Path) -> None:
    if out.resolve().is_relative_to(bundle.resolve()):
        raise InputError(f"{out} is inside the bundle, which must hold only its own files. Choose another --out.")


def check_file(path: Path, is_ours: Recogniser, what: str) -> None:
    """Refuses unless the path is free, or an empty file, or ours."""
    if not os.path.lexists(path):
        if blocking := [folder for folder in path.parents if os.path.lexists(folder) and not folder.is_dir()]:
            raise InputError(f"{blocking[0]} is not a folder. Choose another --out.")
        return
    try:
        ours = path.is_file() and (path.stat().st_size == 0 or is_ours(path))
    except (OSError, ValueError, csv.Error, pa.ArrowInvalid):
        ours = False
    if not ours:
        raise InputError(
            f"{path} exists and is not {what}. It will not be overwritten. Move it, or choose another --out."
        )


def check_experiment_folder(out: Path) -> None:
    # Beside an experiment's metrics, such a sheet is the user's own export.
    if all((out / name).exists() for name in PREDICTION_FILES) and not (out / results.METRICS).exists():
        raise InputError(f"{out} holds a saved model's predictions, which would be lost. Choose another --out.")
    for name, is_ours in EXPERIMENT_FILES.items():
        check_file(out / name, is_ours, "an unchanged result of an experiment")


def check_no_complete_experiment(out: Path) -> None:
    if (out / results.METRICS).exists() and not results.read_metrics(out)["fold"]:
        raise InputError(f"{out} holds a complete experiment, which one fold must not replace. Choose another --out.")


def check_prediction_folder(out: Path) -> None:
    if (out / results.METRICS).exists():
        raise InputError(f"{out} holds an experiment, whose predictions would be lost. Choose another --out.")
    for name, is_ours in PREDICTION_FILES.items():
        check_file(out / name, is_ours, "an unchanged result of mer-train predict")


def replacing_experiment(out: Path) -> AbstractContextManager[Path]:
    """Gives an empty folder to write an experiment to. Its files replace those in `out` if the block ends well."""
    return _replacing(out, EXPERIMENT_FILES, check_experiment_folder)


def replacing_predictions(out: Path) -> AbstractContextManager[Path]:
    """The same for a saved model's predictions."""
    return _replacing(out, PREDICTION_FILES, check_prediction_folder)


@contextmanager
def _replacing(out: Path, files: Mapping[str, Recogniser], check: Callable[[Path], None]) -> Iterator[Path]:
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=out) as folder:
        yield Path(folder)
        check(out)  # again, since training can take days
        # The last file is removed first and written last, so a folder that has it is complete.
        (out / list(files)[-1]).unlink(missing_ok=True)
        for name in files:
            if Path(folder, name).exists():
                Path(folder, name).replace(out / name)
            else:
                (out / name).unlink(missing_ok=True)


def csv_header(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file), [])


def _are_prediction_columns(columns: Sequence[str]) -> bool:
    fixed = [name for name in columns if not name.startswith("p_")]
    return fixed[:4] == ["clip_id", "seed", "label", "predicted"] and fixed[4:] in ([], ["person"])


def _is_predictions(path: Path) -> bool:
    return _are_prediction_columns(pq.read_schema(path).names)


EXPERIMENT_FILES: dict[str, Recogniser] = {
    results.PREDICTIONS: _is_predictions,
    results.CURVES: lambda path: pq.read_schema(path).names == results.CURVE_COLUMNS.names,
    results.HEATMAPS: lambda path: set(load_arrays(path) or ()) == {"clip_id", "heatmap"},
    results.SUMMARY: lambda path: is_summary(path.read_text("utf-8")),
    results.METRICS: lambda path: bool(results.read_metrics(path.parent)),
}
PREDICTION_FILES: dict[str, Recogniser] = {
    results.PREDICTIONS: _is_predictions,
    results.PREDICTIONS_CSV: lambda path: _are_prediction_columns(csv_header(path)),
}
