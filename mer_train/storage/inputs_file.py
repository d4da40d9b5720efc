"""A place for one run's prepared inputs, which can be many gigabytes."""

import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from mer_cache._shared.hashes import digest

AFFECTS_RESULTS = False


@contextmanager
def inputs_file(parent: Path) -> Iterator[Path]:
    """A path that no other run has. It is removed afterwards, or by the next run if this one is killed."""
    # Only this machine's folders are removed, since a shared file system need not show another machine's locks.
    prefix = f".inputs-{digest(platform.node())[:8]}-"
    parent.mkdir(parents=True, exist_ok=True)
    # A run takes its lock before it writes its inputs, so a folder that has them and is not locked has no owner.
    for left in parent.glob(f"{prefix}*/inputs"):
        with suppress(OSError), left.with_name("lock").open("r+b") as lock:
            if _take(lock):
                shutil.rmtree(left.parent)
    with (
        TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as folder,
        Path(folder, "lock").open("wb") as lock,
    ):
        _take(lock)
        yield Path(folder, "inputs")


def _take(lock: IO[bytes]) -> bool:
    """False if another run holds it, and on systems without such locks."""
    with suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
