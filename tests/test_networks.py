"""FAN, RAFT and FlowNet2 through their real libraries. Only RAFT-small has trained weights here."""

import cv2
import numpy as np
import ptlflow
import pytest
import torch
from face_alignment import FaceAlignment
from face_alignment.detection.sfd.sfd_detector import SFDDetector
from helpers import DLIB_FILE, edit_sheet, length, own_config, snakemake

from benchmarks.untrained import untrained, untrained_fan
from mer_cache import open_bundle
from mer_cache._shared.errors import InputError
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.face.detectors import dlib68, fan
from mer_prep.flow import estimate_flow
from mer_prep.flow.estimator import Pair, load_estimator
from mer_prep.flow.registry import PTLFLOW_RELEASE, ptlflow_checkpoints

FACE, POINTS = subject_face(2, seed=0)


def test_the_table_of_checkpoints_is_ptlflows():
    ours = {m: {k: f"{PTLFLOW_RELEASE}/{f}" for k, f in files.items()} for m, files in ptlflow_checkpoints().items()}
    models = {name: ptlflow.get_model_reference(name) for name in ptlflow.get_model_names()}
    assert ours == {name: getattr(model, "pretrained_checkpoints", {}) for name, model in models.items()}


@pytest.mark.parametrize("method", ["raft", "flownet2"])
def test_a_batch_of_small_odd_images_equals_its_pairs(method, tmp_path):
    path = untrained(method, tmp_path)
    first, second, third = (FACE[100 + shift : 170 + shift, 90:221] for shift in range(3))
    moved, still, other = load_estimator(method, path)([Pair(first, second), Pair(first, first), Pair(third, first)])
    assert moved.shape == (70, 131, 2)
    assert moved.any()
    assert not still.any()
    np.testing.assert_allclose(estimate_flow(third, first, method, weights=tmp_path), other, atol=0.02, rtol=0.01)
    path.unlink()


def test_trained_raft_small_finds_a_shift(shared):
    flow = estimate_flow(FACE[20:276, 20:276], FACE[22:278, 17:273], "raft_small", weights=shared / "weights")
    assert np.median(length(flow - [3, -2])) < 0.2


def test_weights_of_another_model_are_named(tmp_path):
    with pytest.raises(InputError, match=r"raft_small-things.*holds no weights for raft"):
        estimate_flow(FACE, FACE, "raft", weights=untrained("raft_small", tmp_path))


def test_the_workflow_runs_a_ptlflow_model(project):
    path = untrained("raft_small", project / "weights")
    edit_sheet(project / "videos/clips.csv", lambda rows: rows.__delitem__(slice(3, None)))
    snakemake(project, own_config(features={"faces": {"size": 128}, "flow": {"method": "raft_small"}}))
    flows = open_bundle(project / "results/bundles/mine")["flow"]
    assert flows.array().shape == (3, 128, 128, 2)
    step = flows.description["recipe"][-1]
    assert list(step["weights"]) == [path.name]
    assert step["libraries"]["ptlflow"] == ptlflow.__version__


@pytest.fixture
def fan_weights(tmp_path):
    return untrained_fan(tmp_path)


def test_fan_runs_from_the_weights_folder(fan_weights):
    search = fan.load(fan_weights, "cpu")
    assert search.boxes(FACE[:128, :128]).shape == (1, 5)
    points = search.fit(FACE, np.array([40.0, 70, 280, 310])).points
    assert points.shape == (68, 2)
    assert np.isfinite(points).all()


def test_fan_finds_an_upside_down_face_if_its_networks_know_upright_ones(fan_weights, monkeypatch):
    """dlib stands in for the trained networks."""
    trained = dlib68.load([DLIB_FILE], "cpu")
    monkeypatch.setattr(SFDDetector, "detect_from_image", lambda _, image: list(trained.boxes(doubled(image)) / 2))
    monkeypatch.setattr(
        FaceAlignment, "get_landmarks_from_image", lambda _, image, boxes: [trained.fit(image, boxes[0]).points]
    )
    found = fan.load(fan_weights, "cpu")(FACE[::-1, ::-1].copy())
    assert length(np.array(FACE.shape[1::-1]) - 1 - found.points - POINTS).mean() < 5


def doubled(image):
    """S3FD sees faces half as wide as dlib does."""
    return cv2.resize(image, None, fx=2, fy=2)


def test_the_workflow_names_the_frame_in_which_fan_sees_no_face(project, fan_weights):
    detector = torch.load(fan_weights[0])
    detector["conv7_2_mbox_conf.bias"][-1] = -20
    torch.save(detector, fan_weights[0])
    edit_sheet(project / "videos/clips.csv", lambda rows: rows[0].update(landmarks=""))
    config = own_config(features={"landmarks": {"method": "fan"}}, weights=str(fan_weights[0].parent))
    last = snakemake(project, config, succeeds=False).splitlines()[-1]
    assert last.startswith("error: mine/s01/clip01: in videos/s01/clip01/")
    assert ".jpg, no face was found." in last
