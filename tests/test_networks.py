"""FAN, RAFT and FlowNet2 through their real libraries. Only RAFT-small has trained weights here."""

from unittest.mock import Mock

import cv2
import face_alignment.utils
import numpy as np
import ptlflow
import pytest
import torch
from face_alignment import FaceAlignment
from face_alignment.detection.sfd.net_s3fd import s3fd
from face_alignment.detection.sfd.sfd_detector import SFDDetector
from helpers import DLIB_FILE, REPO, edit_sheet, length, own_config, snakemake

from benchmarks.untrained import untrained, untrained_fan
from mer_cache import open_bundle
from mer_cache._shared.errors import InputError
from mer_prep.config.load import load_config
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.face.detectors import dlib68, fan
from mer_prep.flow import estimate_flow, networks
from mer_prep.flow.estimator import Pair, load_estimator
from mer_prep.flow.registry import PTLFLOW_RELEASE, UNSUPPORTED, ptlflow_checkpoints
from mer_prep.stages.base import Context, Item
from mer_prep.stages.landmarks import Landmarks

FACE, POINTS = subject_face(2, seed=0)


def test_the_table_of_checkpoints_is_ptlflows():
    ours = {m: {k: f"{PTLFLOW_RELEASE}/{f}" for k, f in files.items()} for m, files in ptlflow_checkpoints().items()}
    models = {name: ptlflow.get_model_reference(name) for name in ptlflow.get_model_names()}
    assert all(models.pop(name) for name in UNSUPPORTED)
    assert ours == {name: getattr(model, "pretrained_checkpoints", {}) for name, model in models.items()}


# Of the last three, ptlflow fails on a batch, mixes the pairs of a batch, and does both that and fail on small images.
@pytest.mark.parametrize("method", ["raft", "flownet2", "liteflownet", "irr_pwcnet", "vcn_small"])
def test_a_batch_of_small_odd_images_equals_its_pairs(method, tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "_restore", Mock())  # keeps the initial weights, which are 650 MB for FlowNet2
    torch.manual_seed(0)
    estimate = load_estimator(method, tmp_path / "unused.ckpt", "cpu")
    first, second, third = (FACE[100 + shift : 170 + shift, 90:221] for shift in range(3))
    one, other = estimate([Pair(first, second), Pair(third, first)])
    assert one.shape == (70, 131, 2)
    assert not np.array_equal(one, other)
    np.testing.assert_array_equal(estimate([Pair(third, first)])[0], other)


def test_estimate_flow_uses_the_checkpoint_in_a_folder(tmp_path):
    first, second = FACE[100:170, 90:221], FACE[101:171, 90:221]
    [expected] = load_estimator("raft_small", untrained("raft_small", tmp_path))([Pair(first, second)])
    np.testing.assert_array_equal(estimate_flow(first, second, "raft_small", weights=tmp_path), expected)


@pytest.mark.parametrize("method", UNSUPPORTED)
def test_a_model_that_cannot_work_is_refused_before_its_download(method, tmp_path):
    for stage in ("flow", "sequence"):
        with pytest.raises(InputError, match=f"{method} is not supported, because it needs"):
            load_config({"features": {"mine": {"stage": stage, "method": method}}})
    with pytest.raises(InputError, match="is not supported"):
        estimate_flow(FACE, FACE, method, weights=tmp_path)
    assert f"`{method}`" in (REPO / "docs/features.md").read_text()


def test_a_checkpoint_stays_off_the_gpu_and_its_tiles_do_not_limit_the_crop(tmp_path, monkeypatch):
    model = ptlflow.get_model("flowformer")
    stated = {"train_size": (432, 960), "extra_params": {"mean": 1}}
    with monkeypatch.context() as saving:
        saving.setattr("torch.serialization.location_tag", lambda _: "cuda:0")
        torch.save({"state_dict": model.state_dict(), "hyper_parameters": stated}, tmp_path / "own.ckpt")
    monkeypatch.setattr(ptlflow, "get_model", lambda _: model)
    with monkeypatch.context() as loading:
        loading.setattr("torch.cuda.is_available", lambda: True)
        estimate = load_estimator("flowformer", tmp_path / "own.ckpt", "cpu")
    assert model.extra_params == {"mean": 1}
    assert estimate([Pair(FACE[:64, :64], FACE[1:65, :64])])[0].shape == (64, 64, 2)
    (tmp_path / "own.ckpt").unlink()


