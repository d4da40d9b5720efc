"""A command's outputs, in a folder that the user keeps files in too."""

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
    """Its receipt has the hashes of the files that we wrote. Any other file, and any edited one, is the user's."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Give --out a folder.")
        self._path = path

    def check_replaceable(self, names: Iterable[str]) -> None:
        receipt = self._receipt()
        for name in names:
            if ((file := self._path / name).exists() or file.is_symlink()) and not _is_among(file, receipt.get(name)):
                cause = "was edited" if name in receipt else "was not written by this command"
                raise InputError(f"{file} {cause}, and would be replaced. Move it, or choose another --out.")

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder, whose files then take the place of our earlier ones."""
        with TemporaryDirectory(prefix=".new-", dir=self._path) as scratch:
            yield Path(scratch)
            new = {str(f.relative_to(scratch)): [sha256_file(f)] for f in Path(scratch).rglob("*") if f.is_file()}
            self.check_replaceable(new)
            old = self._receipt()
            # After a kill in between, the old files and the new ones must both be known as ours.
            self._keep({name: old.get(name, []) + new.get(name, []) for name in old | new})
            for name in new:
                (self._path / name).parent.mkdir(exist_ok=True)
                Path(scratch, name).replace(self._path / name)
            for file in (self._path / name for name in old.keys() - new.keys() if self._is_inside(name)):
                if _is_among(file, old[str(file.relative_to(self._path))]):
                    file.unlink()
            self._keep(new)

    def _is_inside(self, name: str) -> bool:
        """A folder that somebody else has sent must not name files elsewhere."""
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
