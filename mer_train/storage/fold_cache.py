"""Finished folds, addressed by all that they depend on, so that no fold is trained twice."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mer_cache._shared.hashes import digest, sha256_file
from mer_cache._shared.weights import fetch
from mer_train.methods.requirements import code_with_method, distributions_of, weights_of
from mer_train.request import Request, Resources
from mer_train.storage.arrays import load_arrays, save_arrays

AFFECTS_RESULTS = False

TRAINING_CODE = "mer_train.evaluation.cross_validation"
FOLDER_PREFIX = ".folds-"


class Fold(NamedTuple):
    seed: int
    number: int


@dataclass(frozen=True)
class FoldCache:
    """A folder in `home` for each key, with a file for each fold. Two runs with one key write the same files."""

    home: Path
    key: str

    @property
    def folder(self) -> Path:
        return self.home / f"{FOLDER_PREFIX}{self.key}"

    def load(self, fold: Fold) -> dict[str, np.ndarray] | None:
        """None if the fold is missing or damaged."""
        return load_arrays(self._path(fold))

    def save(self, fold: Fold, arrays: dict[str, np.ndarray]) -> None:
        # A run with the same key may finish and remove the folder just now. This run has the fold in memory.
        with suppress(FileNotFoundError):
            save_arrays(self._path(fold), arrays)

    def discard(self) -> None:
        for path in self.folder.glob("[0-9]*-[0-9]*.npz"):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _path(self, fold: Fold) -> Path:
        return self.folder / f"{fold.seed}-{fold.number}.npz"


@contextmanager
def fold_cache(
    request: Request, hashes: dict[str, str], resources: Resources, out: Path, retrain: bool
) -> Iterator[FoldCache]:
    """`hashes` are of the clips table and the feature's file. With no scratch folder, success removes the folds."""
    cache = FoldCache(resources.scratch or out, _key(request, hashes, resources.weights))
    if retrain:
        cache.discard()
    yield cache
    if resources.scratch is None:
        cache.discard()


def _key(request: Request, hashes: dict[str, str], weights_folder: Path) -> str:
    code = code_with_method(TRAINING_CODE, request.method)
    versions = {name: version(name) for name in distributions_of(code.libraries)}
    # Fetched here, so that the workers do not each download them.
    weights = [sha256_file(fetch(each)) for each in weights_of(request.method, request.settings, weights_folder)]
    return digest([request.identity, sorted(hashes.values()), code.digest, versions, weights])[:32]
