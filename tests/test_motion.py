"""Tracking, cropping and apex estimation against the true motion of flat pictures and of solid heads."""

import dataclasses
from functools import lru_cache

import cv2
import numpy as np
import pytest
from helpers import decode, length
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import chain
from benchmarks.scanned import ScannedFilm, error, load_head
from mer_cache._shared.errors import InputError
from mer_prep.apex import spot_apex
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import script
from mer_prep.face import scheme
from mer_prep.face.detectors import Found
from mer_prep.geometry.affine import pixel_grid, similarity, transform
from mer_prep.geometry.resample import resample
from mer_prep.video.frames import Frames


@lru_cache(1)
def filmed(subject, clip=1, frames=16, drift=2.5, degrees=0.4, **changes):
    take = dataclasses.replace(script(subject, clip, frames, seed=11)[-1], **changes)
    film = Film(*subject_face(subject, seed=11), take, drift=drift, degrees=degrees)
    return film, [decode(film.encode(number)) for number in take.numbers]


def apex_of(film):
    return film.take.apex - film.take.onset


def flow_error(film, frames, **crop):
    faces = chain.crop(frames, Found(film.landmarks), **crop)
    return error(film, chain.flow(faces, apex_of(film))["data"], faces["to_source"])


@pytest.mark.parametrize("head", ["solid", "flat"])
@pytest.mark.parametrize(("subject", "drift"), [(1, 0), (2, 2.5), (3, 2.5), (4, 20)])
def test_a_flat_picture_is_tracked_and_a_strong_expression_is_not(subject, drift, head):
    film, frames = filmed(subject, drift=drift, degrees=0, peak=3, blinks=True)
    motions = chain.crop(frames, Found(film.landmarks), head=head)["head_motion"]
    errors = [length(transform(gap, film.landmarks)).mean() for gap in motions - film.head[:, :2]]
    assert np.mean(errors) < 0.05
    assert max(errors) < 0.15


@pytest.mark.parametrize(("degrees", "limit"), [(0.4, 0.1), (1, 0.12)])
def test_a_nod_or_a_turn_is_taken_out_of_the_flow(degrees, limit):
    clips = [filmed(subject, frames=12, degrees=degrees, blinks=False) for subject in range(1, 5)]
    solid, flat = (np.mean([flow_error(*clip, head=head) for clip in clips]) for head in ("solid", "flat"))
    assert solid < min(limit, 0.6 * flat)


@pytest.mark.parametrize("subject", [1, 2, 3])
def test_the_pose_has_the_documented_axes_and_units(subject):
    film, frames = filmed(subject, frames=10, drift=0, degrees=1, blinks=False)
    poses = chain.crop(frames, Found(film.landmarks))["head_pose"]
    right, down = np.degrees(film.turn[apex_of(film)])
    assert not poses[0].any()
    # A flatter face that turns further looks much the same, so the angle is less sure than its axis.
    turn = poses[apex_of(film), :3]
    assert 0.5 < length(turn) < 1.4
    np.testing.assert_allclose(turn / length(turn), [down, -right, 0], atol=0.15)


def test_the_pose_of_a_roll_and_a_shift():
    image, landmarks = subject_face(1, seed=0)
    centre, unit = np.mean(scheme.eye_centres(landmarks), axis=0), scheme.eye_distance(landmarks)
    moved = resample(
        image, np.linalg.inv(similarity(1, np.radians(1), centre, centre + np.array([2, -1]))), image.shape[:2]
    )
    pose = chain.crop([image, moved], Found(landmarks))["head_pose"][1]
    np.testing.assert_allclose(pose[:3], [0, 0, 1], atol=0.1)
    np.testing.assert_allclose(pose[3:5] * unit, [2, -1], atol=0.15)


