"""SMIC: `HS/s1/micro/negative/s1_ne_01/image559740.bmp`. It has no sheet and no apex."""

import re
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders

FPS = {"hs": 100.0, "vis": 25.0, "nir": 25.0}


def read(root: Path, sheet: Path | None, cropped: bool = False, camera: str = "hs") -> list[Clip]:
    pattern, example = (
        r"s(?P<subject>[0-9]+)/micro/[^/]+/(?P<clip>[^/]+)",
        f"{camera.upper()}/s11/micro/negative/s11_ne_01",
    )
    folders = Folders(root, pattern, example, cropped, lambda place: may_be_of(camera, place))
    if sheet:
        raise InputError("SMIC's labels come from its folders. Remove `sheet:`.")
    return [
        folders.locate(Clip(f"s{subject}", first.name, label=first.parent.name.lower(), fps=FPS[camera]), subject)
        for (subject, _), (first, *_) in sorted(folders.found.items())
    ]


def may_be_of(camera: str, text: str) -> bool:
    """Whether a path or a title names this camera last, or names none."""
    return [camera, *(word for word in re.findall("[a-z]+", text.lower()) if word in FPS)][-1] == camera
