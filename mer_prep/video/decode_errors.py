"""Hear what a decoder says of a damaged file. OpenCV returns the patched-up image and only prints the cause."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mer_cache._shared.errors import InputError

# What libjpeg and FFmpeg print when pixels or frames are lost. Their other remarks come with sound files too.
DAMAGE = re.compile(
    r"premature end|ended prematurely|partial file|bad huffman|bad arithmetic|instead of RST|error while decoding"
    r"|error at MB|damaged|invalid NAL|EBML number|could not find ref|CRC mismatch|error y="
    r"|failed to read (unit|frame)|[0-9]{3} extraneous bytes before marker 0xd9",
    re.IGNORECASE,
)


@contextmanager
def refusing_damage(name: object) -> Iterator[None]:
    """Raise `InputError` if a decoder reports damage meanwhile. It borrows the process's standard error."""
    sys.stderr.flush()
    # A pipe, because a file would stay empty on a full disk. What does not fit into it is dropped.
    reader, writer = os.pipe()
    for end in (reader, writer):
        os.set_blocking(end, False)
    stderr = os.dup(2)
    os.dup2(writer, 2)
    os.close(writer)
    with os.fdopen(reader, "rb", buffering=0) as heard:
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        said = (heard.read() or b"").decode(errors="replace")
    for line in said.splitlines():
        if DAMAGE.search(line):
            raise InputError(f"{name} is cut off or damaged ({line.rpartition('] ')[2]}). Copy it again.")
