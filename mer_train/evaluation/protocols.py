"""Protocols: which clips are held out together."""

from collections.abc import Callable
from typing import NamedTuple

from mer_cache._shared.people import ClipRow, person, source, video


class Protocol(NamedTuple):
    unit: str
    fold: Callable[[ClipRow], str]


PROTOCOLS = {
    "loso": Protocol("subject", person),
    "lovo": Protocol("video", video),
    "lodo": Protocol("dataset", source),
}
