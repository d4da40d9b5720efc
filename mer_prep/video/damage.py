"""Find the damage to a video that FFmpeg skips, with at most a line in its log."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

MATROSKA_OVERHEAD = 256  # the most bytes between two packets
MATROSKA_CUE = 64  # the most bytes that a key frame takes in the table at the file's end
MATROSKA_SLACK = 0.1  # seconds by which the packets may fall short of the stated duration
LONGEST_DROPOUT = 5  # seconds. A longer jump in a transport stream is the seam between two recordings.
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@dataclass
class Clues:
    """What the packets of a container of this `kind` show. Places are ordinals of the video's packets.

    `gaps` are the packets that follow bytes which the demuxer skipped, and `failed` says that an error stopped it.
    """

    kind: str
    times: list[int] = field(default_factory=list)
    corrupt: list[int] = field(default_factory=list)
    gaps: list[int] = field(default_factory=list)
    failed: bool = False
    last_byte: int = 0
    last_second: float = 0

    def note(self, packet: av.Packet, is_video: bool) -> None:
        """Takes the packets of all streams, in the order of the file."""
        if self.kind == "matroska" and packet.pos is not None:
            if self.times and packet.pos - self.last_byte > MATROSKA_OVERHEAD:
                self.gaps.append(len(self.times))
            # Packets that share a block all have the block's position.
            self.last_byte = max(self.last_byte, packet.pos) + packet.size
            end = (packet.pts or 0) + (packet.duration or 0)
            self.last_second = max(self.last_second, end * float(packet.time_base))
        if is_video:
            if packet.is_corrupt:
                self.corrupt.append(len(self.times))
            # Matroska stores the times at which frames are shown, and the others those at which they are decoded.
            time = packet.pts if self.kind == "matroska" else packet.dts
            self.times.append(time if time is not None else self.times[-1] if self.times else 0)

    def first_loss(self, path: Path, container: InputContainer, stream: av.VideoStream, keys: int) -> int | None:
        """The first packet that is damaged or follows a loss, or the number of packets if the end is lost."""
        count, losses, cut_off = len(self.times), self.corrupt, self.failed
        if self.kind == "mpegts" and losses and count > 1:
            # An intact seam is marked as corrupt too. The mark comes a few packets before the jump.
            steps, longest = np.diff(self.times), LONGEST_DROPOUT / float(stream.time_base)
            jumps = np.flatnonzero((steps > 1.5 * np.median(steps)) & (steps < longest))
            losses = [mark for mark in losses if any(mark - 1 <= jump <= mark + 2 for jump in jumps)]
        elif self.kind == "matroska":
            unread = path.stat().st_size - self.last_byte > MATROSKA_OVERHEAD + MATROSKA_CUE * keys
            short = self.last_second + MATROSKA_SLACK < (container.duration or 0) / av.time_base
            cut_off = cut_off or (unread and short) or _matroska_is_cut_off(path)
            losses = [*losses, *self._holes()]
        elif self.kind == "mov":
            cut_off = cut_off or count < len(stream.index_entries)
        return min(losses, default=count if cut_off else None)

    def _holes(self) -> list[int]:
        """Matroska's demuxer skips what it cannot read, which leaves a gap in both the bytes and the times."""
        if not self.gaps or len(self.times) < 2:
            return []
        times = np.sort(self.times)
        steps = np.diff(times)
        after_jumps = set(times[1:][steps > 1.5 * np.median(steps)].tolist())
        return [gap for gap in self.gaps if gap < len(times) and self.times[gap] in after_jumps]

    def unkept_promise(self, stream: av.VideoStream) -> int | None:
        """The number of frames in the header of an AVI that ends sooner. It counts the slots of dropped frames."""
        if self.kind != "avi" or not (count := len(self.times)):
            return None
        slots = max(count, self.times[-1] * count / max(count - 1, 1) + 0.5)
        return stream.frames if slots < stream.frames else None


def _matroska_is_cut_off(path: Path) -> bool:
    """Whether the file is shorter than its segment says. A live recording leaves that size open, as all ones."""
    with path.open("rb") as file:
        before, segment, rest = file.read(1024).partition(b"\x18\x53\x80\x67")
    if not rest:
        return False
    width = 9 - rest[0].bit_length()
    ones = 2 ** (7 * width) - 1
    size = int.from_bytes(rest[:width]) & ones
    return size != ones and path.stat().st_size < len(before) + len(segment) + width + size


def has_checksum(packet: av.Packet) -> bool:
    """Whether an FFV1 packet's slices end in their right CRCs. FFmpeg fills a wrong one from the frame before.

    The CRC of the whole packet is then zero. It is zlib's, with the bits of each byte reversed and none inverted.
    """
    return zlib.crc32(bytes(packet).translate(REVERSED_BITS), 0xFFFFFFFF) == 0xFFFFFFFF
