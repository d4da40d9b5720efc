"""Faces that are made on demand from a track of the key frames."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cv2
import h5py
import numpy as np
import pytest

from mer_prep.datasets.synthetic.film import Film, field_on_crop
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import Take
from mer_prep.face import scheme
from mer_prep.face.aligned import AlignedFaces, track_face
from mer_prep.face.detectors import Found
from mer_prep.face.findings.motion import drift_findings
from mer_prep.face.head.tracker import FaceLost
from mer_prep.flow.subpixel import grey, subpixel_flow
from mer_prep.geometry.affine import transform
from mer_prep.geometry.resample import mapped_grid

CROP = (256, 256), 0.34, 0.23
APEX, KEY = 34, 31  # of 70 frames
TAKE = Take(1, 1, "happiness", (6, 12), onset=0, apex=APEX, offset=69, peak=3, blinks=False, seed=3)
TIME = np.arange(40)


class Reel(Sequence):
    """Frames that are made on each access, as a video's are."""

    def __init__(self, count, make):
        self.count, self.make, self.read, self.given = count, make, [], []

    def __len__(self):
        return self.count

    def __getitem__(self, position):
        frame = self.make(range(self.count)[position]).copy()
        self.read.append(position)
        self.given.append(weakref.ref(frame))
        return frame


@cache
def filmed(subject, brief=False):
    """A `brief` expression comes and goes between two key frames."""
    film = Film(*subject_face(subject, 5), replace(TAKE, seed=subject))
    if brief:
        film.strength = np.cos(np.clip((np.arange(70) - APEX) / 3, -1, 1) * np.pi / 2) ** 2
    return film, cache(film.frame)


def aligned(frames, landmarks, head="solid"):
    track, findings = track_face(frames, range(100, 100 + len(frames)), Found(landmarks), head)
    return AlignedFaces.cropped(frames, track, *CROP), {finding.check: finding.facts for finding in findings}


def slid(path):
    """A face that moves to the right by these pixels, and its landmarks."""
    image, landmarks = subject_face(1, 0)
    image = cv2.copyMakeBorder(image, 0, 0, 0, 150, cv2.BORDER_REPLICATE)

    def frame(t):
        matrix = np.array([[1.0, 0, path[t]], [0, 1, 0]])
        return cv2.warpAffine(
            image, matrix, image.shape[1::-1], flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE
        )

    return Reel(len(path), frame), landmarks


def everything(faces, position):
    ways = faces.head_pose, faces.__getitem__, faces.visibility, faces.cover, faces.head_motion
    return [way(position) for way in ways]


def jerk():
    """Out and back between two key frames, and too far to be found from either."""
    return np.interp(TIME, [17, 19.5, 22], [0, 50, 0])


@pytest.mark.parametrize("head", ["solid", "flat", None])
@pytest.mark.parametrize("clip", ["expression", "jerk"])
def test_a_face_is_the_same_in_any_order_and_from_a_file(tmp_path, clip, head):
    film, frame = filmed(1, brief=True)
    frames, landmarks = slid(jerk()) if clip == "jerk" else (Reel(70, frame), film.landmarks)
    faces, _ = aligned(frames, landmarks, head)
    in_order = [everything(faces, position) for position in range(len(faces))]
    with h5py.File(tmp_path / "track.h5", "w") as file:
        file.update(faces.track)
        track = {name: file[name][()] for name in file}
    again = AlignedFaces.cropped(frames, track, *CROP)
    for position in (20, APEX, -1, 3, 0, 19, 20):
        for one, other in zip(everything(again, position), in_order[position], strict=True):
            np.testing.assert_array_equal(one, other)
        again[position][:] = again.visibility(position)[:] = 0  # which are the caller's own


def test_a_pair_of_faces_reads_few_frames():
    film, frame = filmed(1)
    faces, findings = aligned(frames := Reel(70, frame), film.landmarks)
    assert frames.read == faces.key_positions
    assert (len(frames.read), frames.read[0], frames.read[-1]) == (12, 0, 69)
    assert KEY in frames.read
    assert not findings
    assert sum(array.nbytes for array in faces.track.values()) < 30_000

    frames.read.clear()
    faces[0], faces[APEX], everything(faces, 0), everything(faces, APEX)
    assert frames.read == [0, APEX]


def test_all_faces_read_each_frame_once_and_keep_few():
    film, frame = filmed(1)
    faces, _ = aligned(frames := Reel(70, frame), film.landmarks)
    frames.read.clear()
    for position in range(len(faces)):
        everything(faces, position)
    assert frames.read == list(range(70))
    assert sum(frame() is not None for frame in frames.given) <= 2
    with pytest.raises(IndexError):
        faces[70]


