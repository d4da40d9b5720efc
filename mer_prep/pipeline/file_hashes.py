"""Hashes of the files that jobs read, remembered so that a file is read again only after it was touched."""

import json
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import sha256_file

AFFECTS_RESULTS = False

REPORT_SECONDS = 5

log = logging.getLogger(__name__)


class FileHashes:
    """`scans` is the memo of `code_of`, which is saved in the same file as the hashes."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, Any] = {}
        self._checked: dict[str, str] = {}
        self._read, self._reported = 0, time.monotonic()
        with suppress(OSError, ValueError):
            self._known = json.loads(store.read_bytes())
        self.scans: dict[str, Any] = self._known.setdefault("", {})
        self._saved_scans = len(self.scans)

    def identify(self, value: Any, watched: dict[str, str | None]) -> Any:
        """`value` with each `Path` in it replaced by the hash of that file, whose state is added to `watched`."""
        if value is None or isinstance(value, (int, str)):  # the most common case, so it comes first
            return value
        if isinstance(value, Path):
            path = str(value)
            watched[path] = state = state_of(path)
            try:
                return state and self._sha256(path, state)
            except OSError:  # the job that needs the file reports it as its clip's problem
                return None
        if isinstance(value, dict):
            return {key: self.identify(item, watched) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.identify(item, watched) for item in value]
        return value

    def of(self, path: str) -> str:
        """The hash of a file, which is not looked at again if this run has identified it. Empty if it is unreadable."""
        return self._checked.get(path) or self.identify(Path(path), {}) or ""

    def _sha256(self, path: str, state: str) -> str:
        entry = self._known.get(path)
        if entry is None or entry[0] != state:
            entry = self._known[path] = [state, sha256_file(path)]
            self._read += 1
            if time.monotonic() > self._reported + REPORT_SECONDS:
                log.info("Hashing new raw files: %s so far, now in %s", f"{self._read:,}", Path(path).parent)
                self._reported = time.monotonic()
        self._checked[path] = entry[1]
        return entry[1]

    def save(self) -> None:
        if self._read or len(self.scans) > self._saved_scans:
            with whole_file(self._store) as partial:
                partial.write_text(json.dumps(self._known))
            self._read, self._saved_scans = 0, len(self.scans)


def state_of(path: str | Path) -> str | None:
    """A file's size and times. The change time is included, because no copying tool can preserve it."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each frame would slow every job
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def check_unchanged(watched: Mapping[str, str | None]) -> None:
    """Call it before a result is kept. A result made from changed files must not be stored under the old digest."""
    for path, state in watched.items():
        if state_of(path) != state:
            raise InputError(f"{path} has changed since the run began. Run again.")
