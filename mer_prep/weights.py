"""Weights: found in a folder, or downloaded into it from their publisher."""

import bz2
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

from mer_prep.errors import InputError
from mer_prep.hashing import sha256_file

DEFAULT_FOLDER = Path("resources/weights")
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Weights:
    """`pin` is the start of the published file's SHA-256. A user's own file has neither it nor a `url`."""

    path: Path
    url: str | None = None
    pin: str = ""

    @classmethod
    def named_by_hash(cls, folder: Path, url: str) -> Self:
        """A file that is published as torch's hub expects: `<name>-<start of its SHA-256>.<suffix>`."""
        name = url.rsplit("/", 1)[1]
        return cls(folder / name, url, name.rsplit("-", 1)[1].split(".")[0])


def fetch(weights: Weights) -> Path:
    """The path of the weights, after a download if they were not there."""
    path, url = weights.path, weights.url
    if path.is_file():
        return path
    if url is None:
        raise InputError(f"the weights {path} do not exist. Put the file there, or correct the path.")

    from http.client import HTTPException
    from urllib.request import urlopen

    packed = url.endswith(".bz2")
    unpack = ", unpack it with bunzip2," if packed else ""
    by_hand = f"Download it on any machine{unpack} and save it as {path.absolute()}"
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, partial.open("wb") as file:
            shutil.copyfileobj(bz2.BZ2File(response) if packed else response, file)
        if not sha256_file(partial).startswith(weights.pin):
            raise InputError(f"{url} arrived damaged: its SHA-256 does not start with {weights.pin}. {by_hand}")
        partial.replace(path)
    except (OSError, EOFError, HTTPException) as error:
        raise InputError(f"cannot download {url} ({error}). {by_hand}") from error
    finally:
        if partial.exists():
            partial.unlink()
    return path


def provide(path: str, url: str | None, pin: str, output: str) -> None:
    """The job of the `weights` rule: have the file, and note its hash for the recipes."""
    file = fetch(Weights(Path(path), url, pin))
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path(output).write_text(json.dumps({file.name: sha256_file(file)}))


def download_for_training(functions: list[str], folder: str, output: str) -> None:
    """A job of the `fetch` target. Each function, as "module:name", leaves a model's weights in the folder."""
    for function in functions:
        try:
            resolve_name(function)(Path(folder))
        except ValueError as error:  # the trainer's own kind of InputError
            raise InputError(str(error)) from error
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path(output).write_text(json.dumps(functions))


@contextmanager
def loading(path: Path, model: str) -> Iterator[None]:
    """Name the file when a library, each in its own way, fails to load it."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is damaged or holds no weights for {model} ({cause}). Replace it.") from error
