"""The spotter, on solid heads whose movements are known."""

import gc
from functools import cache

import av
import cv2
import numpy as np
import pytest

import mer_prep
from mer_prep.datasets.synthetic.actions import blink_field, bump, expression_field
from mer_prep.datasets.synthetic.film import field_on_crop
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.relief import head_relief
from mer_prep.face.crop import place_crop
from mer_prep.face.scheme import eye_centres
from mer_prep.geometry.affine import pixel_grid
from mer_prep.spotting.events import REGIONS, Progress
from mer_prep.spotting.following.skin import COLUMNS
from mer_prep.spotting.judging.movements import movements
from mer_prep.spotting.judging.pulses import best_apart, candidates, smoothed
from mer_prep.spotting.stream import spot_stream
from mer_prep.stages.crop import Crop
from mer_prep.video.frames import Frames
from mer_prep.video.picture import Picture
from mer_prep.video.recording import Arrays, Recording

BROWS, FROWN, SMILE, JAW = (1, 2), (4,), (12,), (26,)
NOISE = np.random.default_rng(0).normal(0, 2, (400, 320, 3)).round().astype(np.int8)


@cache
def field(subject, aus):
    """Each is one pixel at most, apart from a blink."""
    image, landmarks = person(subject)
    if aus == "blink":
        return -blink_field(image.shape, landmarks)
    if aus == "glance":
        irises = sum(bump(pixel_grid(image.shape), eye, np.array([8, 4])) for eye in eye_centres(landmarks))
        return (irises * [1, 0]).astype("f")
    if aus in ("turn", "nod"):
        return (head_relief(image.shape, landmarks, subject)[..., None] * np.eye(2)[int(aus == "nod")]).astype("f")
    return expression_field(image.shape, landmarks, aus, 1, np.random.default_rng(1))


@cache
def person(subject):
    return subject_face(subject, 0)


def film(seconds, moves=(), fps=25, subject=1, start=0):
    """A move is its action units, its size, and the seconds of its onset, apex and offset. The head wanders."""
    image = person(subject)[0]
    grid = pixel_grid(image.shape)
    for number in range(round(start * fps), round(seconds * fps)):
        second = number / fps
        sizes = {"turn": 0.015 * np.sin(1.7 * second), "nod": 0.01 * np.sin(2.9 * second + 1)}
        for aus, size, *times in moves:
            sizes[aus] = sizes.get(aus, 0) + size * np.sin(np.interp(second, times, [0, np.pi / 2, 0])) ** 2
        points = grid
        for aus, size in sizes.items():
            points = cv2.scaleAdd(field(subject, aus), -size, points) if size else points
        frame = cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        noise = NOISE[number * 7 % 40 :][: len(image)]
        yield cv2.addWeighted(frame, 1 + 0.04 * np.sin(2.3 * number), noise, 1, 0, dtype=cv2.CV_8U)


def write_video(path, frames, fps, rotation=0, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "ultrafast", "crf": "20", **options})
        for number, frame in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
                stream.set_display_rotation(rotation)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def spot(mesh_weights):
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield lambda *arguments, **settings: mer_prep.spot(*arguments, weights=mesh_weights, **settings)
    cv2.setNumThreads(threads)


def assert_found(events, moves):
    assert len(events) == len(moves), [event[3:7] for event in events]
    for event, (_, _, onset, apex, offset) in zip(events, moves, strict=True):
        shared = min(offset, event.offset_s) - max(onset, event.onset_s)
        assert shared > 0.6 * (max(offset, event.offset_s) - min(onset, event.onset_s))
        assert event.apex_s == pytest.approx(apex, abs=0.05 + 0.1 * (offset - onset))
        assert event.type == ("micro" if offset - onset <= 0.5 else "macro")
        assert 0.5 <= event.score < 1


