"""Find a user's own videos and folders of frames, and name them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from mer_cache._shared.hashes import digest
from mer_cache._shared.people import UNKNOWN
from mer_prep.datasets.numbering import IMAGES
from mer_prep.datasets.recordings import Recording
from mer_prep.pipeline.paths import file_name

VIDEOS = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts")
# Folders that sort videos by something other than the person.
NO_PERSON = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|session|day|take|trial|block|cam(era)?|part|batch|videos?|clips?|raw"
    r"|micro|macro|posed|spontaneous|truth(ful)?|lies?|deceptive|positive|negative|neutral|others?|happy|happiness"
    r"|sad(ness)?|anger|angry|fear(ful)?|disgust(ed)?|surprised?|contempt|repression|tense|smiles?|frowns?)[\W_]*[0-9]*",
    re.IGNORECASE,
)
UNFIT_FOR_A_SHEET = re.compile("[\r\n\\\\\ud800-\udfff]")


def videos_in(root: Path) -> list[Path]:
    """The videos' paths relative to `root`. Hidden files and folders, such as a disk's trash, are skipped."""
    paths = (path.relative_to(root) for path in root.rglob("*") if path.suffix.lower() in VIDEOS)
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.parts))


def subject_of(parts: Sequence[str]) -> str:
    """The subject, from the parts of a recording's relative path. Only a subfolder can name a person."""
    return file_name(parts[0]) if len(parts) > 1 and not NO_PERSON.fullmatch(parts[0]) else UNKNOWN


def find_recordings(paths: Sequence[Path], fps: float | None) -> list[Recording]:
    """Each path is a video, a folder of frames, or a folder that holds either kind. Their paths become absolute."""
    found: dict[Path, Recording] = {}
    for given in paths:
        top = Path(os.path.abspath(given))  # noqa: PTH100 - which drops "..", and keeps the name of a link
        inside = (videos_in(top) or list(frame_folders(top))) if top.is_dir() else []
        for place in inside or [Path()]:
            path = top / place
            name = _plain(place.parent / _stem(path))
            recording = Recording(subject_of(place.parts), name, path, fps, first=0)
            recording.problem = _problem(path, is_empty=top.is_dir() and not inside)
            found.setdefault(path, recording)
    _make_names_unique(found)
    return list(found.values())


def frame_folders(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if sum(name.lower().endswith(IMAGES) for name in files) > 1:
            folders.clear()
            yield Path(folder).relative_to(root)


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _problem(path: Path, is_empty: bool) -> str | None:
    if UNFIT_FOR_A_SHEET.search(str(path)):
        return f"the path {str(path)!r} has a character that a sheet cannot store. Rename the file or its folder."
    if is_empty:
        return f"{path} holds no videos and no frames. Give a video, or a folder of numbered images."
    if not path.exists():
        return f"{path} does not exist. Correct the path."
    if path.is_file() and path.suffix.lower() in IMAGES:
        return f"{path} is one image. Give its folder."
    return None


def _plain(place: Path) -> str:
    """Such as ann_first_talk for `ann/first talk`."""
    text = unicodedata.normalize("NFC", str(place))
    return file_name(re.sub(r"[^\w.-]+", "_", text).strip("_.-") or text)


def _make_names_unique(found: dict[Path, Recording]) -> None:
    """Equal names get the folders in which they differ, then their suffixes, and then a hash of their paths."""
    for attempt in range(3):
        alike = defaultdict(list)
        for path, recording in found.items():
            alike[recording.name.casefold()].append(path)  # as some disks ignore case
        for paths in (paths for paths in alike.values() if len(paths) > 1):
            above = Path(os.path.commonpath([path.parent for path in paths]))
            for path in paths:
                place, hashed = path.relative_to(above), f"{found[path].name[:40]}-{digest(str(path))[:10]}"
                found[path].name = (_plain(place.parent / _stem(path)), _plain(place), hashed)[attempt]
