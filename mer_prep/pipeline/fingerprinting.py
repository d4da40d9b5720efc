"""Give clips their fingerprints, by which a bundle knows the same frames under another name."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

from mer_cache._shared.fingerprints import DIGITS, Fingerprint
from mer_cache._shared.hashes import digest
from mer_prep.config.schema import Manifest, OwnRecordings, Synthetic
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.numbering import IMAGES
from mer_prep.pipeline.file_hashes import FileHashes
from mer_prep.pipeline.paths import RESULTS
from mer_prep.pipeline.plan import Plan, once

KEPT_PAIRS = 24  # of a clip's frames
SEARCHED = 2000  # names, for the first recording in a folder


@once
def fingerprinted(plan: Plan, dataset: str) -> list[Clip]:
    """All of a dataset's clips. The usable ones have a fingerprint, still without the position of the face."""
    settings, clips = plan.config.datasets[dataset], plan.clips(dataset)

    # A published dataset's root may hold other datasets too, with the same names for other people.
    root = settings.root.absolute() if isinstance(settings, Manifest | OwnRecordings) else None

    @cache
    def folder_hash(folder: Path, suffix: str) -> str:
        first = _first_file(str(folder), IMAGES if suffix in IMAGES else (suffix,))
        return plan.hashes.of(first)[:DIGITS] if first else ""

    @cache
    def folder_hashes(parent: str, suffix: str) -> list[str]:
        places = [folder := Path(parent).absolute(), *([root] if root and folder.is_relative_to(root) else [])]
        return sorted({folder_hash(place, suffix) for place in places} - {""})

    for clip in (clip for clip in clips if clip.usable):
        assert clip.path
        if isinstance(settings, Synthetic):  # whose files may not exist yet
            recording = digest([settings.seed, settings.frames, clip.name])[:DIGITS]
            frames, folders, face = list[str](), [digest(settings.seed)[:DIGITS]], ""
        else:
            recording, frames = _recording(clip, plan.hashes)
            suffix = IMAGES[0] if clip.files else clip.path.suffix.lower()
            folders = folder_hashes(os.path.dirname(clip.path), suffix)  # noqa: PTH120 - a Path takes longer
            face = _face(clip, plan.hashes)
        last = clip.position + len(clip.files) - 1 if clip.files else clip.offset
        if recording:  # otherwise it is unreadable, and its job reports that
            clip.fingerprint = Fingerprint(recording, clip.position, last, frames, folders, face).text()
    return clips


def _recording(clip: Clip, hashes: FileHashes) -> tuple[str, list[str]]:
    """The hash of the video or the folder, and for a folder those of the onset and of some pairs of frames.

    A blank frame may be equal in unrelated clips, but a pair of different frames is not. Only the pairs with the
    lowest hashes are kept, so two clips that overlap keep the same pairs.
    """
    path = str(clip.path)
    if not clip.files:
        return hashes.of(path)[:DIGITS], []
    frames = [hashes.of(f"{path}/{name}") for name in clip.files.values()]
    pairs = {_combined(one, other) for one, other in pairwise(frames) if one != other}
    whole = _combined(*(hashes.of(f"{path}/{name}") for name in clip.samples))
    return whole, [frames[0][:DIGITS], *sorted(pairs)[:KEPT_PAIRS]]


def _combined(*hashes: str) -> str:
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:DIGITS]


def _face(clip: Clip, hashes: FileHashes) -> str:
    """Landmarks that come with a clip choose a face too."""
    if isinstance(clip.face, str):
        return clip.face
    if clip.brought and not clip.face:
        files = [clip.brought["path"]] if "path" in clip.brought else [file for *_, file in clip.brought["files"]]
        return hashes.of(str(files[-1]))[:DIGITS]
    return " ".join(f"{value:g}" for value in clip.face or ())


def _first_file(folder: str, suffixes: tuple[str, ...]) -> str | None:
    """A folder is identified by its first recording, since a bundle holds no paths and files may be added later."""
    paths = islice(_walk(folder), SEARCHED)
    return next((path for path in paths if path.lower().endswith(suffixes) and _is_recorded(Path(path))), None)


def _is_recorded(file: Path) -> bool:
    """A logo or an empty file may be in anybody's folder."""
    numbered = file.suffix.lower() not in IMAGES or any(map(str.isdigit, file.stem))
    return numbered and file.is_file() and file.stat().st_size > 0


def _walk(folder: str) -> Iterator[str]:
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 - a Path for each frame would slow every run
    except OSError:  # it is a file, or not ours to read
        return
    for name in (name for name in names if name[0] != "." and name != RESULTS.name):
        yield (path := f"{folder}/{name}")
        yield from _walk(path)
