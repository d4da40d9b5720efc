"""Decode a clip that is a list of image files.

OpenCV prints warnings and conceals the damage in a JPEG, so it gets only files that are known to be intact.
"""

import io
import struct
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.video import jpeg
from mer_prep.video.limits import check_side
from mer_prep.video.orientation import exif_turn

BIT_DEPTHS = (8, 10, 12, 14, 16)
HOT_PIXELS = 0.001  # the fraction of a frame that may be above its white level
# Pillow's formats, by a file's first bytes.
FORMATS = {b"\x89PNG": "Png", b"BM": "Bmp", b"II": "Tiff", b"MM": "Tiff", b"RIFF": "WebP", b"P": "Ppm", b"\xff": "Jpeg"}


class Images:
    """Reads (frame number, file) pairs by their position."""

    fps = None

    def __init__(self, files: list[tuple[int, str]]) -> None:
        self.numbers = [number for number, _ in files]
        self._files = [file for _, file in files]
        self._white: int | None = None

    def read(self, position: int) -> np.ndarray:
        """RGB uint8 H×W×3."""
        image = read_image(self._files[position])
        if image.dtype == np.uint8:
            return image
        if self._white is None:
            # One level serves the whole clip, or its brightness would jump. It is that of the first 16-bit frame.
            earlier = (other for other in map(read_image, self._files[:position]) if other.dtype == np.uint16)
            self._white = _white_level(next(earlier, image))
        return cv2.convertScaleAbs(image, alpha=255 / self._white)


def _white_level(image: np.ndarray) -> int:
    """Cameras put 10 or 12 bits into a 16-bit file, whose top byte alone would be nearly black."""
    allowed = max(3, HOT_PIXELS * image.size)
    return next(2**bits - 1 for bits in BIT_DEPTHS if np.count_nonzero(image > 2**bits - 1) <= allowed)


def read_image(file: str) -> np.ndarray:
    """An upright RGB H×W×3 image, in uint8 or uint16."""
    try:
        data = Path(file).read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"{file} is missing. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}).") from error
    try:
        return _jpeg(file, data) if data.startswith(jpeg.START) else _by_pillow(file, data)
    except InputError:
        raise
    except (ValueError, OSError, SyntaxError, EOFError, struct.error) as error:
        raise InputError(f"{file} is cut off or damaged ({error}). Copy it again.") from error


def _jpeg(file: str, data: bytes) -> np.ndarray:
    header = jpeg.read_header(data)
    check_side(file, header.side)
    try:
        return exif_turn(header.exif).apply(jpeg.decode(data, header))
    except ValueError as error:
        if "subsampling" not in str(error):
            raise
    return _by_pillow(file, data)  # simplejpeg knows only the usual ways to subsample colour.


def _by_pillow(file: str, data: bytes) -> np.ndarray:
    image = _open(file, data)
    check_side(file, max(image.size))
    if image.format == "PNG":
        _open(file, data).verify()  # Loading alone reads no checksums.
    if size := _uncompressed_size(image, data):
        # Only their length can be wrong. OpenCV reads them faster, and does not scale a PPM by its stated maximum.
        if len(data) < image.tile[0].offset + size:
            raise EOFError("image file is truncated")
        return _by_opencv(file, data)
    if image.mode in ("F", "I"):
        raise InputError(f"{file} has float or signed pixels, whose range is unknown. Save it with 8 or 16 bits.")
    deep = any(";16" in str(tile.args) for tile in image.tile)
    image.load()
    if image.mode.startswith("I;16"):
        pixels = cv2.cvtColor(np.asarray(image).astype(np.uint16), cv2.COLOR_GRAY2RGB)
    elif deep:
        return _by_opencv(file, data)  # Pillow found it intact, but keeps only the top byte of 16-bit colour.
    else:
        image.info.pop("transparency", None)
        pixels = np.array(image if image.mode == "RGB" else image.convert("RGB"))
    return exif_turn(image.info.get("exif", b"")).apply(pixels)


def _uncompressed_size(image: Any, data: bytes) -> int | None:
    """The bytes that the pixels of a plain BMP, PGM or PPM take."""
    if image.format == "BMP" and image.tile[0].codec_name == "raw":
        return image.tile[0].args[1] * image.height
    if data.startswith((b"P5", b"P6")):
        depth = 2 if int(data[: image.tile[0].offset].split()[-1]) > 255 else 1
        return image.width * image.height * len(image.getbands()) * depth
    return None


def _open(file: str, data: bytes) -> Any:
    """Pillow's image, with only its header read. `Image.open` would print a warning if it is very large."""
    name = next((name for start, name in FORMATS.items() if data.startswith(start)), None)
    if name is None:
        raise InputError(f"{file} is cut off or is not an image. Copy it again.")
    opener = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    if name == "Tiff":
        opener(_WholeReads(data))
    return opener(io.BytesIO(data))


class _WholeReads(io.BytesIO):
    """Refuses to read past its end. Pillow would print a warning and go on with part of a TIFF's tags."""

    def read(self, size: int | None = -1) -> bytes:
        if len(data := super().read(size)) < (size or 0):
            raise ValueError("image file is truncated")
        return data


def _by_opencv(file: str, data: bytes) -> np.ndarray:
    # Asking for RGB garbles a 16-bit TIFF.
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError(f"{file} is cut off or is not an image. Copy it again.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
