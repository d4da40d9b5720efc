"""Decode a video from a key frame on, giving each frame its number and refusing damage."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice

import av
from av.container import InputContainer
from av.video.frame import PictureType

from mer_cache._shared.errors import InputError
from mer_prep.video.damage import has_checksum
from mer_prep.video.packets import MAX_PIXELS, Index, demux, open_video, seek

MAX_B_FRAMES = 16  # in a row


class Astray(Exception):
    """Decoding that skipped some frames did not give what the index expects."""


def key_before(index: Index, number: int) -> int:
    """The number of the last frame, up to `number`, at which decoding is known to be able to start."""
    keys = set(index.keys)
    return next((key for key in range(min(number, len(index.order) - 1), 0, -1) if index.order[key] in keys), 0)


def decode_from(index: Index, start: int, wanted: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """Each (number, frame) from the key frame `start` on, though some before the number `wanted` may be left out.

    What decoding shows of the frames' order goes into the index.
    """
    number, unwanted = start, set(index.order[start + 1 : min(wanted, len(index.order) - 1)])
    # Only a plain run from the beginning can distinguish a wrong index, damage and a bad place to start.
    shortcut = bool(start or unwanted)
    try:
        for frame in _pictures(index, start, unwanted):
            ordinal = -1 if frame.pts is None else frame.pts
            while number < min(wanted, len(index.order)) and ordinal != index.order[number] in unwanted:
                number += 1
            if number < len(index.order) and index.order[number] != ordinal:
                if shortcut:
                    raise Astray
                # The packets' times were misleading. It is the decoder that defines the numbers.
                index.order, index.whole = index.order[:number], False
            if number == len(index.order):
                index.order[number : number + 1] = [ordinal]  # Unlike appending, this is safe for two threads.
            yield number, frame
            number += 1
    except (av.FFmpegError, EOFError) as error:
        if shortcut:
            raise Astray from error
        if index.promised and isinstance(error, EOFError):
            raise InputError(
                f"{index.path} ends after {number} of its {index.promised} frames. "
                "Copy it again, or give an offset before that."
            ) from error
        raise InputError(f"{index.path}, near frame {number}, is cut off or damaged. Copy it again.") from error
    if shortcut and number < len(index.order):
        raise Astray
    index.order, index.whole = index.order[:number], True


def _pictures(index: Index, start: int, unwanted: set[int]) -> Iterator[av.VideoFrame]:
    """The decoder's frames from the number `start` on, each with its packet's ordinal as its `pts`."""
    key = index.order[start] if start else 0
    with _decoder(index, seeks=bool(start)) as (container, stream), ExitStack() as stack:
        codec = stream.codec_context
        packets = seek(index, container, stream, key) if start else demux(container, stream)
        if packets is None:
            container, stream = open_video(index.path)
            stack.enter_context(container)
            packets = islice(demux(container, stream), key, None)
        frames = _decoded(index, codec, packets, start, unwanted)
        if start:
            # An open GOP starts with frames that are shown before its key frame, and cannot be decoded from here.
            first = next((frame for frame in frames if frame.pts == key), None)
            if first is None or not first.key_frame or first.pict_type not in (PictureType.I, PictureType.NONE):
                raise Astray
            frames = chain([first], frames)
        waiting = []
        for frame in frames:
            if frame.is_corrupt:
                raise av.InvalidDataError(0, "a frame was patched up")
            waiting.append(frame)
            # A B-frame comes out before the frame that it is predicted from, which may yet prove to be damaged.
            if codec.name != "h264" or frame.pict_type != PictureType.B or len(waiting) > MAX_B_FRAMES:
                yield from waiting
                waiting.clear()
        yield from waiting


@contextmanager
def _decoder(index: Index, seeks: bool) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Opening a long video costs as much as decoding many frames, so one that `seeks` is kept for the next clip."""
    if not (seeks and (opened := index.idle.pop(os.getpid(), None))):
        container, stream = opened = open_video(index.path)
        codec = stream.codec_context
        # Threads would report damage after its frame was handed on.
        codec.thread_count = 1
        # H.264's decoder marks the frames that it patches up, and would "explode" at harmless metadata too.
        checks = "crccheck" if codec.name == "h264" else "crccheck+explode"
        codec.options = {"err_detect": checks, "max_pixels": str(MAX_PIXELS)}
        if seeks:
            # The first packet may hold what the others do not repeat, such as a palette or the encoder's version.
            with suppress(av.FFmpegError):
                codec.decode(next(demux(container, stream), None))
    if seeks:
        opened[1].codec_context.flush_buffers()
    kept = False
    try:
        yield opened
    except GeneratorExit:  # the caller has all the frames that it needs, and nothing has gone wrong
        kept = seeks and index.idle.setdefault(os.getpid(), opened) is opened
        raise
    finally:
        if not kept:
            opened[0].close()


def _decoded(
    index: Index, codec: av.VideoCodecContext, packets: Iterator[av.Packet], start: int, unwanted: set[int]
) -> Iterator[av.VideoFrame]:
    """Feed the packets, whose first is that of the frame `start`. Raises `EOFError` where the file breaks off."""
    key = index.order[start] if start else 0
    leading = {ordinal for ordinal in index.order[max(0, start - MAX_B_FRAMES) : start] if ordinal > key}
    for ordinal, packet in enumerate(packets, key):
        if ordinal == index.broken:
            break
        if start and (ordinal >= len(index.entries) or packet.size != index.entries[ordinal].size):
            raise Astray
        if index.checksummed and not has_checksum(packet):
            raise av.InvalidDataError(0, "a checksum is wrong")
        if codec.name == "h264":  # In HEVC, a frame that is marked as no reference may still be one for a higher layer.
            codec.skip_frame = "NONREF" if ordinal in unwanted else "DEFAULT"
        packet.pts = ordinal
        try:
            yield from codec.decode(packet)
        except av.FFmpegError:
            if ordinal not in leading and not _precedes_first_key(index, ordinal):
                raise
    if index.broken is not None or (index.promised and codec.has_b_frames):
        raise EOFError  # The frames that the decoder still holds may come after some that are lost.
    yield from codec.decode(None)
    if index.promised:
        raise EOFError


def _precedes_first_key(index: Index, ordinal: int) -> bool:
    """A recording may start in the middle of a GOP, with packets that give no frames."""
    first = index.keys[0] if index.keys else 0
    if not first <= ordinal <= first + MAX_B_FRAMES:
        return ordinal < first
    time, start = index.entries[ordinal].pts, index.entries[first].pts
    return time is not None and start is not None and time < start
