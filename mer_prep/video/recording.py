"""Read a recording of any length once, from its first frame to its last."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mer_cache._shared.errors import InputError
from mer_prep.video.colours import Planes
from mer_prep.video.decoding import decode_from
from mer_prep.video.images import Images
from mer_prep.video.packets import Index, for_one_reading, index_of
from mer_prep.video.picture import Picture
from mer_prep.video.stamps import frame_times
from mer_prep.video.videos import square_width, upright_rgb

SLOWEST, FASTEST = 10, 2000  # frames a second


class Frame(NamedTuple):
    """`second` counts from the start of the recording. A frame is converted only when `picture` is called."""

    number: int
    second: float
    picture: Callable[[], Picture]


class Recording:
    """`source` is a video, or a list of (frame number, image file). `fps` overrules a video's own clock.

    `length` is the number of frames, if that is known.
    """

    def __init__(self, source: str | Path | list[tuple[int, str]], fps: float | None = None) -> None:
        self._frames: Callable[[], Iterator[Frame]]
        self.length: int | None
        if isinstance(source, list):
            self.name, self.length = str(Path(source[0][1]).parent), len(source)
            self.fps = self._checked(fps)
            self._frames = partial(_images, Images(source), self.fps)
        else:
            self.name, index = str(source), index_of(Path(source))
            times = np.array(frame_times(index.path))
            self.length = len(times) - 1
            self.fps = self._checked(self.length / (times[-1] - times[0]) if fps is None else fps)
            self._frames = partial(
                _video, for_one_reading(index), times if fps is None else np.arange(len(times)) / fps
            )

    def __iter__(self) -> Iterator[Frame]:
        return self._frames()

    def _checked(self, fps: float | None) -> float:
        if fps is None:
            raise InputError(f"{self.name}: the frame rate of these frames is unknown. Give it as `fps`.")
        if not SLOWEST <= fps <= FASTEST:
            raise InputError(
                f"{self.name}: the frame rate is {fps:.4g} fps, but spotting needs {SLOWEST} to {FASTEST}. "
                "If it was filmed at another rate, give that as `fps`."
            )
        return float(fps)


class Arrays(Recording):
    """RGB uint8 frames that are in memory, or that are made one by one. Without `numbers`, they count from 0."""

    def __init__(
        self, frames: Iterable[np.ndarray], fps: float | None, length: int | None = None, numbers: Sequence[int] = ()
    ) -> None:
        self.name, self.length = "the recording", len(frames) if isinstance(frames, Sized) else length
        self.fps, self._arrays, self._numbers = self._checked(fps), frames, numbers

    def __iter__(self) -> Iterator[Frame]:
        for position, image in enumerate(self._arrays):
            number, first = (self._numbers[position], self._numbers[0]) if self._numbers else (position, 0)
            yield Frame(number, (number - first) / self.fps, partial(_copied, image))


def _copied(image: np.ndarray) -> Picture:
    """A camera's loop may fill the same array again."""
    return Picture(image.copy())


def _images(images: Images, fps: float) -> Iterator[Frame]:
    def picture(position: int) -> Picture:
        return Picture(images.read(position))

    for position, number in enumerate(images.numbers):
        yield Frame(number, (number - images.numbers[0]) / fps, partial(picture, position))


def _video(index: Index, times: np.ndarray) -> Iterator[Frame]:
    reformatter = VideoReformatter()

    def picture(frame: av.VideoFrame) -> Picture:
        planes, turn = Planes.of(frame), index.turn
        odd = frame.width % 2 or frame.height % 2
        if not planes or odd or frame.interlaced_frame or square_width(index, frame.width) != frame.width:
            return Picture(upright_rgb(index, frame, reformatter))
        factors = planes.factors[::-1] if turn.transpose else planes.factors
        return Picture(Planes(turn.apply(planes.luma), list(map(turn.apply, planes.chroma)), factors, planes.matrix))

    for number, frame in decode_from(index, 0, 0):
        yield Frame(number, float(times[min(number, len(times) - 1)]), partial(picture, frame))
