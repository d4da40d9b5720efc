import io
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from mer_cache._shared.errors import InputError
from mer_prep.video.frames import Frames

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
SUFFIXES = [".jpg", ".png", ".bmp", ".tif", ".ppm", ".webp"]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def read(folder, data):
    (folder / "image").write_bytes(data)
    return Frames([(0, str(folder / "image"))], 0, 0)[0]


def encoded(image, kind="JPEG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def saved(folder, *images, suffix=".png"):
    files = [(number, str(folder / f"{number}{suffix}")) for number in range(len(images))]
    for (_, file), image in zip(files, images, strict=True):
        cv2.imwrite(file, image)
    return Frames(files, 0, len(images) - 1)


def test_colour_alpha_16_bit_and_grey_all_become_rgb(tmp_path):
    bgr = IMAGE[..., ::-1]
    alpha, deep = np.dstack([bgr, np.full((48, 64), 255, np.uint8)]), bgr.astype(np.uint16) * 257
    *colour, grey = saved(tmp_path, bgr, alpha, deep, IMAGE[..., 0])
    np.testing.assert_array_equal(colour, [IMAGE] * 3)
    np.testing.assert_array_equal(grey, IMAGE[..., [0, 0, 0]])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_cut_off_image_is_an_error(tmp_path, suffix, kept):
    frames, file = saved(tmp_path, IMAGE, suffix=suffix), tmp_path / f"0{suffix}"
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(InputError, match="cut off"):
        list(frames)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_cameras_bits_fill_the_range(tmp_path, suffix, bits):
    bright, dark = (np.round(image[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16) for image in (IMAGE, IMAGE // 8))
    np.testing.assert_array_equal(list(saved(tmp_path, bright, dark, suffix=suffix)), [IMAGE, IMAGE // 8])
    np.testing.assert_array_equal(saved(tmp_path, bright, dark, suffix=suffix)[1], IMAGE // 8)


@pytest.mark.parametrize("middle", [b"\xff\xd9", b"", bytes(1000)], ids=["closed", "piece lost", "piece zeroed"])
def test_a_jpeg_that_would_come_out_half_grey_is_an_error(tmp_path, middle):
    frames, file = saved(tmp_path, IMAGE, suffix=".jpg"), tmp_path / "0.jpg"
    data = file.read_bytes()
    file.write_bytes(data[:1500] + middle + data[-500:])
    with pytest.raises(InputError, match=r"0\.jpg is cut off or damaged"):
        list(frames)


QUIRKS = {
    "a few zeros": lambda data: data[:-2] + bytes(30) + data[-2:] + bytes(30),
    "a block of zeros": lambda data: data[:-2] + bytes(4000) + data[-2:],
    "stray bytes": lambda data: data[:-2] + bytes(range(20)) + data[-2:],
    "a gap in the header": lambda data: data.replace(b"\xff\xdb", bytes(3) + b"\xff\xdb", 1),
    "an unknown version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "a phone's scan header": lambda data: data.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\0\0\0", 1),
}


@pytest.mark.parametrize("quirk", QUIRKS.values(), ids=QUIRKS)
def test_a_jpegs_quirk_is_harmless_and_hides_no_damage(tmp_path, quirk):
    data = encoded(Image.fromarray(IMAGE), quality=95)
    assert quirk(data) != data
    np.testing.assert_array_equal(read(tmp_path, quirk(data)), read(tmp_path, data))
    with pytest.raises(InputError, match="cut off or damaged"):
        read(tmp_path, quirk(data[:1500] + data[-500:]))


def test_zeros_in_place_of_a_jpegs_last_rows_are_no_padding(tmp_path):
    data = encoded(Image.fromarray(IMAGE), quality=95)
    with pytest.raises(InputError, match="cut off or damaged"):
        read(tmp_path, data[:1500] + bytes(len(data)) + data[-2:])


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)])
def test_each_kind_of_jpeg_has_opencvs_pixels(tmp_path, mode, progressive):
    data = encoded(Image.fromarray(IMAGE).convert(mode), progressive=progressive)
    expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_allclose(read(tmp_path, data), expected, atol=2 if mode == "CMYK" else 0)


def test_a_jpeg_with_unusual_subsampling(tmp_path):
    data = encoded(Image.new("RGB", (64, 16), "grey"))
    assert read(tmp_path, data.replace(b"\x01\x22\x00\x02\x11", b"\x01\x22\x00\x02\x21", 1)).shape == (16, 64, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_images_orientation_is_applied(tmp_path, kind, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    data = encoded(Image.fromarray(IMAGE), kind, exif=exif)
    frame = read(tmp_path, data)
    np.testing.assert_array_equal(frame, ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert frame.flags.c_contiguous


@pytest.mark.parametrize("at", [5000, -13], ids=["pixels", "their CRC, which decoding alone does not read"])
def test_a_changed_byte_in_a_png_is_an_error(tmp_path, at):
    data = encoded(Image.fromarray(IMAGE), "PNG")
    with pytest.raises(InputError, match="cut off or damaged"):
        read(tmp_path, data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_a_hot_pixel_does_not_darken_a_clip(tmp_path, suffix):
    deep = np.round(IMAGE[..., 0] / 255 * 1023).astype(np.uint16)
    deep[0, 0] = 65535
    [frame] = saved(tmp_path, deep, suffix=suffix)
    np.testing.assert_array_equal(frame[1:, :, 1], IMAGE[1:, :, 0])
    assert frame[0, 0, 0] == 255


def test_float_pixels_are_an_error(tmp_path):
    with pytest.raises(InputError, match="8 or 16 bits"):
        list(saved(tmp_path, IMAGE[..., 0].astype(np.float32), suffix=".tif"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_frame_past_the_limit(tmp_path, suffix):
    with pytest.raises(InputError, match="limit of 8192"):
        list(saved(tmp_path, np.zeros((2, 8193, 3), np.uint8), suffix=suffix))


def test_a_huge_image_is_refused_by_its_header_alone(tmp_path):
    small = Image.fromarray(IMAGE)
    jpeg = encoded(small).replace(struct.pack(">2H", 48, 64), struct.pack(">2H", 60000, 60000), 1)
    bmp = encoded(small, "BMP").replace(struct.pack("<2i", 64, 48), struct.pack("<2i", 60000, 60000), 1)
    for data in (jpeg, bmp, b"P5 60000 60000 255 "):
        with pytest.raises(InputError, match="limit of 8192"):
            read(tmp_path, data)


def test_a_change_of_size_is_an_error_whatever_is_read_first(tmp_path):
    with pytest.raises(InputError, match=r"1\.png is 64x40, but .* 64x48"):
        saved(tmp_path, IMAGE, IMAGE[:40])[1]


def test_frames_are_a_sequence_and_only_those_asked_for_are_read(tmp_path):
    frames = saved(tmp_path, *(np.full((4, 4), shade, np.uint8) for shade in range(4)))
    (tmp_path / "1.png").unlink()
    assert (len(frames), frames.numbers, frames.fps, frames.path) == (4, [0, 1, 2, 3], None, tmp_path)
    assert [frame.max() for frame in (frames[-1], frames[0], *frames[2:])] == [3, 0, 2, 3]
    with pytest.raises(IndexError):
        frames[4]
    with pytest.raises(InputError, match=r"1\.png is missing"):
        frames[1]


def test_jpegs_need_neither_pyav_nor_pillow(tmp_path):
    frames = saved(tmp_path, IMAGE, suffix=".jpg")
    script = f"import sys, mer_prep.video.frames as f; f.Frames({frames.source}, 0, 0)[0]; print(*sys.modules)"
    assert not {"av", "PIL"} & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
