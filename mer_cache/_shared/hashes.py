"""SHA-256 of files and of plain values."""

import hashlib
import json
from pathlib import Path

AFFECTS_RESULTS = False


def sha256_file(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    """The hash of anything that JSON can hold. The order of a dict's keys does not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
