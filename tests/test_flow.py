import dataclasses
from importlib import import_module
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from helpers import REPO, decode, length
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mer_cache._shared.errors import InputError
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import script
from mer_prep.flow import estimate_flow
from mer_prep.flow.estimator import Pair
from mer_prep.flow.registry import METHODS

FACE, LANDMARKS = subject_face(1, seed=3)


def shifted(dx, dy):
    return np.rint(ndimage.shift(FACE.astype(float), (dy, dx, 0), mode="nearest")).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("method", METHODS)
def test_a_subpixel_shift_has_the_right_sign_and_size(method):
    flow = estimate_flow(FACE, shifted(0.6, -0.3), method=method)
    assert (flow.shape, flow.dtype) == ((*FACE.shape[:2], 2), np.float32)
    np.testing.assert_allclose(np.median(flow, axis=(0, 1)), [0.6, -0.3], atol=0.1)


@pytest.mark.parametrize("shift", [0.1, 0.5, 2.3, 10])
def test_subpixel_is_exact_from_a_tenth_of_a_pixel_to_ten(shift):
    assert length(estimate_flow(FACE, shifted(shift, -shift / 2)) - [shift, -shift / 2]).mean() < 0.04


def test_subpixel_follows_an_expression_and_not_the_light():
    take = dataclasses.replace(script(1, 1, 10, 0)[0], peak=1.5, blinks=False)
    film = Film(FACE, LANDMARKS, take, drift=0, flicker=0, degrees=0)
    moving, errors = length(film.field) > 0.5, []
    for gain in (1, 1.03):
        film.gain[1:] = gain
        flow = estimate_flow(decode(film.encode(take.onset)), decode(film.encode(take.apex)))
        errors.append(length(flow - film.field)[moving].mean())
    assert errors[0] < 0.08
    assert errors[1] < 1.25 * errors[0]


@pytest.mark.parametrize("mean", [31, 16])
def test_subpixel_keeps_a_small_motion_in_dim_light(mean):
    smooth = cv2.GaussianBlur(FACE.astype(np.float32), (0, 0), 1.5)
    y, x = np.indices(FACE.shape[:2])
    down = 1.5 * np.exp(-((x - LANDMARKS[48, 0]) ** 2 + (y - LANDMARKS[48, 1]) ** 2) / (2 * 14**2))
    moved = np.dstack([ndimage.map_coordinates(plane, [y - down, x]) for plane in cv2.split(smooth)])
    flow = estimate_flow(*(np.rint(image * mean / smooth.mean()).astype(np.uint8) for image in (smooth, moved)))
    assert flow[down > 0.75, 1].mean() > 0.9 * down[down > 0.75].mean()


def test_tvl1_is_opencvs():
    """The file has a synthetic pair, and what `cv2.optflow.DualTVL1OpticalFlow_create()` of OpenCV 4.13 makes of it."""
    reference = np.load(REPO / "tests/data/opencv-tvl1.npz")
    flow = estimate_flow(*(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) for grey in reference["pair"]), method="tvl1")
    assert length(reference["flow"]).max() > 1
    assert length(flow - reference["flow"]).mean() < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_each_method_itself_finds_almost_no_motion_between_identical_frames(method):
    """`estimate_flow` would not run the method. The spline of `subpixel` does not pass exactly through the pixels."""
    [flow] = import_module(METHODS[method]).load(method, None, "cpu")([Pair(FACE, FACE.copy())])
    if method == "farneback":  # OpenCV's result is wrong near the border
        flow = flow[16:-16, 16:-16]
    assert length(flow).max() < {"subpixel": 0.02, "farneback": 0.01}.get(method, 1e-4)


def test_only_identical_frames_get_zeros_without_running_the_method(monkeypatch):
    method = Mock(return_value=np.ones((*FACE.shape[:2], 2), np.float32))
    monkeypatch.setattr("mer_prep.flow.subpixel.subpixel_flow", method)
    other = FACE.copy()
    assert not estimate_flow(FACE, other).any()
    method.assert_not_called()
    other[100, 100, 1] ^= 1
    assert estimate_flow(FACE, other).all()


@pytest.mark.parametrize("method", METHODS)
@given(height=st.integers(1, 200), width=st.integers(1, 200), levels=st.tuples(*[st.sampled_from([1, 2, 256])] * 2))
def test_flow_is_finite_on_blank_and_noisy_images_of_any_size(method, height, width, levels):
    rng = np.random.default_rng(height)
    first, second = (rng.integers(0, n, (height, width, 3), np.uint8) for n in levels)
    flow = estimate_flow(first, second ^ 1, method=method)  # two blank images must differ, or no method runs
    assert flow.shape == (height, width, 2)
    assert length(flow).max() < 1000


@pytest.mark.parametrize(
    ("second", "method", "message"),
    [
        (FACE[1:], "dis", "one size"),
        (FACE / 255, "subpixel", "RGB uint8"),
        (FACE[..., 0], "subpixel", "RGB uint8"),
        (FACE, "subpixl", "Did you mean 'subpixel'"),
    ],
)
def test_bad_arguments(second, method, message):
    with pytest.raises(InputError, match=message):
        estimate_flow(FACE, second, method=method)
