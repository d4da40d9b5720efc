"""What the spotter yields as it goes through a recording.

    recording = mer_prep.video.recording.Recording(source, fps)  # `source` is as for `Frames`; fps may be None
    for item in mer_prep.spotting.stream.spot_stream(recording, detector, face):  # as `Detector` takes `face`
        ...  # an Event, a Blink, an Unseen, Curves or Progress

Each kind of item comes in time order, some seconds behind `Progress`. A video's frames are numbered from 0, and a
folder's frames by their file names. A span includes both of its ends. Seconds count from the start of the recording,
and a span's `offset_s` is the time at which its last frame appears.

For an event that another spotter found, `mer_prep.spotting.evidence.evidence_of(frames, found)` gives the `Evidence`,
from `frames = Frames(source, onset, apex)` and `found = detector(frames[0], face)`.
"""

from typing import Literal, NamedTuple

import numpy as np

LONGEST_MICRO = 0.5  # seconds
# The columns of `Curves.pixels`. Left and right are those of the image.
REGIONS = ("left brow", "right brow", "left cheek", "right cheek", "nose", "mouth", "chin")
Reason = Literal["no face", "turned away", "covered", "scene cut", "fast motion"]


def type_of(seconds: float) -> Literal["micro", "macro"]:
    """The type of an event that lasts this long, from its onset to its offset."""
    return "micro" if seconds <= LONGEST_MICRO + 1e-6 else "macro"


class Evidence(NamedTuple):
    """An event's aligned faces, with the crop stage's default framing, and their flow. It needs 1 MB of memory."""

    onset: np.ndarray  # RGB uint8 256×256×3
    apex: np.ndarray
    flow: np.ndarray  # float32 256×256×2, in pixels of the crop, and zero off the face
    landmarks: np.ndarray  # 68×2, on the crop
    scale: float  # pixels of the recording for each pixel of the crop
    centre: tuple[float, float]  # a point (x, y) on the face in the onset frame, which serves as a clip's `face`


class Event(NamedTuple):
    """A movement of the face. `score` grows from 0.5 to 1 with how clearly it stands out from the noise."""

    onset: int
    apex: int
    offset: int
    onset_s: float
    apex_s: float
    offset_s: float
    score: float
    evidence: Evidence | None = None

    @property
    def type(self) -> Literal["micro", "macro"]:
        return type_of(self.offset_s - self.onset_s)


class Blink(NamedTuple):
    onset: int
    offset: int
    onset_s: float
    offset_s: float


class Unseen(NamedTuple):
    """A span in which no event could have been found."""

    onset: int
    offset: int
    onset_s: float
    offset_s: float
    reason: Reason


class Curves(NamedTuple):
    """The next piece of the timeline, at up to 50 samples a second. Unseen spans have no samples."""

    seconds: np.ndarray  # T
    pixels: np.ndarray  # float32 T×len(REGIONS): how far each region is from its rest, in pixels of the recording


class Progress(NamedTuple):
    """Yielded about once for each second of the recording, and as the last item."""

    frames: int  # that have been read
    total: int | None  # if the number of frames is known
    seconds: float  # at which the latest frame ends


Spotted = Event | Blink | Unseen | Curves | Progress
