"""Hashes of raw files' contents, remembered so that a file is read again only after it was touched."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mer_cache._shared.hashes import sha256_file

REPORT_SECONDS = 5


class Contents:
    """The change time is part of what is remembered: unlike the modification time, no copy can preserve it."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, list[str]] = {}
        self._read, self._reported = 0, time.monotonic()
        with suppress(OSError, ValueError):
            self._known = json.loads(store.read_bytes())

    def sha256(self, path: Path) -> str:
        status = path.stat()
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        entry = self._known.get(str(path))
        if entry is None or entry[0] != state:
            entry = self._known[str(path)] = [state, sha256_file(path)]
            self._read += 1
            if time.monotonic() > self._reported + REPORT_SECONDS:
                print(f"Hashing new raw files: {self._read:,} so far, now in {path.parent}", file=sys.stderr)
                self._reported = time.monotonic()
        return entry[1]

    def identify(self, value: Any) -> Any:
        """`value` with each `Path` in it replaced by the hash of that file."""
        if isinstance(value, Path):
            try:
                return self.sha256(value)
            except OSError:  # the job that needs the file reports it as its clip's problem
                return None
        if isinstance(value, dict):
            return {key: self.identify(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.identify(item) for item in value]
        return value

    def save(self) -> None:
        if self._read:
            self._store.parent.mkdir(parents=True, exist_ok=True)
            partial = self._store.with_suffix(f".{os.getpid()}")
            try:
                partial.write_text(json.dumps(self._known))
                partial.replace(self._store)
            finally:
                partial.unlink(missing_ok=True)
            self._read = 0
