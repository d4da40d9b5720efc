import cv2
import numpy as np
import pytest
from helpers import write_video

from mer_prep.errors import InputError
from mer_prep.frames import Frames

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
