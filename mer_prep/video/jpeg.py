"""Decode a JPEG with libjpeg-turbo, and distinguish damage from the harmless quirks that also cause warnings."""

import re
from typing import NamedTuple

import numpy as np
import simplejpeg

MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd9\xff]")  # of a segment, which starts with its length
JFIF, EXIF, SCAN, SEQUENTIAL = 0xE0, 0xE1, 0xDA, (0xC0, 0xC1)
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
START, END = b"\xff\xd8", b"\xff\xd9"
# Webcams leave a few stray bytes after the pixels. More of them mean that the decoder lost its way and ended early.
FEW_STRAY_BYTES = re.compile(r"\b\d\d? extraneous bytes")


class Header(NamedTuple):
    """The segments up to the first scan's pixels, which start at `end`."""

    segments: list[bytes]
    end: int
    side: int
    exif: bytes


def read_header(data: bytes) -> Header:
    """Raises `ValueError` if there is no complete header."""
    segments, end, side, exif = [], len(START), 0, b""
    while marker := MARKER.search(data, end):
        end = marker.end() + max(2, int.from_bytes(data[marker.end() : marker.end() + 2]))
        segments.append(segment := data[marker.start() : end])
        if segment[1] in FRAMES:
            side = max(side, int.from_bytes(segment[5:7]), int.from_bytes(segment[7:9]))
        elif segment[1] == EXIF and segment.startswith(b"Exif", 4):
            exif = exif or segment[4:]
        elif segment[1] == SCAN and end < len(data):
            return Header(segments, end, side, exif)
    raise ValueError("Premature end of JPEG file")


def decode(data: bytes, header: Header) -> np.ndarray:
    """RGB uint8 H×W×3. Raises `ValueError` with libjpeg's warning if pixels are lost."""
    try:
        return simplejpeg.decode_jpeg(data, strict=True)
    except ValueError:
        if (end := data.find(END, header.end)) < 0:
            raise
    # libjpeg stops at its first warning, so the harmless causes are removed to see whether there is another.
    data = START + _tidy(header.segments) + _unpadded(data[header.end : end]) + END
    try:
        return simplejpeg.decode_jpeg(data, strict=True)
    except ValueError as error:
        if not FEW_STRAY_BYTES.search(str(error)):
            raise
    return simplejpeg.decode_jpeg(data, strict=False)


def _tidy(segments: list[bytes]) -> bytes:
    """The header with nothing between its segments, and with the usual values in fields that decoders ignore."""
    header = b"".join(
        segment[:9] + b"\x01" + segment[10:] if segment[1] == JFIF and segment.startswith(b"JFIF", 4) else segment
        for segment in segments
    )
    return header[:-3] + b"\x00\x3f\x00" if any(segment[1] in SEQUENTIAL for segment in segments) else header


def _unpadded(scans: bytes) -> bytes:
    """A last run of one byte is cut short. Its start stays, because the pixels may end in that byte too."""
    scans = scans.rstrip(b"\xff")
    return scans[: len(scans.rstrip(scans[-1:])) + 8]
