"""Which frame of a video or a folder is shown at a given time."""

import logging
import math
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from mer_cache._shared.code_hash import code_of
from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import digest
from mer_prep.datasets.numbering import list_frames
from mer_prep.pipeline.file_hashes import state_of

ROUNDING = 0.0051  # seconds by which a time that was rounded to two decimals may fall short of its frame

log = logging.getLogger(__name__)


class Clock(NamedTuple):
    """The frames' numbers, and when each appears and the last one ends. A folder with no rate has no `times`."""

    numbers: Sequence[int]
    times: Sequence[float]

    def frame_at(self, seconds: float) -> int | None:
        """None after the end."""
        times = self.times
        if seconds > times[-1] + ROUNDING:
            return None
        position = min(max(bisect_right(times, seconds) - 1, 0), len(self.numbers) - 1)
        early = times[position + 1] - seconds < min(ROUNDING, (times[position + 1] - times[position]) / 2)
        return self.numbers[min(position + early, len(self.numbers) - 1)]

    def time_of(self, number: int) -> float:
        return self.times[max(bisect_right(self.numbers, number) - 1, 0)]


class Clocks:
    """A video's timestamps are cached in the folder `kept`, so the video is opened again only after it changes."""

    def __init__(self, kept: Path | None = None) -> None:
        self._kept = kept
        self.of = lru_cache(16)(self._read)

    def _read(self, path: Path, fps: float | None) -> Clock:
        if path.is_dir():
            return _folder_clock(list(list_frames(path)), fps)
        if not path.is_file():
            raise InputError(f"{path} does not exist. Correct the path.")
        times = self._video_times(path)
        return Clock(range(len(times) - 1), times)

    def _video_times(self, path: Path) -> Sequence[float]:
        file = self._kept and self._kept / digest(str(path.absolute()))
        times, version = array("d"), f"{digest([state_of(path), self._code])}\n".encode()
        with suppress(OSError, ValueError):
            if file and (stored := file.read_bytes()).startswith(version):
                times.frombytes(stored[len(version) :])
        if not times:
            from mer_prep.video.stamps import frame_times

            log.info("Reading the timestamps of %s", path)
            times.fromlist(frame_times(path))
            if file:
                with suppress(OSError):  # `check` may run in a folder that it cannot write to
                    file.parent.mkdir(parents=True, exist_ok=True)
                    with whole_file(file) as partial:
                        partial.write_bytes(version + times.tobytes())
        return times

    @cached_property
    def _code(self) -> str:
        return code_of(["mer_prep.video.stamps"]).digest


def _folder_clock(numbers: list[int], fps: float | None) -> Clock:
    """The first file is at time 0. If the numbers count the frames, a gap in them means that frames were lost."""
    if not fps or not math.isfinite(fps):
        return Clock(numbers, [])
    counting = median([later - earlier for earlier, later in pairwise(numbers)] or [1]) < 2
    places = [number - numbers[0] for number in numbers] if counting else range(len(numbers))
    return Clock(numbers, [place / fps for place in (*places, places[-1] + 1)])