def test_events_are_found_in_a_video_and_blinks_glances_flicker_and_key_frames_are_not(spot, tmp_path):
    # The second smile lies across the end of the first window.
    moves = [
        (BROWS, 2, 0.8, 0.96, 1.2),
        (SMILE, 5, 1.8, 2.2, 3),
        (SMILE, 5, 3.6, 4.4, 5.4),
        (FROWN, 1.5, 11, 11.2, 11.4),
    ]
    blinks = [("blink", 1, second, second + 0.1, second + 0.32) for second in (6, 8.5)]
    frames = film(12.4, [*moves, *blinks, ("glance", 6, 7, 7.1, 7.5)])
    found = spot(write_video(tmp_path / "a.mp4", frames, 25, g="12"), evidence=True)

    assert_found(found.events, moves)
    assert [event.onset / 25 for event in found.events] == pytest.approx([event.onset_s for event in found.events])
    assert [blink.onset_s for blink in found.blinks] == pytest.approx([6, 8.5], abs=0.1)
    assert found.unseen == []
    assert found.curves.seconds == pytest.approx(np.arange(310) / 25)
    brow, mouth = (found.curves.pixels[:, REGIONS.index(region)] for region in ("right brow", "mouth"))
    assert 1 < brow[24] < 2.5 and 2.5 < mouth[55] < 6 and max(brow[55], mouth[24], *mouth[140:]) < 0.8

    seen = found.events[1].evidence
    crop = Crop.parse({"stage": "crop"}, "")
    to_source = place_crop(person(1)[1], crop.size, crop.eye_distance, crop.eye_height)
    true = field_on_crop(5 * field(1, SMILE), to_source, crop.size)
    assert np.corrcoef(seen.flow.ravel(), true.ravel())[0, 1] > 0.85
    assert np.linalg.norm(seen.flow, axis=2).max() * seen.scale == pytest.approx(5, rel=0.25)
    assert seen.centre == pytest.approx(person(1)[1].mean(axis=0), abs=8)


def test_a_fast_camera_gives_the_frames_of_its_own_rate(spot):
    moves = [(BROWS, 2, 0.6, 0.7, 0.85)]
    [event] = spot(film(1.5, moves, fps=200), 200).events
    assert_found([event], moves)
    assert event[:3] == pytest.approx([120, 140, 170], abs=10)


def test_syllables_are_one_long_event_and_the_brows_are_watched_meanwhile(spot):
    speech = [(JAW, 6, start, start + 0.14, start + 0.28) for start in np.arange(1, 3.2, 0.28)]
    brows = (BROWS, 3, 2, 2.15, 2.4)
    talk, twitch = spot(film(5, [*speech, brows]), 25).events
    assert talk.type == "macro" and (talk.onset_s, talk.offset_s) == pytest.approx((1, 3.24), abs=0.2)
    assert_found([twitch], [brows])


def test_it_goes_on_after_a_late_face_a_cover_and_a_cut(spot):
    moves = [(BROWS, 2.5, 1.4, 1.55, 1.8), (SMILE, 3, 4, 4.15, 4.4), (FROWN, 3, 5.6, 5.8, 6)]
    hand = cv2.GaussianBlur(
        cv2.add(np.full((150, 150, 3), (190, 140, 110), "B"), 12 * NOISE[:150, :150], dtype=0), (0, 0), 2
    )

    def frames():
        for number, frame in enumerate(film(5, moves)):
            if number < 15:
                frame[:] = 90
            if 65 <= number < 80:
                frame[210:, 60:210] = hand
            yield frame
        yield from (np.roll(frame, 30, axis=1) for frame in film(6.6, moves, subject=2, start=5))

    found = spot(frames(), 25)
    assert_found(found.events, moves)
    reasons = {number: span.reason for span in found.unseen for number in range(span.onset, span.offset + 1)}
    assert {reasons[number] for number in range(15)} == {"no face"}
    assert {reasons[number] for number in range(65, 80)} == {"covered"}
    assert reasons[125] == "scene cut"
    assert len(reasons) < 50


def test_it_keeps_to_one_person_even_when_only_the_other_is_left(spot):
    mine, theirs = [(BROWS, 3, 0.5, 0.65, 0.9)], [(SMILE, 3, 1.1, 1.25, 1.5), (BROWS, 3, 2.4, 2.55, 2.8)]

    def frames():
        for number, (left, right) in enumerate(zip(film(3.2, theirs, subject=2), film(3.2, mine), strict=True)):
            if number >= 50:
                right[60:340, 40:280] = right[:60].mean()
            yield np.hstack([left, right])

    found = spot(frames(), 25, face="right")
    assert_found(found.events, mine)
    assert found.unseen[0].onset <= 50 and found.unseen[-1].offset == 79


