"""Write a file or a folder so that it appears only once it is complete."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

AFFECTS_RESULTS = False


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A new path beside `path` to write to. It replaces `path` if the block ends without an error."""
    partial = _beside(path, "partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Like `whole_file`, with an empty folder. The caller must check that everything in `path` may be deleted."""
    partial = _beside(path, "partial")
    partial.mkdir()
    try:
        yield partial
        replace_folder(partial, path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def replace_folder(new: Path, path: Path) -> None:
    """Move `new` to `path`. What was there is deleted only afterwards."""
    previous = _beside(path, "previous")
    if path.exists():
        path.rename(previous)
    new.rename(path)
    shutil.rmtree(previous, ignore_errors=True)


def _beside(path: Path, state: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid4().hex[:8]}.{state}")
