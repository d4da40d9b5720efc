"""Turn a picture upright, as a camera's tags ask."""

import struct
from contextlib import suppress
from typing import NamedTuple

import numpy as np


class Turn(NamedTuple):
    """Steps that are taken in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        import cv2  # A video is also indexed for its times, where OpenCV may not be installed.

        image = cv2.transpose(image) if self.transpose else image
        image = cv2.flip(image, 1) if self.flip_x else image
        return cv2.flip(image, 0) if self.flip_y else image


def exif_turn(exif: bytes) -> Turn:
    """The orientation in an image's EXIF block. A block that cannot be read leaves the image as it is."""
    exif = exif.removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    with suppress(struct.error):
        [table] = struct.unpack_from(f"{order}I", exif, 4)
        for entry in range(*struct.unpack_from(f"{order}H", exif, table)):
            tag, value = struct.unpack_from(f"{order}H6xH", exif, table + 2 + 12 * entry)
            if tag == 0x0112:
                return Turn(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))
    return Turn()


def matrix_turn(matrix: bytes | None) -> Turn:
    """The quarter turn nearest to a video's display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    if not matrix:
        return Turn()
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    return Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)