def test_a_stream_lets_go_of_old_frames(by_mesh):
    frames = [cv2.resize(frame, None, fx=0.5, fy=0.5) for frame in film(1, fps=10)]
    looped = (frames[abs(number % 18 - 9)] for number in range(300))
    stream = spot_stream(Arrays(looped, 10), by_mesh)
    assert next(item for item in stream if isinstance(item, Progress) and item.frames == 290)
    # A window is 9.5 to 13.5 seconds. With fewer pictures than that, the face was not being followed.
    assert 90 < sum(type(each) is Picture for each in gc.get_objects()) < 160


def test_a_recording_has_the_pictures_and_the_numbers_of_its_clips(tmp_path):
    path = write_video(tmp_path / "turned.mp4", film(0.2), 25, rotation=90)
    recording, clip = list(Recording(path)), Frames(str(path), 0, None)
    assert [(frame.number, frame.second) for frame in recording] == [(n, pytest.approx(n / 25)) for n in range(5)]
    picture = recording[3].picture()
    assert picture.shape == (320, 360) and cv2.norm(picture.rgb(), clip[3], cv2.NORM_INF) <= 4
    part = picture.part((101, 50, 120, 400), 2)
    expected = cv2.warpAffine(
        clip[3], part.to_frame[:2], part.shape[::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    assert part.shape == (136, 62) and np.abs(part.rgb().astype(int) - expected).mean() < 2.5


def test_a_folder_keeps_its_numbers_and_has_no_limit(spot, tmp_path):
    data = cv2.imencode(".png", np.zeros((48, 64), "B"))[1].tobytes()
    for number in range(7, 3107):
        (tmp_path / f"img{number}.png").write_bytes(data)
    found = spot(tmp_path, 1000)
    assert found.events == [] and found.unseen == [(7, 3106, 0, 3.099, "no face")]


@pytest.mark.parametrize("rate", [10, 25, 50])
def test_the_events_of_any_path_are_in_order_and_inside_it(rate):
    rng, count = np.random.default_rng(rate), 0
    for length in (1, 2, 3, 4, 7, *rng.integers(8, 8 * rate, 25)):
        steps = rng.standard_t(1.5, (length, 3)) @ rng.normal(0, 0.002, (3, COLUMNS))
        for onset, apex, offset, clarity, _ in movements(smoothed(steps.cumsum(0), 1), np.zeros((length, 7)), rate, []):
            assert 0 <= onset < apex <= offset <= length - 1 and apex < length - 1 and clarity >= 1
            count += 1
    assert count > 20


def test_the_rest_between_two_like_pulses_is_not_one():
    time = np.arange(240)
    path = np.outer(np.interp(time, [30, 45, 75, 90, 120, 135, 165, 180], [0, 1, 1, 0, 0, 1, 1, 0]), [3, 4])
    pulses = list(candidates(path, 30, 1))
    assert any(pulse.pattern[0] < 0 for pulse in pulses)
    chosen = best_apart(pulses, [np.linalg.norm(pulse.pattern) for pulse in pulses], 3)
    assert np.array([pulses[index].ends for index in chosen]) == pytest.approx(np.array([(30, 90), (120, 180)]), abs=2)


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (([np.zeros((8, 8, 3), "B")],), {}, "Give it as `fps`"),
        (([np.zeros((8, 8, 3), "B")], float("nan")), {}, "spotting needs 10 to 2000"),
        (([np.zeros((8, 8))], 30), {}, "RGB uint8"),
        (([], 30), {"face": "middle"}, "left, right or a point"),
        (("missing.mp4",), {}, "is missing"),
    ],
)
def test_bad_input_is_refused(spot, arguments, settings, words):
    with pytest.raises(mer_prep.InputError, match=words):
        spot(*arguments, **settings)


def test_a_real_hand_is_a_cover_and_a_real_blink_is_no_event(spot, shared):
    found = spot(mer_prep.open_video(shared / "faces/WolfgangLanger_Pexels.mp4", 30, 100))
    assert [(span.reason, span.onset < 60, span.offset) for span in found.unseen] == [("covered", True, 100)]
    found = spot(mer_prep.open_video(shared / "long/rPPG_video.mp4", 250, 330))
    assert found.events == [] and [blink.onset for blink in found.blinks] == [pytest.approx(278, abs=3)]
