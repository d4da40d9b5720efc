"""Find a clip's own landmark files, and locate its onset among the frames that the files may cover."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mer_prep.datasets.clips import Clip
from mer_prep.datasets.frame_names import Timed

FILES = (".npy", ".pts", ".csv", ".json", ".txt")
FOR_EACH_FRAME = (".pts", ".csv")
OPENFACE_IMAGES = (".jpg", ".jpeg", ".png", ".bmp")  # It knows them in lower case only.


def find_landmarks(clip: Clip, folder: Path) -> None:
    """Find the clip's file or folder in a dataset's `landmarks` folder, or set the clip's problem."""
    place = folder / clip.subject / clip.clip
    clip.landmarks = place.with_name(f"{place.name}.npy")
    if clip.landmarks.is_file() or not clip.usable:
        return
    found = [file for suffix in FILES if (file := place.with_name(place.name + suffix)).is_file()]
    if place.is_dir() and any(file.suffix.lower() in FOR_EACH_FRAME for file in place.iterdir()):
        found.append(place)
    if len(found) == 1:
        clip.landmarks = found[0]
    elif found:
        clip.problem = f"its landmarks are both {found[0]} and {found[1]}. Remove one."
    else:
        clip.problem = (
            f"its landmarks do not exist. Save them as {place} with one of the suffixes {', '.join(FILES)}, "
            "or in a folder of that name."
        )


def describe(clip: Clip, frames: Mapping[int, str] | None, files: Mapping[int, str] | None = None) -> dict[str, Any]:
    """Everything that decides which points belong to the onset. The result is hashed, each `Path` by its contents.

    `frames` are all those of the clip's folder, and `files` those of a folder of landmarks.
    """
    assert clip.landmarks
    assert clip.path
    onset, suffix = clip.onset or 0, clip.landmarks.suffix.lower()
    may_be_table = suffix not in (".npy", ".json", ".pts")  # Only then can names count, besides contents.
    place: dict[str, Any] = {"onset": onset, "offset": clip.offset, "position": clip.position}
    if clip.corrected.get("onset", onset) != onset and "landmarks" not in clip.corrected:
        place["moved"] = True
    if frames and clip.files:
        place |= {"length": len(clip.files), "folder": summary(frames)}
        if files or may_be_table:
            place["stem"] = Path(frames[onset]).stem
            place["text_ranks"] = [_text_rank(frames[onset], each) for each in (clip.files, frames)]
    if files:
        # Which of these it is can depend on a video's length, which is not known before it is opened.
        namesake = named_like(place.get("stem"), files)
        likely = (min(files), onset, onset + 1, clip.position, clip.position + 1, namesake)
        names = {number: files[number] for number in likely if number is not None and number in files}
        paths = [(number, Path(name).suffix.lower(), clip.landmarks / name) for number, name in names.items()]
        return {"place": place, "files": paths, "numbers": summary(files), "namesake": namesake}
    if may_be_table:
        place["source"] = clip.path.absolute().parts[-3:]  # A table may hold several recordings.
    return {"place": place, "path": clip.landmarks, "suffix": suffix}


def summary(files: Mapping[int, str]) -> tuple[int, int, int, bool]:
    """The first and the last number, the count, and whether the files are named by time."""
    return min(files), max(files), len(files), isinstance(files, Timed)


def named_like(stem: str | None, files: Mapping[int, str]) -> int | None:
    """The number of the file that has a frame's name, as img46.pts and img46.jpg.pts have that of img46.jpg."""
    alike = (number for number, name in files.items() if stem and name.startswith(stem))
    return next((n for n in alike if not any(map(str.isdigit, files[n].removeprefix(stem or "")))), None)


def _text_rank(name: str, files: Mapping[int, str]) -> int | None:
    """OpenFace takes a folder's images in the order of their names as text, where img100 comes before img99."""
    if not all(other.endswith(OPENFACE_IMAGES) for other in files.values()):
        return None
    return sum(other < name for other in files.values())
