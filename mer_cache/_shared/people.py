"""Who is one person, whatever a bundle calls their dataset."""

import re
from collections.abc import Mapping
from typing import Any

ClipRow = Mapping[str, Any]  # a row of a bundle's table of clips

UNKNOWN = "unknown"  # the subject of a clip whose person nobody has named yet

# Three cameras, each in a short and a long release, filmed the same people.
SMIC = ("smic", "smic_vis", "smic_nir", "smic_e", "smic_e_vis", "smic_e_nir")


def corpus(clip: ClipRow) -> str:
    """The published dataset that a clip is of, whatever a bundle calls it; or else its dataset's name."""
    return clip["corpus"] or clip["dataset"]


def source(clip: ClipRow) -> str:
    """The recordings of one group of people. The trainer sets `copy_of` on a dataset that repeats another."""
    name = clip.get("copy_of") or corpus(clip)
    return "smic" if name in SMIC else name


def person(clip: ClipRow) -> str:
    """4DME gives a person who came twice two ids, such as S13_1st and S13_2nd."""
    subject = _unpadded(clip, "subject")
    if "4dme" in (source(clip).lower(), corpus(clip).lower()):
        subject = re.sub(r"^([Ss]?[0-9]+)_.*", r"\1", subject)
    return f"{source(clip)}/{subject}"


def video(clip: ClipRow) -> str:
    return f"{source(clip)}/{_unpadded(clip, 'subject')}/{_unpadded(clip, 'clip')}"


def _unpadded(clip: ClipRow, key: str) -> str:
    """SMIC's releases spell one person as s1 and as s01."""
    return re.sub("^s0+", "s", clip[key]) if source(clip) == "smic" else clip[key]
