"""SMIC's high-speed camera: `HS/s1/micro/negative/s1_ne_01/image559740.bmp`. It has no sheet and no apex."""

from collections import defaultdict
from pathlib import Path

from mer_prep.clips import Clip
from mer_prep.errors import InputError
from mer_prep.readers.downloads import find_subjects, locate, subfolders


def read(root: Path, sheet: Path | None) -> list[Clip]:
    if sheet:
        raise InputError("SMIC's labels come from its folders. Remove `sheet:`.")
    if root.resolve().name.lower() in (other_cameras := ("vis", "nir")):
        raise InputError(f"{root} is not the HS camera's folder, which is the one that this reader knows.")
    folders = defaultdict(list)
    for number, subject in find_subjects(root, r"s([0-9]+)", example="HS/s1", skip=other_cameras):
        for kind in subfolders(subject):
            if kind.name.lower() == "micro":
                for label in subfolders(kind):
                    for folder in subfolders(label):
                        folders[number, folder.name].append(folder)
    return [
        locate(Clip(f"s{number}", name, label=found[0].parent.name.lower(), fps=100.0), found, root)
        for (number, name), found in sorted(folders.items())
    ]
