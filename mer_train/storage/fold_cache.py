"""Finished folds, stored under a hash of all that they depend on, so that no fold is trained twice."""

import json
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


class FoldKey(NamedTuple):
    seed: int
    number: int


class FoldResult(NamedTuple):
    """`losses` are by phase. `candidate` is the index of the settings that a search chose, by their `inner_uf1`."""

    probabilities: np.ndarray
    heatmaps: np.ndarray | None
    losses: dict[str, list[float]]
    device: str
    candidate: int
    inner_uf1: float


@dataclass(frozen=True)
class FoldCache:
    """A folder in `home` for each key, with a file for each fold. Two runs with one key write the same files.

    With no key, nothing is kept.
    """

    home: Path
    key: str = ""

    @property
    def folder(self) -> Path:
        return self.home / f"{FOLDER_PREFIX}{self.key}"

    def load(self, fold: FoldKey) -> FoldResult | None:
        """None if the fold is missing or damaged."""
        if not self.key or not (arrays := load_arrays(self._path(fold))) or "about" not in arrays:
            return None
        return FoldResult(arrays["probabilities"], arrays.get("heatmaps"), *json.loads(arrays["about"].tobytes()))

    def save(self, fold: FoldKey, result: FoldResult) -> None:
        if not self.key:
            return
        arrays = {"probabilities": result.probabilities, "about": np.frombuffer(json.dumps(result[2:]).encode(), "u1")}
        # A run with the same key may finish and remove the folder just now. This run has the fold in memory.
        with suppress(FileNotFoundError):
            save_arrays(self._path(fold), arrays | ({} if result.heatmaps is None else {"heatmaps": result.heatmaps}))

    def discard(self) -> None:
        for path in self.folder.glob("[0-9]*-[0-9]*.npz"):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _path(self, fold: FoldKey) -> Path:
        return self.folder / f"{fold.seed}-{fold.number}.npz"


@contextmanager
def fold_cache(
    request: Request, hashes: dict[str, str], resources: Resources, out: Path, retrain: bool
) -> Iterator[FoldCache]:
    """`hashes` are of the clips table and the features' files. With no scratch folder, success removes the folds.

    A fold that is run alone is being debugged, so it is always trained.
    """
    cache = FoldCache(resources.scratch or out, "" if request.fold else _key(request, hashes, resources.weights))
    if retrain:
        cache.discard()
    yield cache
    if resources.scratch is None:
        cache.discard()


def _key(request: Request, hashes: dict[str, str], weights_folder: Path) -> str:
    code = code_with_method(TRAINING_CODE, request.method)
    versions = {name: version(name) for name in distributions_of(code.libraries)}
    # Fetched here, so that the workers do not each download them.
    weights = [sha256_file(fetch(each)) for each in weights_of(request.method, request.candidates, weights_folder)]
    return digest([request.identity, list(hashes.values()), code.digest, versions, weights])[:32]
