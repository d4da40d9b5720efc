"""The folder in which an experiment keeps its inputs and finished folds, so that it can go on after a kill."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import mer_cache
from mer_cache._shared.plugins import is_plugin
from mer_train.methods.requirements import code_with_method
from mer_train.request import Request

LIBRARIES = ("mer-pipeline", "numpy", "scipy", "scikit-learn", "torch", "torchvision")


def library_versions() -> dict[str, str]:
    versions = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


@contextmanager
def scratch_folder(scratch: Path | None, out: Path, request: Request, hashes: dict[str, str]) -> Iterator[Path]:
    """A folder that only the same data, settings and code find again. Success removes it from `out`.

    In `scratch` its folds stay, so that a bundle that gains another feature costs its experiments no training.
    """
    home = (scratch or out) / f".folds-{_digest(os.fsdecode(out.resolve()))[:12]}"
    packages = (Path(__file__).parent, Path(mer_cache.__file__).parent)
    code = [path.read_text("utf-8") for package in packages for path in sorted(package.rglob("*.py"))]
    # A seed's folds are the same however many seeds follow it.
    asked = asdict(request) | {"seeds": None}
    folder = home / _digest(
        [asked, hashes, code, code_with_method("mer_train", request.method).digest, library_versions()]
    )
    for outdated in set(home.glob("*")) - {folder}:
        shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        (folder / "inputs").unlink(missing_ok=True)
        with suppress(OSError):  # both stay if a fold has finished
            folder.rmdir()
            home.rmdir()
    # A plug-in may depend on files and libraries that the digest does not see, so asking again must train it again.
    if not scratch or is_plugin(request.method):
        shutil.rmtree(home, ignore_errors=True)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
