"""The published apex methods against their definitions. `motion` is in test_motion.py."""

import numpy as np
import pytest

from mer_cache._shared.errors import InputError
from mer_prep.apex import spot_apex
from mer_prep.apex.dc_rois import divide_and_conquer
from mer_prep.apex.fft3d import high_frequencies
from mer_prep.apex.lbp import lbp_codes
from mer_prep.apex.registry import METHODS
from mer_prep.datasets.synthetic.portraits import subject_face

FACE, LANDMARKS = subject_face(1, seed=4)


def test_strcn_counts_from_the_clips_start_and_looks_only_in_its_window():
    frames = np.full((40, 80, 64, 3), 100, np.uint8)
    frames[[2, 17, 35], :20] += np.array([90, 30, 90], np.uint8)[:, None, None, None]
    frames[12] += 60  # an even change of light has no spread
    assert spot_apex("strcn", frames, LANDMARKS) == 17


def test_divide_and_conquer_prefers_many_peaks_to_one_spike():
    assert divide_and_conquer(np.array([0, 9, 0, 0, 0, 0, 0, 0, 0, 4, 3, 6, 3, 2, 1, 0.0])) == 11


def test_dc_rois_finds_the_frame_whose_mouth_changes_most():
    frames = np.repeat(FACE[None], 9, axis=0)
    for position, rows in enumerate([0, 5, 10, 15, 20, 25, 50, 20, 5]):
        frames[position, 215 : 215 + rows] = 90
    assert spot_apex("dc-rois", frames, LANDMARKS) == 6


def test_lbp_has_a_bit_for_each_neighbour():
    image = np.array([[9, 1, 1], [9, 5, 5], [1, 1, 1]], np.uint8)
    assert lbp_codes(np.dstack([image] * 3))[1, 1] == 0b10010001


def test_fft3d_equals_a_direct_transform_of_each_window():
    frames = np.random.default_rng(0).integers(0, 256, (4, 252, 252, 3), np.uint8)
    codes = np.pad([lbp_codes(frame) for frame in frames], [(30, 30), (0, 0), (0, 0)], mode="edge")
    t, y, x = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in (61, 42, 42)), indexing="ij")
    blocks = codes[2:63].reshape(61, 6, 42, 6, 42).transpose(1, 3, 0, 2, 4)
    expected = np.abs(np.fft.fftn(blocks, axes=(2, 3, 4)))[:, :, t**2 + y**2 + x**2 >= 31**2].sum()
    assert high_frequencies(frames, 30)[2] == pytest.approx(expected, rel=1e-4)
    with pytest.raises(InputError, match="frame rate"):
        spot_apex("fft3d", frames, LANDMARKS)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [2, 5])
def test_a_short_still_clip_gets_an_apex_after_its_onset(method, count):
    assert 0 < spot_apex(method, np.repeat(FACE[None], count, axis=0), LANDMARKS, fps=30) < count
