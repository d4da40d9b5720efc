"""Put a bundle, an experiment or a report at its fixed path, without ever losing what is there.

Snakemake deletes a rule's outputs before it runs the job, and again if that fails. So these paths are not outputs.
A job writes its result beside the old one, and then swaps them. It leaves a receipt with the result's digest, a
fingerprint of each file, and lines for the run's summary. A file that matches no receipt belongs to the user.
"""

import fcntl
import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import sha256_file
from mer_prep.pipeline.file_hashes import check_unchanged
from mer_prep.pipeline.paths import RESULTS, STATE

END_BYTES = 4096
EDITABLE = (".csv", ".eaf", ".srt")  # hashed completely, since a user may change one digit in the middle
OUTDATED = "OUTDATED.txt"
DISPOSABLE = (OUTDATED, ".snakemake_timestamp", ".DS_Store")


class Receipt(NamedTuple):
    digest: str | None = None
    fingerprints: Mapping[str, str] = {}
    lines: list[str] | None = None

    def is_whole(self) -> bool:
        return bool(self.fingerprints) and all(
            _matches(Path(file), [fingerprint]) for file, fingerprint in self.fingerprints.items()
        )


def state_file(path: Path, suffix: str) -> Path:
    return STATE / f"{path.relative_to(RESULTS)}{suffix}"


def read_receipt(path: Path, suffix: str = ".receipt") -> Receipt:
    try:
        return Receipt(*json.loads(state_file(path, suffix).read_bytes()))
    except (OSError, ValueError, TypeError):
        return Receipt()


def is_published(path: Path, digest: str) -> bool:
    receipt = read_receipt(path)
    # A job that has outlived its run may be about to replace it.
    unsettled = _staging(path).exists() or (path / OUTDATED).exists()
    return receipt.digest == digest and receipt.is_whole() and not unsettled


def publish(
    path: Path, digest: str, function: str, arguments: dict[str, Any], watched: Mapping[str, str | None]
) -> None:
    """Call `function`, which writes the result to `output` and may return lines that describe it."""
    staging = _staging(path)
    new = staging / "new" / path.name
    with _alone(path):
        if read_receipt(path, ".next").is_whole():  # the last job was killed just after its swap
            state_file(path, ".next").replace(state_file(path, ".receipt"))
        shutil.rmtree(staging, ignore_errors=True)
        new.parent.mkdir(parents=True)
        try:
            lines = resolve_name(function)(**arguments, output=str(new))
            check_unchanged(watched)
            check_replaceable(path, new)
            # Until the swap is over, the old files and the new ones must both be recognised as ours.
            fingerprints = {str(path / file.relative_to(new)): _fingerprint(file) for file in _files(new)}
            with whole_file(state_file(path, ".next")) as partial:
                partial.write_text(json.dumps([digest, fingerprints, lines]))
            if path.is_dir():
                path.rename(staging / "old")
            new.replace(path)
            state_file(path, ".next").replace(state_file(path, ".receipt"))
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def check_replaceable(path: Path, new: Path | None = None) -> None:
    """Refuse if a file at `path` would be lost, because it matches no receipt and is not in the `new` result."""
    receipts = [read_receipt(path, suffix).fingerprints for suffix in (".receipt", ".next")]
    for file in _files(path):
        known = [fingerprints[str(file)] for fingerprints in receipts if str(file) in fingerprints]
        ours = file.name in DISPOSABLE or _matches(file, known)
        if ours or (new and _begins(new / file.relative_to(path), file)):
            continue
        if new or (receipts[0] and not known):
            cause = "has changed since the workflow wrote it" if known else "is not recorded as written by the workflow"
            raise InputError(
                f"{file} would be deleted, because {path} must be made again. It {cause}. Move it elsewhere."
            )


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Lock `path`. Jobs keep running after Snakemake is killed, and the next run's jobs must publish after them."""
    lock = state_file(path, ".lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("w") as file:
        with suppress(OSError):  # some shared file systems have no locks
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _staging(path: Path) -> Path:
    return path.with_name(f".{path.name}.staging")


def _files(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.is_file() or file.is_symlink()]


def _fingerprint(path: Path) -> str | None:
    """Hash the first and last bytes. With the size, they reveal an edited, truncated or replaced file quickly."""
    try:
        with path.open("rb") as file:
            start, size = file.read(END_BYTES), file.seek(0, 2)
            file.seek(max(0, size - END_BYTES))
            ends = f"{size} {hashlib.sha256(start + file.read()).hexdigest()[:16]}"
        return f"{ends} {sha256_file(path)}" if path.suffix in EDITABLE else ends
    except OSError:
        return None


def _matches(path: Path, fingerprints: list[str]) -> bool:
    """A receipt from an earlier release holds only the start of the fingerprint."""
    return (_fingerprint(path) or "").startswith(tuple(filter(None, fingerprints)))


def _begins(whole: Path, part: Path) -> bool:
    """Whether `part` is equal to `whole`, or is a truncated copy of it."""
    if not (whole.is_file() and part.is_file()):
        return False
    with whole.open("rb") as first, part.open("rb") as second:
        return all(first.read(len(chunk)) == chunk for chunk in iter(lambda: second.read(1 << 20), b""))
