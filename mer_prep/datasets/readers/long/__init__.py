"""Readers of long recordings: from a dataset's sheet, and its folders if they are there, to its recordings."""

from collections.abc import Callable
from pathlib import Path

from mer_cache._shared.errors import check_choice
from mer_prep.datasets.recordings import Recording

LONG_READERS: dict[str, Callable[[Path | None, Path | None], list[Recording]]] = {}


def read_recordings(reader: str, root: Path | None, sheet: Path | None = None) -> list[Recording]:
    """Every recording of a dataset, with or without events. One whose frames are missing has a `problem`.

    With no `root`, they come from the sheet alone and have no path. A wrong sheet raises.
    """
    check_choice("reader of long recordings", reader, LONG_READERS)
    return LONG_READERS[reader](root, sheet)
