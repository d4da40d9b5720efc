"""The methods' parts against known answers, and the configs that use them."""

import re
import sys

import numpy as np
import pytest
import torch
import yaml
from experiments import LABELS, QUICK, bundle, feature, flows, loso
from helpers import REPO
from helpers import run as run_command
from safetensors.torch import save_file
from scipy.ndimage import gaussian_filter
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from torch import nn
from torchvision.models import resnet18

from mer_cache._shared.errors import InputError
from mer_cache._shared.precision import full_precision
from mer_cache._shared.strain import strain
from mer_cache._shared.weights import fetch
from mer_prep.config.load import load_config
from mer_train.data.samples import Inputs, Samples
from mer_train.data.transforms import flow_image
from mer_train.methods import base, bi_woof, default, graph_tcn, lbp_top, stanet, strcn, strcn_a, supcon
from mer_train.methods.base import Run
from mer_train.methods.registry import METHODS
from mer_train.methods.svms import fit_svm, predict_svm
from mer_train.nn import loop
from mer_train.nn.layers import Dropout, RecurrentConvolution
from mer_train.nn.pretrained import resnet18_weights
from mer_train.nn.resnet import Trunk
from mer_train.request import check_request


def settings(method, **given):
    return base.method_module(method).Settings(**given)


def samples(path, values, labels, views=None):
    inputs, count = Inputs.write(path / "inputs", ({"": v} for v in values)), len(labels)
    return Samples(inputs, np.array(labels), np.arange(count), np.zeros((count, 12)), views or [{}] * count)


def test_flow_images():
    y, x = np.mgrid[:56, :84]
    flow = np.dstack([0.03 * x + 0.02 * y, 0.04 * y])
    np.testing.assert_allclose(strain(flow), np.sqrt(0.03**2 + 0.04**2 + 0.5 * 0.02**2))
    means = flow.reshape(28, 2, 28, 3, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(flow_image(flow, 28)[..., :2], means / np.sqrt((means**2).mean()), atol=1e-4)
    ready = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    np.testing.assert_array_equal(flow_image(ready, 28), ready)


def test_the_default_ignores_mirroring_strength_and_drift():
    flow, other = flows([1, 2])
    variants = [flow, flow[:, ::-1] * [-1, 1], 7 * flow + [3, -2], other, 0 * flow]
    halves = np.stack([default.prepare(variant) for variant in variants])
    alike = default.class_kernel(halves[:1], halves, 3)[0]
    np.testing.assert_allclose(alike[:3], 1, atol=1e-3)
    assert alike[3:].max() < 0.6


def test_the_default_undoes_the_stretching_of_channels():
    flow = gaussian_filter(np.random.default_rng(0).normal(size=(28, 28, 2)), 2, axes=(0, 1)) * [0.4, 1]
    u, v = (default.common_scale(np.dstack([flow, strain(flow)]) * [900, 300, 50]) / flow)[0, 0]
    assert u / v == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("classes", [2, 4])
def test_an_svms_arrays_predict_as_scikit_learn_does(classes):
    random = np.random.default_rng(0)
    (known, new), labels = random.normal(size=(2, 80, 5)), random.integers(0, classes, 80)
    run = Run("svm", settings("svm"), classes, 0)
    ours = predict_svm(fit_svm(known, labels, rbf_kernel, run), new, rbf_kernel, run).argmax(axis=1)
    theirs = SVC(C=10, gamma="auto", class_weight="balanced", break_ties=True).fit(known, labels)
    np.testing.assert_array_equal(ours, theirs.predict(new))


def test_bi_woof_counts_a_blocks_direction():
    flow = np.zeros((20, 20, 2))
    flow[2:8, 12:18] = [1, 2]
    assert np.flatnonzero(bi_woof.prepare(flow, blocks=2, bins=8)).tolist() == [1 * 8 + 5]


def test_lbp_top_sees_time_only_on_its_planes():
    brightening = np.broadcast_to(np.arange(9.0)[:, None, None], (9, 8, 8))
    codes = lbp_top.prepare(brightening, blocks=1, radius=1, time_radius=4, neighbours=4).reshape(3, 16).argmax(axis=1)
    assert codes.tolist() == [0b1111, 0b0111, 0b0111]
    assert lbp_top.pattern_bins(8).max() + 1 == 59


def test_dropout_drops_its_fraction_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(101, 33, 31).transpose(1, 2))
    assert [(dropped == 0).float().mean(), dropped.mean()] == pytest.approx([0.3, 1], abs=0.01)


def test_recurrent_steps_share_one_convolution():
    kernels = [tuple(p.shape[2:]) for p in RecurrentConvolution(4, steps=3).parameters() if p.ndim == 4]
    assert kernels == [(1, 1), (3, 3)]


