"""Tracking, cropping and apex spotting against the generator's true motion."""

import dataclasses

import cv2
import numpy as np
import pytest
from helpers import decode, length

from mer_prep.affine import pixel_grid, similarity, transform
from mer_prep.crop import place_crop, resample
from mer_prep.errors import InputError
from mer_prep.spotters import spot_apex
from mer_prep.stabilize import HeadTracker
from mer_prep.synthetic.film import Film
from mer_prep.synthetic.portraits import subject_face
from mer_prep.synthetic.script import script


def filmed(subject, clip=1, frames=16, drift=2.5, **changes):
    take = dataclasses.replace(script(subject, clip, frames, seed=11)[-1], **changes)
    film = Film(*subject_face(subject, seed=11), take, drift=drift)
    return film, [decode(film.encode(number)) for number in take.numbers]


def track(film, frames):
    tracker = HeadTracker(frames[0], film.landmarks)
    return [np.eye(3), *(tracker.track(frame) for frame in frames[1:])]


@pytest.mark.parametrize(("subject", "drift"), [(1, 0), (2, 2.5), (3, 2.5), (4, 20)])
def test_the_head_is_tracked_and_a_strong_expression_is_not(subject, drift):
    film, frames = filmed(subject, drift=drift, peak=3, blinks=True)
    errors = [
        length(transform(found, film.landmarks) - transform(true, film.landmarks)).mean()
        for found, true in zip(track(film, frames), film.head, strict=True)
    ]
    assert np.mean(errors) < 0.05
    assert max(errors) < 0.15


@pytest.mark.parametrize("other", ["blank", "noise"])
def test_a_lost_face_is_an_error(other):
    image, landmarks = subject_face(1, seed=0)
    frame = np.random.default_rng(0).integers(0, 1 if other == "blank" else 256, image.shape, np.uint8)
    with pytest.raises(InputError, match="face is lost"):
        HeadTracker(image, landmarks).track(frame)


def test_a_face_that_slides_out_of_the_frame_is_an_error():
    image, landmarks = subject_face(1, seed=0)
    tracker = HeadTracker(image, landmarks)
    with pytest.raises(InputError, match="face is lost"):
        for shift in range(4, 260, 4):
            tracker.track(np.pad(image, [(0, 0), (shift, 0), (0, 0)])[:, : image.shape[1]])


def test_the_apex_is_found_despite_blinks_drift_and_flicker():
    errors, middle = [], []
    for subject in range(1, 7):
        film, frames = filmed(subject, frames=30, blinks=True)
        to_source = place_crop(film.landmarks, (256, 256), 0.4, 0.28)
        crops = [resample(f, m @ to_source, (256, 256)) for f, m in zip(frames, track(film, frames), strict=True)]
        true = film.take.apex - film.take.onset
        errors.append(abs(spot_apex("motion", crops, transform(np.linalg.inv(to_source), film.landmarks)) - true))
        middle.append(abs(len(frames) // 2 - true))
    assert np.mean(errors) <= min(1, np.mean(middle) / 3)


def test_the_apex_of_a_large_motion_is_found_too():
    film, frames = filmed(2, frames=40, drift=0, peak=14, blinks=False)
    assert abs(spot_apex("motion", frames, film.landmarks) - (film.take.apex - film.take.onset)) <= 1


@pytest.mark.parametrize("scale", [0.7, 1, 3])
def test_a_crop_shows_the_point_that_its_map_names(scale):
    spot = np.array([151.3, 148.6])
    frame = np.exp(-0.5 * (length(pixel_grid((300, 300)) - spot) / 6) ** 2).astype(np.float32)
    to_source = similarity(scale, 0.3, np.array([40, 30]), np.array([150, 150]))
    moments = cv2.moments(resample(frame, to_source, (64, 80)))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(transform(to_source, centre), spot, atol=0.05)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    assert resample(stripes, similarity(3.1, 0, np.zeros(2), np.full(2, 20)), (100, 100)).std() < 3
