"""Read a clip of a video in any order, as upright RGB frames with square pixels."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mer_cache._shared.errors import InputError
from mer_prep.video.colours import to_rgb
from mer_prep.video.decoding import Astray, decode_from, key_before
from mer_prep.video.limits import MAX_FRAMES, check_length, check_side
from mer_prep.video.packets import Index, index_of

KEPT_BYTES = 80_000_000  # of the frames that were decoded last, so that stepping back is cheap
SEEK_FRAMES = 16  # Decoding this many frames costs about as much as seeking past them.
# Removes the comb between two fields and little else. Being linear and the same for all rows, it keeps small motion.
BLEND_FIELDS = np.array([[-1], [4], [10], [4], [-1]], np.float32) / 16


class Video:
    """Reads the frames from `onset` to `offset`, or to the end, by their position in the clip."""

    def __init__(self, path: Path, onset: int, offset: int | None) -> None:
        self._index, self._onset = index_of(path), onset
        self._decoding: Iterator[tuple[int, av.VideoFrame]] | None = None
        self._next = 0  # the number that `_decoding` gives next
        self._may_seek = self._index.seekable
        self._kept: dict[int, av.VideoFrame] = {}
        self._reformatter = VideoReformatter()
        self.numbers = list(range(onset, self._last(offset) + 1))
        self.fps = self._rate()

    def _last(self, offset: int | None) -> int:
        index, onset = self._index, self._onset
        furthest = onset + MAX_FRAMES if offset is None else min(offset, onset + MAX_FRAMES)
        if not index.whole and len(index.order) <= furthest:
            self._frame(furthest)
        count = len(index.order)
        check_length(min(count - 1, furthest) - onset + 1)
        if count <= (needed := onset + 1 if offset is None else offset):
            raise InputError(
                f"{index.path} has {count} frames, numbered from 0, but the clip needs frame {needed}. "
                "Correct its onset or offset."
            )
        return count - 1 if offset is None else offset

    def _rate(self) -> float | None:
        """A phone varies its rate, so the clip's own times count, unless they only round the stated one."""
        index = self._index
        stamps = (index.entries[index.order[number]].pts for number in self.numbers)
        seconds = [stamp * index.tick for stamp in stamps if stamp is not None]
        if len(seconds) == len(self.numbers) > 1 and all(earlier < later for earlier, later in pairwise(seconds)):
            span = seconds[-1] - seconds[0]
            if abs(span * index.rate - (len(seconds) - 1)) > 0.5:
                return (len(seconds) - 1) / span
        return index.rate or None

    @property
    def stretch(self) -> tuple[float, float]:
        """By how much the upright picture is stretched in x and y to make its pixels square."""
        width = self._needed(0).width
        stretch = square_width(self._index, width) / width
        return (1, stretch) if self._index.turn.transpose else (stretch, 1)

    def read(self, position: int) -> np.ndarray:
        """RGB uint8 H×W×3."""
        return upright_rgb(self._index, self._needed(position), self._reformatter)

    def _needed(self, position: int) -> av.VideoFrame:
        if (frame := self._frame(number := self._onset + position)) is None:
            raise InputError(f"frame {number} of {self._index.path} cannot be decoded. Copy it again.")
        return frame

    def _frame(self, number: int) -> av.VideoFrame | None:
        """The decoded frame, or None if the video ends before it."""
        if number in self._kept:
            return self._kept[number]
        try:
            return self._decode_to(number)
        except Astray:
            self._may_seek = False
            return self._decode_to(number)

    def _decode_to(self, number: int) -> av.VideoFrame | None:
        # An error ends the decoding, so it is put back only after a success.
        decoding, self._decoding = self._decoding, None
        if decoding is None or not self._next <= number <= self._next + SEEK_FRAMES:
            key = key_before(self._index, number) if self._may_seek else 0
            if decoding is None or number < self._next or key > self._next + SEEK_FRAMES:
                decoding = decode_from(self._index, key, self._onset if self._may_seek else 0)
        for decoded, frame in decoding:
            if decoded >= self._onset:
                self._keep(decoded, frame)
            if decoded == number:
                self._decoding, self._next = decoding, number + 1
                return frame
        return None

    def _keep(self, number: int, frame: av.VideoFrame) -> None:
        self._kept[number] = frame
        room = max(1, KEPT_BYTES // sum(plane.buffer_size for plane in frame.planes))
        while len(self._kept) > room:
            del self._kept[next(iter(self._kept))]


def square_width(index: Index, width: int) -> int:
    # Scaling a video to an even size leaves an aspect next to 1, which is not worth blurring it for.
    aspect = index.pixel_aspect
    return max(1, round(width * aspect)) if abs(aspect - 1) > 0.01 else width


def upright_rgb(index: Index, frame: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    width = square_width(index, frame.width)
    check_side(index.path, max(width, frame.width, frame.height))
    try:
        image = to_rgb(frame, reformatter)
    except av.FFmpegError as error:
        raise InputError(
            f"{index.path} has a pixel format that cannot be converted to RGB. Convert it to H.264."
        ) from error
    if frame.interlaced_frame:
        image = cv2.filter2D(image, -1, BLEND_FIELDS)
    if width != frame.width:
        image = cv2.resize(image, (width, frame.height), interpolation=cv2.INTER_LANCZOS4)
    return index.turn.apply(image)
