"""The Python API gives what the workflow gives, and leaves the process as it found it."""

import sys

import numpy as np
import pytest
from helpers import REPO, code_blocks, decode, edit_sheet, own_config, run, snakemake, write_video

import mer_prep
from mer_cache import open_bundle
from mer_prep.datasets.synthetic.layouts import write_dataset
from mer_prep.datasets.synthetic.script import script

UNTOUCHED = """
import logging, os, sys
import cv2  # which sets variables of its own when it is imported

def state():
    return dict(os.environ), list(sys.path), os.fstat(2).st_ino, cv2.getNumThreads(), list(logging.root.handlers)

def refuse(*arguments):
    raise AssertionError("a file descriptor was replaced")

before, os.dup2 = state(), refuse
exec(sys.argv[1])
assert state() == before
assert not {"torch", "snakemake"} & sys.modules.keys()
assert flow.shape == (256, 256, 2) and picture.shape == (256, 256, 3)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, mesh_weights):
    """One clip that is too long for every frame to be tracked, as a folder of frames and as a video."""
    folder = tmp_path_factory.mktemp("api")
    write_dataset(folder / "videos", "manifest", subjects=1, clips=1, frames=30, seed=3)
    files = sorted((folder / "videos/s01/clip01").glob("*.jpg"), key=lambda file: int(file.stem))
    write_video(folder / "videos/clip.avi", [decode(file.read_bytes()) for file in files])
    (folder / "resources").mkdir()
    (folder / "resources/weights").symlink_to(mesh_weights)
    return folder


def test_it_equals_the_workflow(folder, monkeypatch):
    def two_forms(rows):
        rows[0] |= {"landmarks": "", "apex": ""}
        rows.append(rows[0] | {"clip": "video", "path": "clip.avi", "onset": "", "offset": ""})

    edit_sheet(folder / "videos/clips.csv", two_forms)
    bundles = {"mine": {"datasets": ["mine"], "features": ["faces", "apex", "flow"]}}
    snakemake(folder, own_config(features={}, bundles=bundles, weights="resources/weights"), "results/bundles/mine")
    monkeypatch.chdir(folder)
    bundle = open_bundle("results/bundles/mine")
    for clip, path in (("mine/s01/clip01", "videos/s01/clip01"), ("mine/s01/video", "videos/clip.avi")):
        video = mer_prep.open_video(path)
        for faces in (mer_prep.align(video), mer_prep.align(np.array(list(video)))):
            apex = mer_prep.find_apex(faces)
            assert video.numbers[apex] == bundle["apex"][clip]
            np.testing.assert_array_equal(mer_prep.estimate_flow(faces[0], faces[apex]), bundle["flow"][clip])
            np.testing.assert_array_equal(faces, bundle["faces"][clip])
            np.testing.assert_array_equal(faces.head_pose, bundle["faces"].extra("head_pose", clip))
        assert mer_prep.estimate_flow(faces[0], faces[apex], mask=False)[0].any()


def test_the_manuals_example_changes_nothing_process_wide_and_prints_nothing(folder):
    example = code_blocks("python", REPO / "docs/python.md")[0][1].replace("clip.mp4", "videos/clip.avi")
    assert run([sys.executable, "-c", UNTOUCHED, example], folder) == ""


def test_the_example_of_action_units_reads_the_clips_own(folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    exec(code_blocks("python", REPO / "docs/action-units.md")[0][1].replace("clip.mp4", "videos/clip.avi"), names)
    assert set(names["present"]) == set(script(1, 1, 30, 3)[0].aus) - {26}
    assert "brow" in names["moved"][0]


def test_the_example_of_the_spotter_follows_the_face_throughout(folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    exec(code_blocks("python", REPO / "docs/spotter.md")[0][1].replace("clip.mp4", "videos/clip.avi"), names)
    assert names["found"].unseen == []
    assert len(names["found"].curves.seconds) > 20


def test_a_drawn_flow_is_red_to_the_right_and_white_at_rest():
    flow = np.zeros((48, 96, 2))
    flow[:, :32, 0], flow[:, 64:, 0] = 2, -2
    picture = mer_prep.draw_flow(flow)
    assert [picture[0, x].tolist() for x in (0, 48, 95)] == [[255, 0, 0], [255, 255, 255], [0, 255, 255]]
    assert picture[:, :32].max(axis=2).min() < 100  # an arrow
    assert (picture[:, 36:60] == 255).all()
    assert (mer_prep.draw_flow(0 * flow) == 255).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frames: mer_prep.open_video("nowhere.mp4"), "nowhere.mp4 does not exist"),
        (lambda frames: mer_prep.align("clip.mp4"), "not a path"),
        (lambda frames: mer_prep.align(frames / 255), "RGB uint8"),
        (lambda frames: mer_prep.align(frames[:1]), "two or more frames"),
        (lambda frames: mer_prep.align(frames, sise=64), "Did you mean 'size'"),
        (lambda frames: mer_prep.align(frames, np.zeros((5, 2))), "68×2"),
        (lambda frames: mer_prep.find_apex(frames), "the result of align"),
        (lambda frames: mer_prep.estimate_flow(*frames, window=3), "no setting 'window'"),
        (lambda frames: mer_prep.draw_flow(frames[0]), "H×W×2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(mer_prep.InputError, match=message):
        call(np.zeros((2, 40, 40, 3), np.uint8))