@pytest.mark.parametrize(("count", "keys"), [(2, 2), (12, 12), (13, 12), (401, 51)])
def test_the_keys_of_a_still_clip(count, keys):
    image, landmarks = subject_face(1, 0)
    faces, _ = aligned([image] * count, landmarks)
    assert (len(faces), len(faces.key_positions)) == (count, keys)
    assert np.diff(faces.key_positions).max() <= 8
    np.testing.assert_array_equal(faces[count // 2], faces[0])


@pytest.mark.parametrize("brief", [False, True])
def test_the_flow_at_an_apex_between_the_keys(brief):
    errors = []
    for subject in (1, 2, 3, 4, 5):
        film, frame = filmed(subject, brief)
        faces, _ = aligned(Reel(70, frame), film.landmarks)
        assert APEX not in faces.key_positions
        inside = scheme.region(faces.size, faces.landmarks)
        gap = subpixel_flow(grey(faces[0]), grey(faces[APEX]), inside)
        gap -= field_on_crop(film.field, faces.to_source, faces.size)
        errors.append(np.linalg.norm(gap @ faces.to_source[:2, :2].T, axis=2)[inside].mean())
    assert np.median(errors) < 0.07


@pytest.mark.parametrize("head", ["solid", "flat"])
@pytest.mark.parametrize(
    "path",
    [np.minimum(10 * TIME, 80), 30 * np.sin(TIME * 0.72), jerk(), 0.3 * (TIME == 15), 0.3 * np.sin(2.5 * TIME)],
    ids=["dash", "shake", "jerk", "twitch", "tremor"],
)
def test_every_pose_is_measured_however_the_head_moves(path, head):
    frames, landmarks = slid(path)
    faces, _ = aligned(frames, landmarks, head)
    for position in reversed(range(len(path))):
        moves = transform(faces.head_motion(position), landmarks) - landmarks
        assert np.linalg.norm(moves - [path[position], 0], axis=1).mean() < 0.08 + 0.005 * abs(path[position])


@pytest.mark.parametrize("start", [1, KEY, APEX, 69])
def test_a_lost_face_names_the_first_frame_without_it(start):
    film, frame = filmed(1)
    with pytest.raises(FaceLost) as lost:
        aligned(Reel(70, lambda t: frame(t) * np.uint8(t < start)), film.landmarks)
    assert lost.value.position == start


def test_a_face_that_is_lost_between_the_keys_spoils_only_that_frame():
    film, frame = filmed(1)
    faces, _ = aligned(Reel(70, lambda t: frame(t) * np.uint8(t != APEX)), film.landmarks)
    with pytest.raises(FaceLost) as lost:
        faces[APEX]
    assert lost.value.position == APEX
    assert faces.cover(APEX + 1) == 0


@pytest.mark.parametrize("head", ["solid", None])
@pytest.mark.parametrize("position", [KEY, APEX])
def test_a_hand_is_a_finding_in_a_key_frame_and_a_cover_in_any(position, head):
    film, frame = filmed(2)
    skin = np.median(frame(0)[scheme.skin_region(frame(0).shape, film.landmarks)], axis=0).tolist()
    hand = cv2.circle(frame(position).copy(), film.landmarks[scheme.MOUTH].mean(axis=0).astype(int), 45, skin, -1)
    faces, findings = aligned(Reel(70, lambda t: hand if t == position else frame(t)), film.landmarks, head)
    assert faces.cover(position) > 0.1
    assert findings.get("cover", {}).get("frame") == (100 + KEY if position == KEY else None)


def test_a_blink_in_a_key_frame_is_a_finding():
    film = Film(*subject_face(2, 5), TAKE)
    film.blink = 1.0 * (np.arange(70) == KEY)
    assert aligned(Reel(70, film.frame), film.landmarks)[1]["blink"]["frame"] == 100 + KEY


@pytest.mark.parametrize(("shift", "drifts"), [(0.1, False), (0.7, True), (3, True), (8, True)])
def test_head_motion_that_is_left_is_a_finding(shift, drifts):
    faces, _ = aligned(*slid([0, shift]), None)
    assert any(drift_findings(faces[0], faces[1], faces.landmarks)) == drifts


def test_pixels_may_be_an_array_or_a_function():
    film, frame = filmed(1)
    faces, _ = aligned(frames := Reel(70, frame), film.landmarks)
    mirrored = mapped_grid(faces.to_source, faces.size)[:, ::-1]
    for pixels in (mirrored, lambda position: mirrored):
        other = AlignedFaces(frames, faces.track, faces.size, faces.to_source, faces.landmarks, pixels)
        np.testing.assert_array_equal(other[APEX], faces[APEX][:, ::-1])
