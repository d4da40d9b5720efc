"""Protocols: which clips are held out together."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Clip = Mapping[str, Any]

# Three cameras, each in a short and a long release, filmed the same people.
SMIC = ("smic", "smic_vis", "smic_nir", "smic_e", "smic_e_vis", "smic_e_nir")


def corpus(clip: Clip) -> str:
    """The published dataset that a clip is of, whatever a bundle calls it; or else its dataset's name."""
    return clip["corpus"] or clip["dataset"]


def source(clip: Clip) -> str:
    """The recordings of one group of people. `copy_of` is set by `mer_train.copies`."""
    name = clip.get("copy_of") or corpus(clip)
    return "smic" if name in SMIC else name


def person(clip: Clip) -> str:
    return f"{source(clip)}/{_unpadded(clip, 'subject')}"


def video(clip: Clip) -> str:
    return f"{person(clip)}/{_unpadded(clip, 'clip')}"


def _unpadded(clip: Clip, key: str) -> str:
    """SMIC's releases spell one person as s1 and as s01."""
    return re.sub("^s0+", "s", clip[key]) if source(clip) == "smic" else clip[key]


class Protocol(NamedTuple):
    unit: str
    fold: Callable[[Clip], str]


PROTOCOLS = {
    "loso": Protocol("subject", person),
    "lovo": Protocol("video", video),
    "lodo": Protocol("dataset", source),
}