def test_a_model_leaves_the_callers_random_numbers_alone(tmp_path):
    path, before = untrained("raft_small", tmp_path), torch.get_rng_state()
    load_estimator("raft_small", path, "cpu")
    assert torch.equal(before, torch.get_rng_state())


def test_trained_raft_small_finds_a_shift(shared):
    flow = estimate_flow(FACE[20:276, 20:276], FACE[22:278, 17:273], "raft_small", weights=shared / "weights")
    assert np.median(length(flow - [3, -2])) < 0.2


def test_trained_raft_small_itself_finds_little_motion_between_identical_frames(shared):
    """`estimate_flow` would not run the network. Untrained networks have no reason to give a small flow."""
    face = FACE[20:276, 20:276]
    [flow] = networks.load("raft_small", shared / "weights/raft_small.safetensors", "cpu")([Pair(face, face)])
    assert length(flow).mean() < 0.08
    assert length(flow).max() < 0.4


def test_weights_of_another_model_are_named(tmp_path):
    with pytest.raises(InputError, match=r"raft_small-things.*holds no weights for raft"):
        estimate_flow(FACE, FACE, "raft", weights=untrained("raft_small", tmp_path))


def test_the_workflow_runs_a_ptlflow_model(project):
    path = untrained("raft_small", project / "weights")
    edit_sheet(project / "videos/clips.csv", lambda rows: rows.__delitem__(slice(3, None)))
    config = own_config(features={"faces": {"size": 128}, "flow": {"method": "raft_small"}})
    snakemake(project, config, "results/bundles/mine")
    flows = open_bundle(project / "results/bundles/mine")["flow"]
    assert flows.array().shape == (3, 128, 128, 2)
    step = flows.description["recipe"][-1]
    assert list(step["weights"]) == [path.name]
    assert step["libraries"]["ptlflow"] == ptlflow.__version__


@pytest.fixture(scope="module")
def fan_weights(tmp_path_factory):
    return untrained_fan(tmp_path_factory.mktemp("fan"))


def test_fan_runs_from_the_weights_folder(fan_weights, monkeypatch):
    for name, function in vars(face_alignment.utils).items():
        if hasattr(function, "py_func"):  # numba would compile these for longer than all else takes
            monkeypatch.setattr(face_alignment.utils, name, function.py_func)
    search = fan.load(fan_weights, "cpu")
    assert search.boxes(FACE[:128, :128]).shape == (1, 5)
    points = search.fit(FACE, np.array([40.0, 70, 280, 310])).points
    assert points.shape == (68, 2)
    assert np.isfinite(points).all()


def test_fan_neither_keeps_nor_uses_the_librarys_timing_of_algorithms(fan_weights, monkeypatch):
    class Gpu(str):
        """The CPU, which the library takes for a GPU."""

        def __contains__(self, word):
            return True

    seen, forward = [], s3fd.forward
    monkeypatch.setattr(s3fd, "forward", lambda *given: seen.append(torch.backends.cudnn.benchmark) or forward(*given))
    fan.load(fan_weights, Gpu("cpu")).boxes(FACE[:128, :128])
    assert seen == [False]
    assert not torch.backends.cudnn.benchmark


def test_a_full_gpu_is_not_blamed_on_fans_weights(fan_weights, monkeypatch):
    monkeypatch.setattr(s3fd, "to", Mock(side_effect=torch.OutOfMemoryError("CUDA out of memory.")))
    with pytest.raises(torch.OutOfMemoryError):
        fan.load(fan_weights, "cpu")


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


def test_the_stage_names_the_frame_in_which_fan_sees_no_face(fan_weights, tmp_path):
    detector = torch.load(fan_weights[0])
    detector["conv7_2_mbox_conf.bias"][-1] = -20
    torch.save(detector, tmp_path / fan_weights[0].name)
    (tmp_path / fan_weights[1].name).symlink_to(fan_weights[1])
    cv2.imwrite(image := str(tmp_path / "img7.png"), FACE[::4, ::4])

    stage = Landmarks(method="fan")
    needs = stage.requirements([Clip("s", "c", tmp_path)], tmp_path)
    assert needs.environment == "torch"
    stage.setup(Context([weights.path for weights in needs.weights]))
    given = {"frames": {"source": [(7, image)], "onset": 7, "offset": 7}, "landmarks": None, "face": None}
    with pytest.raises(InputError, match=r"in .*img7\.png, no face was found"):
        stage.compute(Item("mine/s/c", given, {}, {}))
