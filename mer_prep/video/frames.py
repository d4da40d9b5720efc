"""A clip's frames, from a folder of images or from a video."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, overload

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.video.errors import FrameError
from mer_prep.video.images import Images

if TYPE_CHECKING:
    from mer_prep.video.videos import Video


class Frames(Sequence[np.ndarray]):
    """A clip's frames from onset to offset, each RGB uint8 H×W×3 and decoded when it is asked for.

    `source` is a video, or a list of (frame number, image file). A frame is a new array, whose pixels do not depend
    on which other frames were read. An instance serves one thread at a time.
    """

    def __init__(self, source: str | list[tuple[int, str]], onset: int, offset: int | None) -> None:
        self.source, self.onset, self.offset = source, onset, offset
        self.path = Path(source) if isinstance(source, str) else Path(source[0][1]).parent
        self._shape: tuple[int, ...] = ()

    @cached_property
    def _reader(self) -> "Images | Video":
        if not isinstance(self.source, str):
            return Images(self.source)
        from mer_prep.video.videos import Video

        return Video(self.path, self.onset, self.offset)

    @property
    def numbers(self) -> list[int]:
        """The frames' numbers in their source."""
        return self._reader.numbers

    @property
    def fps(self) -> float | None:
        """A video's rate within the clip."""
        return self._reader.fps

    def name(self, number: int) -> str:
        """A frame as a message names it."""
        return f"frame {number} of {self.path}" if isinstance(self.source, str) else str(dict(self.source)[number])

    def from_stored(self, points: np.ndarray) -> np.ndarray:
        """Where N×2 points (x, y) of the upright picture lie in a frame, once a video's pixels are made square."""
        if isinstance(self._reader, Images) or (stretch := self._reader.stretch) == (1, 1):
            return points
        return (points + 0.5) * stretch - 0.5

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[position] for position in range(len(self)))

    @overload
    def __getitem__(self, position: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, position: slice) -> list[np.ndarray]: ...

    def __getitem__(self, position: int | slice) -> np.ndarray | list[np.ndarray]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        position = range(len(self))[position]
        if position and not self._shape:
            self._shape = self._reader.read(0).shape
        try:
            frame = self._reader.read(position)
        except InputError as error:
            raise FrameError(str(error), self.numbers[position]) from error
        self._shape = self._shape or frame.shape
        if frame.shape != self._shape:
            raise FrameError(
                f"{self.name(self.numbers[position])} is {frame.shape[1]}x{frame.shape[0]}, "
                f"but the clip's first frame is {self._shape[1]}x{self._shape[0]}. All its frames must have one size.",
                self.numbers[position],
            )
        return frame