@pytest.mark.parametrize(("degrees", "limit"), [(0, 0.1), (0.4, 0.14), (1, 0.22)])
def test_real_faces_on_a_scanned_head_with_broad_actions(shared, by_mesh, degrees, limit):
    head, errors, misses = load_head(shared / "head/ict_head.npz"), [], []
    for seed, video in enumerate(sorted((shared / "faces").iterdir())[5:]):
        [photograph] = Frames(str(video), 4, 4)
        film = ScannedFilm(head, (photograph, by_mesh(photograph).points), 200 + 5 * seed, degrees)
        frames = [film.frame(t) for t in range(12)]
        faces = chain.crop(frames, by_mesh(frames[0]))
        errors.append(error(film, chain.flow(faces, film.apex)["data"], faces["to_source"]))
        misses.append(abs(chain.spotted(faces) - film.apex))
    assert np.mean(errors) < limit
    assert np.mean(misses) < 0.7


def test_the_default_crop_holds_the_whole_face_of_real_people(shared, by_mesh):
    for video in [*(shared / "faces").iterdir(), *(shared / "long").glob("*.mp4")]:
        frames = list(Frames(str(video), 0, 1))
        landmarks = chain.crop(frames, by_mesh(frames[0]))["landmarks"]
        assert 8 < landmarks.min() < landmarks.max() < 247, video


@settings(max_examples=15)
@given(
    count=st.integers(2, 6), levels=st.sampled_from([1, 2, 3]), size=st.sampled_from([32, 100]), seed=st.integers(0, 9)
)
def test_short_clips_that_hardly_change_have_no_motion(count, levels, size, seed):
    image, landmarks = subject_face(1, seed=0)
    noises = np.random.default_rng(seed).integers(0, levels, (count, *image.shape), np.uint8)
    faces = chain.crop([cv2.add(image, noise) for noise in noises], Found(landmarks), size=size)
    assert length(transform(faces["head_motion"][-1], landmarks) - landmarks).max() < 0.05
    assert length(chain.flow(faces, count - 1)["data"]).max() < 0.1


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(
    size=st.tuples(*[st.sampled_from([32, 57, 300])] * 2),
    eye_distance=st.floats(0.1, 0.8),
    eye_height=st.floats(0.01, 0.99),
    stabilize=st.booleans(),
)
def test_any_framing_gives_a_flow_and_its_mask(size, eye_distance, eye_height, stabilize):
    framing = {"size": size, "eye_distance": eye_distance, "eye_height": eye_height}
    film, frames = filmed(1, frames=5, blinks=True)
    record = chain.flow(chain.crop(frames, Found(film.landmarks), stabilize=stabilize, **framing), apex_of(film))
    assert record["mask"].shape == record["data"].shape[:2] == framing["size"]
    assert not record["data"][~record["mask"]].any()


@pytest.mark.parametrize("other", ["blank", "noise"])
def test_a_lost_face_is_an_error(other):
    image, landmarks = subject_face(1, seed=0)
    frame = np.random.default_rng(0).integers(0, 1 if other == "blank" else 256, image.shape, np.uint8)
    with pytest.raises(InputError, match="frame 1, the face is lost"):
        chain.crop([image, frame], Found(landmarks))


def test_a_face_that_slides_out_of_the_frame_is_an_error():
    image, landmarks = subject_face(1, seed=0)
    frames = [np.pad(image, [(0, 0), (shift, 0), (0, 0)])[:, : image.shape[1]] for shift in range(0, 260, 4)]
    with pytest.raises(InputError, match="face is lost"):
        chain.crop(frames, Found(landmarks))


@pytest.mark.parametrize("degrees", [0, 1])
def test_the_apex_is_found_despite_blinks_drift_flicker_and_nods(degrees):
    errors, middle = [], []
    for subject in range(1, 7):
        film, frames = filmed(subject, frames=30, degrees=degrees, blinks=True)
        errors.append(abs(chain.spotted(chain.crop(frames, Found(film.landmarks))) - apex_of(film)))
        middle.append(abs(len(frames) // 2 - apex_of(film)))
    assert np.mean(errors) <= min(1, np.mean(middle) / 3)


@pytest.mark.parametrize("subject", [1, 2])
def test_a_clip_that_ends_at_its_apex_has_it_last(subject):
    film, frames = filmed(subject, peak=2, blinks=False)
    assert chain.spotted(chain.crop(frames[: apex_of(film) + 1], Found(film.landmarks))) >= apex_of(film) - 1


def test_the_apex_of_a_large_motion_is_found_too():
    film, frames = filmed(2, frames=40, drift=0, degrees=0, peak=14, blinks=False)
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
