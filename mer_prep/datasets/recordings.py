"""A long recording with its annotated events, as a reader describes it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

AFFECTS_RESULTS = False  # a stage's digest includes the recording's values instead

EventType = Literal["micro", "macro"]


@dataclass
class Annotation:
    """An event that a dataset's sheet lists. Both ends belong to it."""

    name: str  # its name as a clip
    type: EventType
    onset: int
    apex: int | None
    offset: int
    label: str | None = None
    aus: str | None = None
    objective: int | None = None  # its class by action units, 1 to 7
    repairs: list[str] = field(default_factory=list)
    has_onset: bool = True  # False if the sheet gives none, so that `onset` is the recording's first frame


@dataclass
class Recording:
    """Frame numbers are those in the file names, as a clip's are; in a video they count from 0."""

    subject: str
    name: str  # no other recording of its dataset has it
    path: Path | None = None  # a folder of frames, or a video
    fps: float | None = None
    events: list[Annotation] = field(default_factory=list)
    first: int = 1  # the number of its first frame
    corpus: str | None = None  # the published dataset whose people it shows
    sheet: Path | None = None
    problem: str | None = None  # why its frames cannot be read
    repairs: list[str] = field(default_factory=list)
