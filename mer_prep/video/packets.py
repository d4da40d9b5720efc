"""Index a video's packets without decoding them, and read them from any one on.

A packet is known by its ordinal, which is its place in the file. A frame's number is its place in the decoder's
output, as in the ffmpeg program. The two differ where frames are reordered or hidden, or take two packets.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from mer_cache._shared.errors import InputError
from mer_prep.video.damage import Clues, has_checksum
from mer_prep.video.limits import MAX_SIDE, check_side
from mer_prep.video.orientation import Turn, matrix_turn

# Containers that hold their own frames. A playlist would bring in files whose changes nobody would notice.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,asf,flv,ogg,mxf,dv,ivf,nut,gif,yuv4mpegpipe"
# Codecs that make one frame of each packet, apart from the cases that `_foretell` looks for.
ONE_FRAME_A_PACKET = ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp9", "av1", "ffv1")
MAX_REORDERING = 32  # A frame that seems to be further from its packet shows that the clock was reset.
MAX_PLACEHOLDER_BYTES = 19  # An MPEG-4 packet this small may hold no frame.
MAX_PIXELS = (MAX_SIDE + 128) ** 2  # Decoders count their padding.


class Entry(NamedTuple):
    """The values that identify a packet."""

    pts: int | None
    pos: int | None
    size: int


@dataclass
class Index:
    """What is known of a video. `order` holds each frame's ordinal, and grows as frames are decoded until `whole`.

    `keys` are the ordinals at which decoding may start. The packet at `broken` is damaged or missing, and `promised`
    is the number of frames in the header of a file that ends too soon.
    """

    path: Path
    rate: float
    tick: float
    pixel_aspect: float
    turn: Turn
    entries: list[Entry] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    order: list[int] = field(default_factory=list)
    whole: bool = False
    seekable: bool = True
    checksummed: bool = False
    broken: int | None = None
    promised: int | None = None
    # Open for the next clip, by process: a forked one would share its position in the file.
    idle: dict[int, tuple[InputContainer, av.VideoStream]] = field(default_factory=dict)


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
    try:
        # An absolute path is never taken for a URL.
        container = av.open(str(path.absolute()), options=options)
    except av.FFmpegError as error:
        raise InputError(f"{path} is cut off or is not a video. Copy it again.") from error
    for stream in container.streams.video:
        if stream.codec_context is None:
            container.close()
            raise InputError(f"{path} has a codec that FFmpeg cannot decode. Convert it to H.264.")
        if not stream.disposition & Disposition.attached_pic:
            return container, stream
    container.close()
    raise InputError(f"{path} is cut off or is not a video. Copy it again.")


def index_of(path: Path) -> Index:
    """The index is kept for the video's other clips, for as long as the file stays the same."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from error
    return _index(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def for_one_reading(index: Index) -> Index:
    """All that decoding from the first frame on needs. The kept indexes, which grow with a video, are freed."""
    _index.cache_clear()
    needed = sum(index.keys[:1]) + MAX_REORDERING
    return replace(index, entries=index.entries[:needed], keys=index.keys[:1], order=[], whole=False, idle={})


@lru_cache(4)
def _index(path: Path, version: tuple[int, ...]) -> Index:
    container, stream = open_video(path)
    with container:
        codec, kind = stream.codec_context, container.format.name.partition(",")[0]
        check_side(path, max(codec.width, codec.height))
        index = Index(
            path,
            rate=float(stream.guessed_rate or stream.average_rate or 0),
            tick=float(stream.time_base),
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            turn=matrix_turn(codec.coded_side_data.get("display_matrix")),
            seekable=kind != "gif",  # whose key frames may be drawn over earlier ones
        )
        clues, hidden, durations = Clues(kind), set(), set()
        try:
            for packet in container.demux():
                if not packet.size:
                    continue
                clues.note(packet, is_video := packet.stream_index == stream.index)
                if not is_video:
                    continue
                ordinal = len(index.entries)
                index.entries.append(Entry(packet.pts, packet.pos, packet.size))
                durations.add(packet.duration)
                if packet.is_keyframe:
                    index.keys.append(ordinal)
                if packet.is_discard:
                    hidden.add(ordinal)
                if ordinal and (packet.has_sidedata("new_extradata") or packet.has_sidedata("palette")):
                    index.seekable = False  # A decoder that skipped this packet would keep its old settings.
                if ordinal < 2 and codec.name == "ffv1":
                    index.checksummed |= has_checksum(packet)
        except av.FFmpegError:
            clues.failed = True
        index.broken = clues.first_loss(path, container, stream, len(index.keys))
        index.promised = clues.unkept_promise(stream)
        # H.264 may put each field in a packet. Where a transport stream turns to that, the packets' duration halves.
        fields = codec.name == "h264" and (codec.field_order > 1 or (kind == "mpegts" and len(durations) > 1))
        if index.entries and index.broken is None and not (clues.corrupt or fields or index.promised):
            index.order = _foretell(index, codec, hidden)
            index.whole = bool(index.order)
    return index


def _foretell(index: Index, codec: av.VideoCodecContext, hidden: set[int]) -> list[int]:
    """The frames' ordinals if the packets determine them, or else []. An edit list hides the packets `hidden`."""
    ordinals, name = range(len(index.entries)), codec.codec.canonical_name
    if name == "mjpeg" and codec.field_order > 1:
        return []
    if codec.codec.intra_only and len(index.keys) == len(ordinals):
        return [ordinal for ordinal in ordinals if ordinal not in hidden]
    times = [entry.pts for entry in index.entries if entry.pts is not None]
    if name not in ONE_FRAME_A_PACKET or index.keys[:1] != [0] or len(set(times)) < len(ordinals):
        return []
    if name == "mpeg4" and min(entry.size for entry in index.entries) <= MAX_PLACEHOLDER_BYTES:
        return []
    order = sorted(ordinals, key=times.__getitem__)
    if name in ("h264", "hevc") and codec.has_b_frames and order == list(ordinals):
        return []  # The times are those of decoding, as in an AVI.
    if any(abs(number - ordinal) > MAX_REORDERING for number, ordinal in enumerate(order)):
        return []
    if not hidden.issuperset(order[: order.index(0)]):
        return []  # The video was cut at an open GOP, and starts with frames that refer to what is gone.
    return [ordinal for ordinal in order if ordinal not in hidden]


def demux(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets that the index counts. It has noted where an error ends them."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def seek(index: Index, container: InputContainer, stream: av.VideoStream, key: int) -> Iterator[av.Packet] | None:
    """The packets from the ordinal `key` on, or None if the container's seeking does not lead to that very packet."""
    wanted = index.entries[key]
    # Many formats land only near the time that is asked for, so the aim is the key frame before.
    aim = index.entries[index.keys[max(0, bisect_left(index.keys, key) - 1)]].pts
    if aim is None or wanted.pts is None or wanted.pos is None:
        return None
    with suppress(av.FFmpegError):
        container.seek(aim, stream=stream)
        for packet in (packets := demux(container, stream)):
            if (packet.pts, packet.pos, packet.size) == wanted:
                return chain([packet], packets)
            if (packet.pos or 0) > wanted.pos:
                break
    return None
