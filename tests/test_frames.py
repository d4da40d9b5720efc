import struct

import cv2
import numpy as np
import pytest
from helpers import write_video

from mer_cache._shared.errors import InputError
from mer_prep.video.frames import Frames

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def saved(folder, *images, suffix=".png"):
    files = [(number, str(folder / f"{number}{suffix}")) for number in range(len(images))]
    for (_, file), image in zip(files, images, strict=True):
        cv2.imwrite(file, image)
    return Frames(files, 0, len(images) - 1)


def test_colour_alpha_16_bit_and_grey_all_become_rgb(tmp_path):
    bgr = IMAGE[..., ::-1]
    alpha, deep = np.dstack([bgr, np.full((48, 64), 255, np.uint8)]), bgr.astype(np.uint16) * 257
    *colour, grey = (frame for _, frame in saved(tmp_path, bgr, alpha, deep, IMAGE[..., 0]))
    np.testing.assert_array_equal(colour, [IMAGE] * 3)
    np.testing.assert_array_equal(grey, IMAGE[..., [0, 0, 0]])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_cut_off_image_is_an_error(tmp_path, suffix, kept):
    frames, file = saved(tmp_path, IMAGE, suffix=suffix), tmp_path / f"0{suffix}"
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(InputError, match="cut off"):
        list(frames)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_cameras_bits_fill_the_range(tmp_path, suffix, bits):
    bright, dark = (np.round(image[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16) for image in (IMAGE, IMAGE // 8))
    np.testing.assert_array_equal(
        [frame for _, frame in saved(tmp_path, bright, dark, suffix=suffix)], [IMAGE, IMAGE // 8]
    )


@pytest.mark.parametrize("middle", [b"\xff\xd9", b"", bytes(1000)], ids=["closed", "piece lost", "piece zeroed"])
def test_a_jpeg_that_would_come_out_half_grey_is_an_error(tmp_path, middle):
    frames, file = saved(tmp_path, IMAGE, suffix=".jpg"), tmp_path / "0.jpg"
    data = file.read_bytes()
    file.write_bytes(data[:1500] + middle + data[-500:])
    with pytest.raises(InputError, match=r"0\.jpg is cut off or damaged"):
        list(frames)


def test_a_jpeg_with_padding_is_sound(tmp_path):
    frames, file = saved(tmp_path, IMAGE, IMAGE, suffix=".jpg"), tmp_path / "0.jpg"
    file.write_bytes(file.read_bytes()[:-2] + bytes(30) + b"\xff\xd9" + bytes(30))
    np.testing.assert_array_equal(*dict(frames).values())


def test_a_frame_past_the_limit(tmp_path):
    with pytest.raises(InputError, match="limit of 8192"):
        list(saved(tmp_path, np.zeros((2, 8193), np.uint8)))


def test_a_change_of_size_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"is 64x40, but .* 64x48"):
        list(saved(tmp_path, IMAGE, IMAGE[:40]))


def test_a_video_counts_from_zero_and_must_be_whole(tmp_path):
    path = tmp_path / "clip.avi"
    write_video(path, [np.roll(IMAGE, shift, axis=0) for shift in range(20)])
    frames = dict(Frames(str(path), 3, 5))
    assert list(frames) == [3, 4, 5]
    np.testing.assert_array_equal(frames[4], np.roll(IMAGE, 4, axis=0))
    with pytest.raises(InputError, match="has 20 frames"):
        list(Frames(str(path), 3, 20))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="of its 20 frames"):
        list(Frames(str(path), 0, None))


def film(path):
    """20 frames at 25 fps, each brighter than the last, with a white top left corner."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 25, (64, 48))
    for number in range(20):
        frame = IMAGE // 16 + np.uint8(10 * number)
        frame[:8, :8] = 255
        writer.write(frame)
    writer.release()
    return dict(Frames(str(path), 0, None))


def patch_box(path, name, start, new, old_size=None):
    """Replace bytes of an MP4 box, counted from its type. The index is last in the file, so it may grow."""
    data = bytearray(path.read_bytes())
    at, old_size = data.rindex(name), old_size or len(new)
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", name) if old_size != len(new) else ():
        place = data.rindex(box) - 4
        struct.pack_into(">I", data, place, struct.unpack_from(">I", data, place)[0] + len(new) - old_size)
    data[at + start : at + start + old_size] = new
    path.write_bytes(data)


def test_a_rotation_tag_is_applied(tmp_path):
    plain = film(path := tmp_path / "phone.mp4")
    patch_box(path, b"tkhd", 44, struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0))  # a quarter turn clockwise
    np.testing.assert_array_equal(dict(Frames(str(path), 0, None))[5], np.rot90(plain[5], -1))


def test_a_variable_rate_keeps_every_frame_once_and_gives_the_clips_own_rate(tmp_path):
    plain = film(path := tmp_path / "phone.mp4")
    patch_box(path, b"stts", 8, struct.pack(">5I", 2, 10, 256, 10, 768), old_size=12)  # 12800 ticks a second
    for onset, offset, fps in ((2, 8, 50), (12, 19, 50 / 3)):
        frames = Frames(str(path), onset, offset)
        np.testing.assert_array_equal([frame for _, frame in frames], [plain[n] for n in range(onset, offset + 1)])
        assert frames.fps == pytest.approx(fps)


def test_a_video_that_a_phone_trimmed_starts_where_a_player_starts(tmp_path):
    plain = film(path := tmp_path / "phone.mp4")
    patch_box(path, b"elst", 12, struct.pack(">2I", 400, 10 * 512))
    np.testing.assert_array_equal([frame for _, frame in Frames(str(path), 0, None)], list(plain.values())[10:])


@pytest.mark.parametrize(("name", "hole"), [("a.mkv", False), ("a.mp4", True)])
def test_a_damaged_video_is_an_error(tmp_path, name, hole):
    film(path := tmp_path / name)
    data = path.read_bytes()
    path.write_bytes(data[:200] + bytes(60) + data[260:] if hole else data[: int(0.93 * len(data))])
    with pytest.raises(InputError, match="cut off or damaged"):
        list(Frames(str(path), 0, None))


def test_a_playlist_brings_in_no_other_file(tmp_path):
    film(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a video"):
        list(Frames(str(tmp_path / "list.mp4"), 0, None))
