"""Match a clip's frame numbers to what is on disk, and record each repair."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.frame_names import DIGITS, Timed, number_files
from mer_prep.datasets.landmark_sources import FOR_EACH_FRAME, describe
from mer_prep.video.limits import check_length

IMAGES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
COPY = re.compile(r"(.*[0-9]) ?(?:\([0-9]+\)| [0-9]+)(\.\w+)")


def settle_frames(clip: Clip, listing: Callable[..., dict[int, str]]) -> None:
    """Fill in the onset and a folder's files and offset. An apex that cannot be right is dropped.

    `listing` is `list_frames`, which the caller may cache for the clips that share a folder.
    """
    assert clip.path
    if clip.landmarks and not clip.landmarks.exists():
        raise InputError(f"its landmarks {clip.landmarks} do not exist. Correct the path.")
    frames = listing(clip.path) if clip.path.is_dir() else None
    if frames:
        _settle_folder(clip, frames)
    elif not clip.path.is_file():
        raise InputError(f"{clip.path} does not exist. Correct the path.")
    elif clip.path.suffix.lower() in IMAGES:
        raise InputError(f"{clip.path} is one image. Give its folder.")
    else:
        clip.position = clip.onset = clip.onset or 0
        if clip.offset is not None:
            _check_order(clip.onset, clip.offset)
            check_length(clip.offset - clip.onset + 1)
    if clip.landmarks:
        clip.brought = describe(
            clip, frames, listing(clip.landmarks, FOR_EACH_FRAME) if clip.landmarks.is_dir() else None
        )

    apex, onset, offset = clip.apex, clip.onset, clip.offset
    if apex is None or onset is None:
        return
    if apex <= onset or (offset is not None and apex > offset):
        fault = "is the onset" if apex == onset else "lies outside the clip"
        clip.repairs.append(f"apex {apex} {fault}, so it is estimated")
        clip.apex = None
    elif clip.files and apex not in clip.files:
        clip.apex = min(list(clip.files)[1:], key=lambda number: abs(number - apex))
        clip.repairs.append(f"apex {apex} has no file, so frame {clip.apex} is used")


def _settle_folder(clip: Clip, files: dict[int, str]) -> None:
    first, last = min(files), max(files)
    timed = isinstance(files, Timed)
    if timed and (clip.onset, clip.apex, clip.offset) != (None, None, None):
        clip.repairs.append("its frames are named by time, so they count from 0")
    if clip.offset == 0:
        clip.repairs.append(f"offset 0 means that none is given, so frame {last} is used")
    onset, offset = first if clip.onset is None else clip.onset, clip.offset or last
    numbers = [number for number in files if onset <= number <= offset]
    if clip.onset is not None and clip.offset:
        _check_order(onset, offset)
    # With less than half of the clip there, the sheet and the folder do not mean the same frames.
    if len(numbers) < 2 or 2 * (numbers[-1] - numbers[0]) < offset - onset:
        raise InputError(
            f"it runs from frame {onset} to {offset}, but {clip.path} has only {len(numbers)} of these frames. "
            f"Its files are numbered {first} to {last}. "
            + ("They are named by time, so count them from 0." if timed else "Use the numbers in the file names.")
        )
    check_length(len(numbers))
    for end, wanted, used in (("onset", onset, numbers[0]), ("offset", offset, numbers[-1])):
        if wanted != used:
            clip.repairs.append(f"{end} {wanted} has no file, so frame {used} is used")
    clip.onset, clip.offset = numbers[0], numbers[-1]
    clip.files = {number: files[number] for number in numbers}
    clip.position = list(files).index(numbers[0])
    clip.samples = files[first], list(files.values())[len(files) // 2], files[last]


def _check_order(onset: int, offset: int) -> None:
    if offset <= onset:
        raise InputError(f"its offset {offset} is not after its onset {onset}. Correct the sheet.")


def list_frames(folder: Path, suffixes: tuple[str, ...] = IMAGES) -> dict[int, str]:
    """The names of a folder's images, or of its files with other `suffixes`, by frame number and in order."""
    stems: dict[str, str] = {}
    for name in sorted(os.listdir(folder)):  # noqa: PTH208 - a Path for each frame would slow every run
        if name.lower().endswith(suffixes) and name[0] != "." and DIGITS.search(stem := name.rpartition(".")[0]):
            stems[name] = stem
            # The number of a file manager's copy, "img46 (2).jpg", would be read as a frame number.
            if (copy := COPY.fullmatch(name)) and (folder / (copy[1] + copy[2])).exists():
                raise InputError(f"{name} in {folder} is a copy of {copy[1]}{copy[2]}. Remove it.")
    if not stems:
        kind = "images" if suffixes == IMAGES else f"{' or '.join(suffixes)} files"
        raise InputError(f"{folder} holds no numbered {kind}. Check that each file name contains a frame number.")
    return number_files(stems, folder)