def test_the_balanced_loss_weighs_classes_alike():
    logits, labels = torch.tensor([[0.0, 1], [2, 0], [1, 1], [0, 3]]), torch.tensor([0, 0, 0, 1])
    p = logits.softmax(dim=1)[range(4), labels]
    each = -((1 - p) ** 2) * p.log()
    focal, plain = (Run("strcn-g", settings("strcn-g", **given), 2, 0) for given in ({"gamma": 2}, {"balance": False}))
    assert strcn.balanced_loss(logits, labels, focal) == pytest.approx((each[:3].mean() + each[3]) / 2)
    assert strcn.balanced_loss(logits, labels, plain) == pytest.approx(-p.log().mean())


def test_the_mask_keeps_the_active_region_and_drops_specks():
    differences = np.random.default_rng(0).uniform(0, 0.1, (4, 16, 12))
    differences[:, 2:8, 2:10] = differences[:, 13, 5] = 1
    mask = strcn_a.activity_mask(differences, 0.25)
    assert mask[3:7, 2:10].all()
    assert mask.sum() == 48 - 4


def test_the_contrastive_loss_is_the_papers_sum():
    torch.manual_seed(0)
    z, labels = nn.functional.normalize(torch.randn(6, 4)), [0, 1, 0, 0, 1, 0]
    shares = (z @ z.T / 0.07).double().exp().fill_diagonal_(0)
    terms = [
        np.mean([-(shares[i, p] / shares[i].sum()).log() for p in range(6) if p != i and labels[p] == labels[i]])
        for i in range(6)
    ]
    assert supcon.contrastive_loss(3 * z, torch.tensor(labels), 0.07) == pytest.approx(np.mean(terms), rel=1e-4)


def test_views_that_even_out_the_classes(tmp_path):
    views = [{}] * 4 + [{"factor": "4"}] * 4 + [{"crop": "top-left"}] * 4
    given = samples(tmp_path, np.zeros((12, 1)), [0, 0, 0, 1] * 3, views)
    assert supcon.balanced(given).inputs.rows.tolist() == [0, 1, 2, 3, 7, 8, 9, 10, 11]
    assert graph_tcn.balanced(given, 0).inputs.rows.tolist() == [*range(8), 11, 11, 11, 11]


@pytest.mark.parametrize(("off", "reached"), [("edge_layers", {3}), ("node_layers", set(range(3, 10)))])
def test_the_node_channel_stays_in_its_node_and_the_edge_channel_at_its_value(off, reached):
    torch.manual_seed(0)
    branch, nodes = graph_tcn.Branch(settings("graph-tcn", **{off: 0})).eval(), torch.randn(1, 1, 10, 49)
    before = branch(nodes)
    nodes[..., 3, 20] += 5
    changed = (branch(nodes) != before).view(25, 10, 49).any(dim=0).nonzero()
    assert set(changed[:, 0].tolist()) == reached
    assert (set(changed[:, 1].tolist()) == {20}) == (off == "node_layers")


def test_stanets_flips_negate_u_and_testing_takes_the_centre():
    torch.manual_seed(0)
    sequence, flipping = torch.randn(2, 18, 18, 2), settings("stanet", size=16, crops=False, scales=False, flips=True)
    centre = sequence[:, 1:17, 1:17]
    torch.testing.assert_close(stanet.cut(sequence, flipping, augment=False), centre)
    cuts = [stanet.cut(sequence, flipping, augment=True) for _ in range(10)]
    torch.testing.assert_close(next(c for c in cuts if not c.equal(centre)), centre.flip(2) * torch.tensor([-1, 1]))


@pytest.mark.parametrize(
    ("method", "given"),
    [
        ("supcon", {"size": 32, "epochs": 10, "rate": 0.003}),
        ("stanet", {"size": 16, "epochs": 10, "rate": 0.001, "batch": 12}),
    ],
)
def test_the_resnets_learn_to_predict_new_samples(tmp_path, method, given):
    labels = np.array([0, 1, 2] * 24)
    run, module = Run(method, settings(method, init="random", **given), 3, 0), globals()[method]
    prepared = [module.prepare(value, run.settings.size) for value in feature(QUICK[method][0], labels)]
    both = samples(tmp_path, prepared, labels)
    model = base.fit(both.subset(np.arange(24)), run)
    predicted = base.predict(model, both.inputs.subset(np.arange(24, 72)), run).probabilities.argmax(axis=1)
    assert (predicted == labels[24:]).mean() > 0.83


