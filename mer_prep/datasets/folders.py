"""Find the clips' folders in a published dataset, however it was unpacked."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.landmark_sources import FOR_EACH_FRAME
from mer_prep.datasets.numbering import IMAGES

DEPTH = 8
MANY_IMAGES = 50


class NoFolders(InputError):
    """The root does not hold the dataset that was looked for."""


class Folders:
    """The folders under `root` whose path ends in `pattern`, which has the groups `subject` (a number) and `clip`.

    Only those of one variant are kept: the publisher's crops if `cropped`, otherwise the best available.
    `wanted` filters the folders. It receives each path in lower case, starting with the name of `root`.
    """

    def __init__(
        self, root: Path, pattern: str, example: str, cropped: bool, wanted: Callable[[str], bool] = lambda place: True
    ) -> None:
        self.root = root
        top = root.resolve().name
        matches = _walk(root, "", re.compile(rf"/(?:{pattern})$", re.IGNORECASE))
        places = {match: (top + match.string).lower() for match in matches}
        places = {match: place for match, place in places.items() if wanted(place) and ("crop" in place or not cropped)}
        if not places:
            kind = 'folder with "crop" in its name that holds frames' if cropped else "folder of frames"
            raise NoFolders(f"{root} has no {kind} such as {example}. Check `root` and `reader`.")

        def rank(place: str) -> tuple[int, bool]:
            # The publishers' crops have been resampled once already, so whole frames come first.
            return place.count("crop") * (-1 if cropped else 1), not re.search("selected|me_clip", place[len(top) :])

        best = min(map(rank, places.values()))
        self.found: dict[tuple[int, str], list[Path]] = defaultdict(list)
        for match, place in places.items():
            if rank(place) == best:
                self.found[int(match["subject"]), match["clip"].casefold()].append(root / match.string[1:])

    def locate(self, clip: Clip, subject: int, *names: str) -> Clip:
        """Set the clip's path to the first of `names` that exists (by default the clip's name), or set its problem."""
        found = next(filter(None, (self.found.get((subject, name.casefold())) for name in names or [clip.clip])), [])
        if len(found) == 1:
            clip.path = found[0]
            if clip.path.name.casefold() == clip.clip.casefold():
                clip.clip = clip.path.name  # the sheet's letter case does not count
        elif found:
            clip.problem = f"it has two folders, {found[0]} and {found[1]}. Set `root` to one of the copies."
        else:
            clip.problem = f"it has no folder under {self.root}. Copy its frames there."
        return clip

    def sheet_places(self) -> list[Path]:
        """Where to look for a sheet: the folders between `root` and the subjects, and their direct subfolders."""
        tops = {folder.parent.parent for folders in self.found.values() for folder in folders}
        forks = {self.root, *(place for top in tops for place in top.parents if place.is_relative_to(self.root))}
        return sorted(forks | {fork / name for fork in forks for name in _subfolders(fork)})


def _walk(folder: Path, place: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    for name in _subfolders(folder):
        if match := pattern.search(inner := f"{place}/{name}"):
            if not _holds_only_landmarks(folder / name):
                yield match
        elif inner.count("/") < DEPTH:
            yield from _walk(folder / name, inner, pattern)


def _holds_only_landmarks(folder: Path) -> bool:
    """A folder with a file of landmarks for each frame has its clip's name, but is no copy of the clip."""
    landmarks = False
    with suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(IMAGES):
                return False
            landmarks |= entry.name.lower().endswith(FOR_EACH_FRAME)
    return landmarks


def _subfolders(folder: Path) -> list[str]:
    names: list[str] = []
    images = 0
    # A disk's `lost+found` cannot be listed. A clip that is missed for this reason is reported by its own row.
    with suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            images += entry.name.lower().endswith(IMAGES)
            if images > MANY_IMAGES and not names:
                break  # a folder of frames, of which a download can hold millions
            if not entry.name.startswith((".", "__MACOSX")) and entry.is_dir():
                names.append(entry.name)
    return sorted(names)
