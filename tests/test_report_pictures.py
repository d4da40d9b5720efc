"""What a report finds in clips whose faults are known, and what it draws."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import DLIB_FILE

from benchmarks import chain
from mer_prep.apex.motion import motion_curve
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import Take
from mer_prep.face.crop import place_crop
from mer_prep.face.detectors.dlib68 import load
from mer_prep.face.findings.landmarks import landmark_findings
from mer_prep.face.findings.motion import drift_findings, expression_findings
from mer_prep.face.findings.recording import blink_findings
from mer_prep.face.findings.wording import worded
from mer_prep.face.graph import EDGES, NODES
from mer_prep.face.template import TEMPLATE
from mer_prep.geometry.affine import similarity, transform
from mer_prep.geometry.resample import resample
from mer_prep.report.pictures import decode, read_summary
from mer_prep.stages.flow import Flow
from mer_prep.stages.graph import Graph
from mer_prep.video.frames import Frames

SHAPE = (256, 256)
TAKE = Take(1, 1, "happiness", (12,), onset=0, apex=6, offset=19, peak=0.6, blinks=False, seed=3)
LANDMARKS = TEMPLATE * 100 + [128, 70]


def film_of(subject, **changes):
    return Film(*subject_face(subject, 0), replace(TAKE, **changes), drift=0, degrees=0)


def cropped(film, numbers):
    to_frame = place_crop(film.landmarks, SHAPE, 0.4, 0.28)
    frames = [resample(film.frame(number), to_frame, SHAPE) for number in numbers]
    return frames, transform(np.linalg.inv(to_frame), film.landmarks)


def found(onset, apex, landmarks, peak_share=1):
    findings = [
        *landmark_findings(onset, landmarks),
        *blink_findings([onset, apex], [0, 1], landmarks),
        *drift_findings(onset, apex, landmarks),
        *expression_findings(onset, apex, landmarks, peak_share),
    ]
    assert all(finding.severity >= 1 for finding in findings)
    return [worded(finding).kind for finding in findings]


@pytest.fixture(params=[1, 2])
def subject(request):
    return request.param


@pytest.mark.parametrize(("aus", "peak"), [((12,), 0.6), ((4, 9), 3), ((1, 2, 26), 3), ((6, 12), 3)])
def test_an_expression_is_no_fault(subject, aus, peak):
    frames, landmarks = cropped(film_of(subject, aus=aus, peak=peak), [0, 6])
    assert found(*frames, landmarks) == []


def test_no_motion(subject):
    frames, landmarks = cropped(film_of(subject, peak=0), [0, 6])
    assert found(*frames, landmarks) == ["No motion"]


def test_a_blink_at_either_end(subject):
    film = film_of(subject, peak=2)
    film.blink[6] = 0.8
    frames, landmarks = cropped(film, [0, 6])
    assert found(*frames, landmarks) == found(*frames[::-1], landmarks) == ["Blink"]


@pytest.mark.parametrize(("angle", "shift"), [(0, (0.5, 0.5)), (0.02, (0, 0))])
def test_head_motion(subject, angle, shift):
    (onset, apex), landmarks = cropped(film_of(subject, peak=3), [0, 6])
    moved = resample(apex, similarity(1, angle, landmarks[30], landmarks[30] + shift), SHAPE)
    assert found(onset, moved, landmarks) == ["Head motion"]


@pytest.mark.parametrize(("shift", "doubtful"), [((2, -2), False), ((0, 20), True), ((0, -20), True), ((30, 0), True)])
def test_landmarks_beside_the_face(subject, shift, doubtful):
    [onset], landmarks = cropped(film_of(subject), [0])
    assert bool(list(landmark_findings(onset, landmarks + shift))) == doubtful


def test_the_curve_follows_a_faint_expression_and_not_a_blink(subject):
    film = film_of(subject)
    film.blink[13:16] = 0.5, 1, 0.5
    frames, landmarks = cropped(film, TAKE.numbers)
    curve = motion_curve(frames, landmarks)
    assert abs(curve.argmax() - TAKE.apex) <= 1
    assert np.corrcoef(curve, film.strength)[0, 1] > 0.95
    assert "Apex off the peak" in found(frames[0], frames[1], landmarks, curve[1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [32, 256])
def test_blank_frames_are_faults_and_no_error(side):
    frames, landmarks = np.zeros((2, side, side, 3), np.uint8), LANDMARKS * side / 256
    assert not motion_curve(frames, landmarks).any()
    assert {"Doubtful landmarks", "No motion"} <= set(found(*frames, landmarks))


@pytest.mark.parametrize(
    ("video", "onset", "apex", "expected"),
    [
        ("brbk7n.mpg", 12, 22, ["Blink"]),
        ("lbax4n.mpg", 36, 46, []),  # speech, with glasses
        ("swiz3n.mpg", 36, 46, []),  # speech, with dark skin and a beard
        (
            "WolfgangLanger_Pexels.mp4",
            100,
            108,
            ["Doubtful landmarks", "Covered", "Head motion"],
        ),  # a hand over the face
        ("WolfgangLanger_Pexels.mp4", 300, 308, []),  # a slight turn, which the crop removes
        ("WolfgangLanger_Pexels.mp4", 392, 396, ["Head motion"]),
    ],
)
def test_real_faces(shared, video, onset, apex, expected):
    frames = list(Frames(str(shared / "faces" / video), onset, apex))
    face = load([DLIB_FILE], "cpu")(frames[0])
    pair = chain.run_stage("apex", chain.crop(frames, face), {"apex": apex - onset})
    assert [worded(finding).kind for finding in pair["facts"]["findings"]] == expected


@pytest.mark.parametrize(
    ("vector", "scale", "colour"),
    [((2, 0), 2, (255, 0, 0)), ((0, -1), 1, (128, 0, 255)), ((-0.25, 0), 0.5, (128, 255, 255))],
)
def test_a_flow_has_the_colours_of_the_wheel_and_arrows_that_point_its_way(vector, scale, colour):
    flow = np.full((*SHAPE, 2), vector, np.float32)
    tile = Flow().preview({"data": flow, "landmarks": LANDMARKS})
    assert tile["scale"] == scale
    np.testing.assert_allclose(decode(tile).mean(axis=(0, 1)), colour, atol=3)
    tail, tip, *_ = np.array(tile["paths"]["arrows"].split("M")[1].split(), int).reshape(-1, 2)
    np.testing.assert_array_equal(np.sign(tip - tail), np.sign(vector))
    np.testing.assert_allclose(read_summary(tile["summary"])[0].mean(axis=(0, 1)), vector)


def test_a_graph_shows_each_patch_under_its_node():
    patches = np.zeros((len(NODES), 49), np.float32)
    patches[0] = 1
    tile = Graph().preview({"data": patches, "positions": LANDMARKS[NODES] / 2, "edges": EDGES})
    assert tile["paths"]["lines"].count("M") == len(EDGES)
    dots = np.array(tile["paths"]["dots"].replace("h0", " ").replace("M", "").split(), int).reshape(-1, 2)
    x, y = (dots * tile["size"][0] // tile["canvas"][0]).T
    assert list(decode(tile)[y, x, 0] > 128) == [True] + [False] * (len(NODES) - 1)