@pytest.mark.parametrize(
    ("method", "ablation"),
    [
        ("stanet", "spatial=false"),
        ("stanet", "temporal=false"),
        ("supcon", "contrastive=false"),
        ("rcn-a", "attention=false"),
        ("graph-tcn", "regions=mouth"),
        ("strcn-a", "relative=true"),
        ("strcn-g", "rate_factor=0.5"),
    ],
)
def test_an_ablation_changes_the_predictions(tmp_path, method, ablation):
    path = bundle(tmp_path / "b", LABELS[:12], feature(QUICK[method][0], LABELS[:12]))
    full, ablated = (loso(path, method, "--fold=0", settings=given)[1]["p_0"] for given in ("", ablation))
    assert full != ablated


def test_streamed_inputs_give_the_same_predictions(tmp_path, monkeypatch):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    resident = loso(path, "strcn-g")[1]
    monkeypatch.setattr(loop, "RESIDENT_BYTES", 0)
    assert loso(path, "strcn-g")[1] == resident


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_inputs_can_be_read_by_dataloader_workers(tmp_path):
    values = flows(LABELS)
    loader = torch.utils.data.DataLoader(samples(tmp_path, values, LABELS).inputs, batch_size=2, num_workers=2)
    np.testing.assert_array_equal(torch.cat(list(loader)), values)


@pytest.mark.parametrize("path", sorted((REPO / "examples").glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example_asks_only_for_what_there_is(tmp_path, path):
    config = load_config(yaml.safe_load(re.sub(r"/data/\w+", str(tmp_path), path.read_text())))
    asked = [config.experiments[name] for name in config.experiments_among(config.targets)]
    requests = [check_request(e.method, e.feature, e.task, e.protocol, e.seeds, e.set) for e in asked]
    assert {request.method for request in requests} <= set(METHODS)
    assert len({repr((e.bundle, request)) for e, request in zip(asked, requests, strict=True)}) == len(asked) >= 5


def test_imagenet_starts_from_the_file_in_the_weights_folder_whose_contents_count(tmp_path):
    path, file = bundle(tmp_path / "b", LABELS[:12], flows(LABELS[:12])), resnet18_weights(tmp_path).path

    def predicted():
        return loso(path, "supcon", "--weights", tmp_path, "--scratch", tmp_path, settings="init=imagenet")[1]

    save_file(resnet18().state_dict(), file)
    first = predicted()
    save_file(state := resnet18().state_dict(), file)
    assert predicted() != first
    trunk = Trunk(2, Run("stanet", settings("stanet"), 3, 0, weights=tmp_path))
    torch.testing.assert_close(trunk.late[2][1].conv2.weight, state["layer4.1.conv2.weight"])
    torch.testing.assert_close(trunk.early[0].weight[:, 0], state["conv1.weight"].sum(dim=1) / 2)
    file.write_text("cut off")
    with pytest.raises(SystemExit, match="is damaged or holds no weights for ResNet-18"):
        predicted()


def test_imagenets_published_weights_are_downloaded_and_load(tmp_path):
    try:
        fetch(resnet18_weights(tmp_path))
    except InputError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip("needs Hugging Face")
    trunk = Trunk(3, Run("supcon", settings("supcon"), 3, 0, weights=tmp_path))
    assert trunk.early[1].num_batches_tracked > 0


def test_training_as_a_library_is_silent_and_leaves_the_process_as_it_was(tmp_path):
    bundle(tmp_path / "b", LABELS, flows(LABELS))
    (tmp_path / "mine.py").write_text("from sklearn.svm import SVC")
    code = """
import ctypes, logging, os, random, sys
from pathlib import Path
import numpy as np, sklearn.svm, torch, torch._dynamo  # which set variables and draw numbers of their own

def state():
    draws = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    handlers = logging.root.handlers + logging.getLogger("mer_train").handlers
    return list(sys.path), dict(os.environ), torch.get_num_threads(), torch.backends.cudnn.allow_tf32, draws, handlers

class Library(ctypes.CDLL):
    def mallopt(self, *arguments):
        raise AssertionError("malloc was tuned")

ctypes.CDLL = Library
torch.set_num_threads(2)
before = state()
from mer_train.inference import fit_model
from mer_train.experiment import run_experiment
from mer_train.request import Resources, check_request
for method in ("ststnet", "mine:SVC"):
    request = check_request(method, "x", None, "loso", 1, {"epochs": 1})
    run_experiment(Path("b"), request, Path("out"), Resources())
    fit_model(Path("b"), request, 0, Path("model.npz"), Resources())
assert state() == before, [position for position, value in enumerate(state()) if value != before[position]]
"""
    assert run_command([sys.executable, "-c", code], tmp_path) == ""


def test_tf32_is_off_only_inside_full_precision():
    with full_precision():
        assert not torch.backends.cudnn.allow_tf32
        assert not torch.backends.cuda.matmul.allow_tf32
    assert torch.backends.cudnn.allow_tf32
