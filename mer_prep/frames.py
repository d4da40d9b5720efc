"""Decode a clip's frames, from a folder of images or from a video."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mer_prep.errors import InputError
from mer_prep.limits import MAX_SIDE, check_length


class Frames:
    """Iterates over (frame number, RGB uint8 H×W×3), from onset to offset.

    `source` is a video, or a list of (frame number, image file).
    """

    def __init__(self, source: str | list[tuple[int, str]], onset: int, offset: int | None) -> None:
        self.source, self.onset, self.offset = source, onset, offset
        self.path = Path(source) if isinstance(source, str) else Path(source[0][1]).parent
        self.fps: float | None = None  # what a video says of itself, once it has been opened

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        shape = None
        for number, frame in self._video() if isinstance(self.source, str) else self._images(self.source):
            size = f"frame {number} of {self.path} is {frame.shape[1]}x{frame.shape[0]}"
            if max(frame.shape) > MAX_SIDE:
                raise InputError(f"{size}; the limit is {MAX_SIDE} pixels a side.")
            if frame.shape != (shape := shape or frame.shape):
                raise InputError(f"{size}, but the frames before it are {shape[1]}x{shape[0]}.")
            yield number, frame

    def _images(self, files: list[tuple[int, str]]) -> Iterator[tuple[int, np.ndarray]]:
        for number, file in files:
            # From memory, unlike from a file, OpenCV refuses a cut-off JPEG instead of filling it with grey.
            data = np.fromfile(file, np.uint8)
            frame = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if data.size else None
            if frame is None:
                raise InputError(f"{file} is cut off or is not an image. Copy it again.")
            yield number, frame

    def _video(self) -> Iterator[tuple[int, np.ndarray]]:
        # An absolute path is never taken for a URL.
        video = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        try:
            if not video.isOpened():
                raise InputError(f"{self.path} is cut off or is not a video. Copy it again.")
            self.fps = video.get(cv2.CAP_PROP_FPS) or None
            promised = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
            if self.offset is None:
                check_length(promised - self.onset)
            # Seeking lands on the wrong frame in many formats, so frames are counted from the start.
            count = 0
            while (self.offset is None or count <= self.offset) and video.grab():
                if count >= self.onset:
                    check_length(count - self.onset + 1)
                    decoded, frame = video.retrieve()
                    if not decoded:
                        raise InputError(f"frame {count} of {self.path} cannot be decoded. Copy it again.")
                    yield count, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
                count += 1
            if count <= (needed := self.onset + 1 if self.offset is None else self.offset):
                raise InputError(f"{self.path} has {count} frames, numbered from 0, but the clip needs frame {needed}.")
            # Some formats only estimate their length, hence the margin.
            if self.offset is None and count < 0.9 * promised - 2:
                raise InputError(
                    f"{self.path} ends after {count} of its {promised} frames. Copy it again, or give an offset."
                )
        finally:
            video.release()
