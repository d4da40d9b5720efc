"""Run a user's own spotter, and yield its events in the form of the built-in spotter's.

The spotter is `name(frames, fps, **settings)`. It iterates over RGB uint8 frames, and returns or yields an
(onset, apex, offset) or (onset, apex, offset, score) for each event. The frames that it was given count from 0.
"""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import load_plugin
from mer_prep.spotting.events import Event, Progress
from mer_prep.video.recording import Recording

FORM = "Each event must be (onset, apex, offset) or (onset, apex, offset, score), with whole numbers of frames."


def own_stream(
    recording: Recording, spotter: str, settings: Mapping[str, Any], progress: Callable[[int, int | None], None]
) -> Iterator[Event | Progress]:
    """The events in time order, each span once. The score is NaN if the spotter gives none."""
    numbers, seconds = array("q"), array("d")

    def read() -> Iterator[Any]:
        for frame in recording:
            numbers.append(frame.number)
            seconds.append(frame.second)
            if len(numbers) % round(recording.fps) == 0:
                progress(len(numbers), recording.length)
            yield frame

    frames = read()
    given = load_plugin(spotter)((frame.picture().rgb() for frame in frames), recording.fps, **settings)
    if not isinstance(given, Iterable):
        raise InputError(f"{spotter} returned {given!r}, not a list of events. {FORM}")
    events = [_checked(spotter, event) for event in given]
    for _ in frames:  # those that the spotter did not read
        pass
    spans = {(onset, offset): (apex, score) for onset, apex, offset, score in sorted(events, key=lambda e: e[3])}
    for (onset, offset), (apex, score) in sorted(spans.items()):
        if offset >= len(numbers):
            raise InputError(
                f"{spotter} gave an event that ends at {offset}, but the recording has {len(numbers)} frames. "
                "Count the frames from 0."
            )
        times = seconds[onset], seconds[apex], seconds[offset]
        yield Event(numbers[onset], numbers[apex], numbers[offset], *times, score)
    yield Progress(len(numbers), len(numbers), seconds[-1] + 1 / recording.fps)


def _checked(spotter: str, event: Any) -> tuple[int, int, int, float]:
    values = list(event) if isinstance(event, tuple | list | np.ndarray) and np.iterable(event) else []
    numbers = len(values) in (3, 4) and all(isinstance(value, Real) and math.isfinite(value) for value in values)
    if not numbers or not all(isinstance(end, Integral) or end == int(end) for end in values[:3]):
        raise InputError(f"{spotter} gave {event!r}. {FORM}")
    onset, apex, offset = map(int, values[:3])
    if not 0 <= onset < apex <= offset:
        raise InputError(f"{spotter} gave {(onset, apex, offset)}, but an event needs 0 <= onset < apex <= offset.")
    return onset, apex, offset, float(values[3]) if values[3:] else math.nan
