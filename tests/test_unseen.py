"""No motion is invented where the face cannot be seen, and none is lost where it can."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from helpers import length

from benchmarks import chain
from mer_prep.datasets.synthetic.film import Film, field_on_crop
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import Take
from mer_prep.face import scheme
from mer_prep.face.detectors import Found
from mer_prep.face.findings.wording import worded
from mer_prep.geometry.affine import pixel_grid, transform
from mer_prep.video.frames import Frames

TAKE = Take(1, 1, "happiness", (6, 12), onset=0, apex=4, offset=11, peak=2, blinks=False, seed=3)


@pytest.fixture(params=[1, 2])
def subject(request):
    return request.param


@cache
def filmed(subject, noise=2, **changes):
    film = Film(*subject_face(subject, 5), replace(TAKE, **changes), noise=noise)
    return film, tuple(film.frame(number) for number in TAKE.numbers)


def kinds(record):
    return [worded(finding).kind for finding in record["facts"]["findings"]]


def covered(frame, centre, colour):
    blob = cv2.ellipse(np.zeros(frame.shape[:2], np.uint8), centre.astype(int).tolist(), (85, 55), 0, 0, 360, 1, -1)
    return np.where(blob[..., None], np.uint8(colour), frame), blob


@pytest.mark.parametrize("method", ["subpixel", "dis"])
def test_the_background_has_no_flow_unless_the_mask_is_off(subject, method):
    film, frames = filmed(subject)
    faces = chain.crop(frames, Found(film.landmarks), eye_distance=0.25, eye_height=0.35)
    masked, whole = (chain.flow(faces, TAKE.apex, method=method, mask=mask) for mask in (True, False))
    points, unit = faces["landmarks"], scheme.eye_distance(faces["landmarks"])
    background = ~scheme.region((256, 256), scheme.outline(points, 0.5), 0.1 * unit)
    assert masked["mask"][scheme.region((256, 256), points)].all()
    assert not masked["mask"][background].any()
    assert not masked["data"][~masked["mask"]].any()
    assert length(whole["data"])[background].mean() > 0.1
    np.testing.assert_array_equal(masked["mask"], whole["mask"])


def test_a_tight_crop_has_the_flow_of_the_whole_frame_and_none_beyond_its_edge(subject):
    film, frames = filmed(subject)
    (left, top), (right, bottom) = film.landmarks.min(axis=0).astype(int), film.landmarks.max(axis=0).astype(int)
    whole = chain.flow(chain.crop(frames, Found(film.landmarks)), TAKE.apex)
    faces = chain.crop([frame[top:bottom, left:right] for frame in frames], Found(film.landmarks - [left, top]))
    tight, places = chain.flow(faces, TAKE.apex), transform(faces["to_source"], pixel_grid((256, 256)))
    beyond = ((places < -0.5) | (places > [right - left - 0.5, bottom - top - 0.5])).any(axis=2)
    assert not tight["mask"][beyond].any()
    assert not tight["data"][beyond].any()
    assert tight["mask"][scheme.region((256, 256), faces["landmarks"])].mean() > 0.95
    assert length(tight["data"] - whole["data"])[tight["mask"]].mean() < 0.08
    assert length(tight["data"]).max() < 1.2 * length(whole["data"]).max()
    assert kinds(faces) == []


@pytest.mark.parametrize("position", [0, TAKE.apex])
@pytest.mark.parametrize("tone", [0.5, 1, 1.15])
def test_a_hand_over_the_mouth_is_masked_and_the_brows_keep_their_motion(subject, position, tone):
    film, (*frames,) = filmed(subject, aus=(1, 2))
    skin = np.median(frames[0][scheme.skin_region(frames[0].shape, film.landmarks)], axis=0)
    centre = film.landmarks[scheme.MOUTH].mean(axis=0) + np.array([0, 15])
    frames[position], blob = covered(frames[position], centre, np.minimum(255, tone * skin))
    faces = chain.crop(frames, Found(film.landmarks))
    record = chain.flow(faces, TAKE.apex)
    hidden = cv2.warpAffine(blob, faces["to_source"], (256, 256), flags=cv2.WARP_INVERSE_MAP) > 0
    assert "Covered" in kinds(faces)
    assert record["mask"][hidden & scheme.region((256, 256), faces["landmarks"])].mean() < 0.02
    errors = length(record["data"] - field_on_crop(film.field, faces["to_source"], (256, 256)))
    assert errors[scheme.region((256, 256), faces["landmarks"][scheme.BROWS])].mean() < 0.25
    assert errors[scheme.region((256, 256), faces["landmarks"])].max() < 1


def test_a_hand_that_passes_later_is_not_the_apex(subject):
    film, (*frames,) = filmed(subject, aus=(1, 2))
    for position, lower in ((8, 50), (9, 15), (10, 50)):
        centre = film.landmarks[scheme.MOUTH].mean(axis=0) + np.array([0, lower])
        frames[position] = covered(frames[position], centre, (205, 150, 130))[0]
    assert abs(chain.spotted(chain.crop(frames, Found(film.landmarks))) - TAKE.apex) <= 1


@pytest.mark.parametrize("mean", [31, 16])
def test_a_dim_clip_keeps_its_motion(subject, mean):
    film, frames = filmed(subject)
    dim = [np.rint(frame * (mean / frames[0].mean())).astype(np.uint8) for frame in frames]
    faces = chain.crop(dim, Found(film.landmarks))
    flow, true = chain.flow(faces, TAKE.apex)["data"], field_on_crop(film.field, faces["to_source"], (256, 256))
    moving = length(true) > 0.5 * length(true).max()
    assert np.vdot(flow[moving], true[moving]) / np.vdot(true[moving], true[moving]) == pytest.approx(1, abs=0.1)
    assert abs(chain.spotted(faces) - TAKE.apex) <= 1
    assert kinds(faces) == []


def test_the_noise_of_a_dim_clip_is_no_cover(subject):
    film, frames = filmed(subject, noise=0)
    rng = np.random.default_rng(0)
    dim = [np.rint(f * (16 / frames[0].mean()) + rng.normal(0, 3, f.shape)).clip(0).astype(np.uint8) for f in frames]
    record = chain.flow(faces := chain.crop(dim, Found(film.landmarks)), TAKE.apex)
    assert "Covered" not in kinds(faces)
    assert record["mask"][scheme.region((256, 256), faces["landmarks"])].all()


def test_speech_is_no_cover_and_a_real_hand_is(shared, by_mesh):
    def is_covered(video, onset):
        frames = list(Frames(str(video), onset, onset + 10))
        return "Covered" in kinds(chain.crop(frames, by_mesh(frames[0])))

    posing, *talking = sorted((shared / "faces").iterdir())
    # One man's moustache hides too much as his pursed lips part.
    assert sum(is_covered(video, 27) for video in talking) <= 1
    assert [is_covered(posing, onset) for onset in (10, 55, 95, 300)] == [False, True, True, False]
