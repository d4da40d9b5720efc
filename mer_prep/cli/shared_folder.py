"""A command's outputs, in a folder that may also hold the user's own files."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import sha256_file

RECEIPT = ".mer-prep.json"


class SharedFolder:
    """A receipt holds the hashes of the files that we wrote. Any other file, or an edited one, is never replaced."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, but --out must be a folder.")
        self._path = path

    def check_replaceable(self, names: Iterable[str]) -> None:
        receipt = self._receipt()
        for name in names:
            if ((file := self._path / name).exists() or file.is_symlink()) and not _is_among(file, receipt.get(name)):
                cause = "was edited" if name in receipt else "was not written by this command"
                raise InputError(f"{file} {cause}, and would be replaced. Move it, or choose another --out.")

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields an empty folder to write to. Its files then replace the files that we wrote earlier."""
        with TemporaryDirectory(prefix=".new-", dir=self._path) as scratch:
            yield Path(scratch)
            new = {str(f.relative_to(scratch)): [sha256_file(f)] for f in Path(scratch).rglob("*") if f.is_file()}
            self.check_replaceable(new)
            old = self._receipt()
            # If the command is killed during the moves, both the old and the new files must be known as ours.
            self._keep({name: old.get(name, []) + new.get(name, []) for name in old | new})
            for name in new:
                (self._path / name).parent.mkdir(exist_ok=True)
                Path(scratch, name).replace(self._path / name)
            for name in old.keys() - new.keys():
                if self._is_inside(name) and _is_among(self._path / name, old[name]):
                    (self._path / name).unlink()
            self._keep(new)

    def _is_inside(self, name: str) -> bool:
        """The receipt in a folder that somebody else has sent must not make us delete files outside that folder."""
        return (self._path / name).resolve().is_relative_to(self._path.resolve()) and not Path(name).is_absolute()

    def _receipt(self) -> dict[str, list[str]]:
        with suppress(OSError, ValueError):
            return json.loads((self._path / RECEIPT).read_bytes())
        return {}

    def _keep(self, receipt: dict[str, list[str]]) -> None:
        with whole_file(self._path / RECEIPT) as partial:
            partial.write_text(json.dumps(receipt))


def _is_among(file: Path, hashes: list[str] | None) -> bool:
    return file.is_file() and sha256_file(file) in (hashes or ())
