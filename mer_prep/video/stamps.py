"""When each frame of a video is shown. Planning calls this, so it needs PyAV but not OpenCV."""

from pathlib import Path

import av

from mer_cache._shared.errors import InputError
from mer_prep.video.decoding import decode_from
from mer_prep.video.packets import MAX_REORDERING, index_of, open_video


def frame_times(path: Path) -> list[float]:
    """The second at which each frame appears, as a player counts, and then that at which the last one ends."""
    index = index_of(path)
    if not index.whole:
        try:
            for _ in decode_from(index, 0, 0):
                pass
        except InputError:
            if not index.order:  # otherwise the clips before the damage can still be read
                raise
    stamps = [index.entries[ordinal].pts for ordinal in index.order]
    if not stamps or not index.rate:
        raise InputError(f"{path} has no frames with timestamps. Give frame numbers, or convert it to H.264.")
    period, shift = 1 / index.rate, 0.0
    times: list[float] = []
    for stamp in stamps:
        expected = times[-1] + period if times else 0
        time = expected if stamp is None else stamp * index.tick + shift
        if times and time < expected - MAX_REORDERING * period:  # recordings were joined, and the clock starts again
            shift, time = shift + expected - time, expected
        times.append(time)
    times.sort()  # An AVI stamps its frames in the order of decoding.
    start = _start(path, times[0], period)
    return [time - start for time in (*times, times[-1] + period)]


def _start(path: Path, first: float, period: float) -> float:
    """A player's clock starts with the sound, if that comes before the first frame."""
    container, _ = open_video(path)
    with container:
        if not container.streams.audio or container.start_time is None:
            return first
        start = container.start_time / av.time_base
    return start if first - start >= period else first
