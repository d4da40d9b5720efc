"""Decode a clip's frames, from a folder of images or from a video."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.video.decode_errors import refusing_damage
from mer_prep.video.limits import MAX_SIDE, check_length

# Containers that hold their own frames. A playlist would bring in files whose changes nobody would notice.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,asf,flv,ogg,mxf,dv,ivf,nut,gif,yuv4mpegpipe"
BIT_DEPTHS = (8, 10, 12, 14, 16)


class Frames(Sequence[np.ndarray]):
    """A clip's frames from onset to offset, each RGB uint8 H×W×3 and decoded when it is asked for.

    `source` is a video, or a list of (frame number, image file).
    """

    def __init__(self, source: str | list[tuple[int, str]], onset: int, offset: int | None) -> None:
        self.source, self.onset, self.offset = source, onset, offset
        self.path = Path(source) if isinstance(source, str) else Path(source[0][1]).parent
        self.fps: float | None = None  # a video's rate within the clip, once it has been read

    def name(self, number: int) -> str:
        """A frame as a message names it."""
        return f"frame {number} of {self.path}" if isinstance(self.source, str) else str(dict(self.source)[number])

    @cached_property
    def numbers(self) -> list[int]:
        """The frames' numbers in their source."""
        return list(self._all) if isinstance(self.source, str) else [number for number, _ in self.source]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(self.source, str):
            return self._all[self.numbers[position]]
        return cv2.cvtColor(next(self._images([self.source[position]]))[1], cv2.COLOR_BGR2RGB)

    @cached_property
    def _all(self) -> dict[int, np.ndarray]:
        return dict(self._numbered())

    def __iter__(self) -> Iterator[np.ndarray]:
        return (frame for _, frame in self._numbered())

    def _numbered(self) -> Iterator[tuple[int, np.ndarray]]:
        shape = None
        for number, frame in self._video() if isinstance(self.source, str) else self._images(self.source):
            if frame.shape != (shape := shape or frame.shape):
                raise InputError(
                    f"{self.name(number)} is {frame.shape[1]}x{frame.shape[0]}, "
                    f"but the frames before it are {shape[1]}x{shape[0]}."
                )
            yield number, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def _images(self, files: list[tuple[int, str]]) -> Iterator[tuple[int, np.ndarray]]:
        white = None
        for number, file in files:
            frame = _decode(file)
            if frame.dtype == np.uint16:
                # Cameras put 10 or 12 bits into a 16-bit file, whose top byte alone would be nearly black.
                white = white or next(2**bits - 1 for bits in BIT_DEPTHS if frame.max() < 2**bits)
                frame = cv2.convertScaleAbs(frame, alpha=255 / white)
            yield number, frame

    def _video(self) -> Iterator[tuple[int, np.ndarray]]:
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = f"format_whitelist;{CONTAINERS}"
        # An absolute path is never taken for a URL. Threads would complain of a frame after it was handed on.
        video = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        try:
            if not video.isOpened():
                raise InputError(f"{self.path} is cut off or is not a video. Copy it again.")
            _check_side(self.path, max(video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            rate, promised = video.get(cv2.CAP_PROP_FPS), int(video.get(cv2.CAP_PROP_FRAME_COUNT))
            # Seeking lands on the wrong frame in many formats, so frames are counted from the start.
            count, seconds = 0, []
            while self.offset is None or count <= self.offset:
                with refusing_damage(f"{self.path}, near frame {count},"):
                    grabbed = video.grab()
                if not grabbed:
                    if video.grab():  # so that was not the end
                        raise InputError(f"{self.name(count)} cannot be decoded. Copy it again.")
                    break
                if count >= self.onset:
                    check_length(count - self.onset + 1)
                    decoded, frame = video.retrieve()
                    if not decoded:
                        raise InputError(f"{self.name(count)} cannot be decoded. Copy it again.")
                    seconds.append(video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                    yield count, frame
                count += 1
        finally:
            video.release()
        if count <= (needed := self.onset + 1 if self.offset is None else self.offset):
            raise InputError(f"{self.path} has {count} frames, numbered from 0, but the clip needs frame {needed}.")
        # A cut-off AVI ends with no complaint, but its header is exact, counting the slots of dropped frames.
        # Other formats estimate their count, or include the frames that a phone's trimming hides.
        slots = max(count, seconds[-1] * rate * count / (count - 1) + 0.5) if count > 1 else count
        if self.offset is None and self.path.suffix.lower() == ".avi" and slots < promised:
            raise InputError(
                f"{self.path} ends after {count} of its {promised} frames. Copy it again, or give an offset."
            )
        self.fps = _rate(seconds, rate)


def _decode(file: str) -> np.ndarray:
    """An image as BGR, in 8 or 16 bits. Asking for RGB garbles a 16-bit TIFF."""
    try:
        data = np.fromfile(file, np.uint8)
        # From memory, unlike from a file, OpenCV refuses a JPEG that lacks its end.
        with refusing_damage(file):
            frame = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH) if data.size else None
    except FileNotFoundError as error:
        raise InputError(f"{file} is missing. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}).") from error
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" not in str(error):
            raise
        raise _too_large(file) from error
    if frame is None:
        raise InputError(f"{file} is cut off or is not an image. Copy it again.")
    if frame.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{file} has {frame.dtype} pixels, whose range is unknown. Save it with 8 or 16 bits.")
    _check_side(file, max(frame.shape))
    return frame


def _rate(seconds: list[float], stated: float) -> float | None:
    """A phone varies its rate, so the clip's own times count, unless they only round the stated one."""
    if (span := seconds[-1] - seconds[0]) > 0 and abs(span * stated - (len(seconds) - 1)) > 0.5:
        return (len(seconds) - 1) / span
    return stated or None


def _check_side(file: object, side: float) -> None:
    if side > MAX_SIDE:
        raise _too_large(file)


def _too_large(file: object) -> InputError:
    return InputError(f"{file} is larger than the limit of {MAX_SIDE} pixels a side. Scale it down.")
