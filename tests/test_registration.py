"""LWM against known warps."""

import dataclasses

import numpy as np
import pytest
from helpers import length, sample_at

from benchmarks import chain
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import script
from mer_prep.face.detectors import Found
from mer_prep.face.scheme import BROWS, INNER, region
from mer_prep.face.template import TEMPLATE
from mer_prep.flow import estimate_flow
from mer_prep.geometry.affine import pixel_grid
from mer_prep.geometry.lwm import LocalWeightedMean

POINTS = TEMPLATE * 100 + [128, 70]
GRID = pixel_grid((256, 256))


def quadratic(points):
    x, y = (points[..., 0] - 128) / 100, (points[..., 1] - 128) / 100
    return points + np.stack([3 + 2 * y + 4 * x * y - 3 * x * x, -2 + x + 5 * y * y + 2 * x * x], axis=-1)


@pytest.mark.parametrize("neighbours", [6, 12, 68])
def test_a_quadratic_warp_is_reproduced(neighbours):
    warp = LocalWeightedMean(POINTS, quadratic(POINTS), neighbours)
    assert length(warp.of_pixels((256, 256)) - quadratic(GRID))[region((256, 256), POINTS)].max() < 0.01
    np.testing.assert_allclose(warp(POINTS), quadratic(POINTS), atol=1e-5)


@pytest.mark.parametrize("subject", range(1, 7))
def test_the_map_has_no_hole_seam_or_fold_even_far_from_the_face(subject):
    mapped = LocalWeightedMean(POINTS, subject_face(subject, seed=2)[1], 12)(2 * GRID - 128)
    outside = ~region((256, 256), (POINTS + 128) / 2, -3)
    jacobian = np.stack(np.gradient(mapped, 2, axis=(1, 0)), axis=-1)
    assert np.linalg.det(jacobian)[outside].min() > 0.2
    assert max(np.abs(np.diff(jacobian, axis=axis)).max() for axis in (0, 1)) < 0.5


def registered(peak, per_frame):
    image, landmarks = subject_face(1, seed=2)
    take = dataclasses.replace(script(1, 1, 10, 0)[0], aus=(1, 2), peak=peak, blinks=False)
    film = Film(image, landmarks, take, drift=0, flicker=0, noise=0, degrees=0)
    frames = [film.frame(take.onset), film.frame(take.apex)]
    return film, lwm(frames, landmarks, {"stabilize": False}, per_frame=per_frame)


def lwm(frames, landmarks, crop, **settings):
    return chain.run_stage("lwm", chain.crop(frames, Found(landmarks), **crop), **settings)


def test_a_one_pixel_action_survives_and_the_landmarks_follow_the_image():
    film, record = registered(peak=1, per_frame=False)
    back, brows = LocalWeightedMean(record["landmarks"], film.landmarks, 12), record["landmarks"][BROWS]
    found = back(brows + sample_at(estimate_flow(*record["data"]), brows)) - back(brows)
    true = sample_at(film.field, film.landmarks[BROWS])
    assert length(true).max() > 0.8
    assert length(found - true).mean() < 0.06
    before, after = (
        sample_at(film.frame(film.take.onset), film.landmarks),
        sample_at(record["data"][0], record["landmarks"]),
    )
    assert np.abs(before - after).mean() < 1.5


def test_the_warp_samples_the_frame_where_it_reaches_beyond_the_crop():
    """Each pixel of this frame holds its own place. The face is longer than the template, and the crop is tight."""
    landmarks = TEMPLATE * [50, 65] + [128, 100]
    frame = np.dstack([GRID, np.zeros((256, 256))]).astype(np.uint8)
    record = lwm([frame, frame], landmarks, {"stabilize": False, "eye_distance": 0.55, "eye_height": 0.25})
    rows = record["data"][0, :, 128, 1].astype(int)
    assert rows[0] < 100 - 0.25 * 50 / 0.55 - 4
    assert (rows[8:] > rows[:-8]).all()  # a repeated edge would hold one value


def test_the_warp_follows_the_head():
    image, landmarks = subject_face(2, seed=2)
    take = dataclasses.replace(script(1, 1, 8, 0)[0], peak=0, blinks=False)
    film = Film(image, landmarks, take, degrees=1)
    record = lwm([film.frame(number) for number in take.numbers], landmarks, {})
    flow = chain.flow(record, take.apex - take.onset)["data"]
    assert length(flow)[region(flow.shape, record["landmarks"][INNER])].mean() < 0.06


def test_a_fit_for_each_frame_takes_the_action_away():
    kept, removed = (registered(3, per_frame)[1] for per_frame in (False, True))
    kept, removed = (length(sample_at(estimate_flow(*r["data"]), r["landmarks"][BROWS])) for r in (kept, removed))
    assert removed.mean() < 0.3 * kept.mean()
