"""What trains again and what does not: the code hash, and the folds that are kept by content."""

import json
import shutil
import sys

import pytest
from experiments import LABELS, bundle, clip_rows, flows, loso
from helpers import REPO, run

from mer_cache import write_bundle
from mer_cache._shared import code_hash
from mer_cache._shared.errors import InputError
from mer_train.methods import base
from mer_train.storage.inputs_file import inputs_file
from mer_train.workflow import describe


@pytest.fixture
def path(tmp_path):
    return bundle(tmp_path / "b", LABELS, flows(LABELS))


@pytest.fixture
def trained(path, monkeypatch):
    """Runs an experiment with a scratch folder, and says how many folds it trained."""
    fits, fit = [], base.fit
    monkeypatch.setattr(base, "fit", lambda samples, run: fits.append(run) or fit(samples, run))

    def count(*more, method="svm", **named):
        fits.clear()
        loso(path, method, "--scratch", path.parent / "scratch", *more, **named)
        return len(fits)

    return count


def test_names_seeds_and_going_back_train_nothing_twice(path, trained):
    assert trained() == 3
    assert trained(out="renamed") == 0
    assert trained(settings="c=1") == 3
    assert trained() == 0
    assert trained("--seeds=2") == 3
    write_bundle(path.parent / "other", clip_rows(LABELS), {"y": flows(LABELS), "z": 2 * flows(LABELS)})
    shutil.rmtree(path)
    (path.parent / "other").rename(path)
    assert trained(feature="y") == 0
    assert json.loads((path.parent / "out/metrics.json").read_text())["feature"] == "y"
    assert trained(feature="z") == 3


def test_labels_count_and_retrain_discards_only_its_own_folds(path, trained):
    assert [trained(), trained(settings="c=1"), trained("--retrain"), trained(settings="c=1")] == [3, 3, 3, 0]
    next((path.parent / "scratch").glob("*/0-1.npz")).write_text("cut off")
    assert trained() + trained(settings="c=1") == 1
    bundle(path, LABELS[::-1], flows(LABELS))
    assert trained() == 3


def test_a_plug_ins_folds_are_kept(trained):
    assert [trained(method="sklearn.svm:SVC") for _ in range(2)] == [3, 0]


@pytest.mark.parametrize("scratch", [True, False])
def test_two_runs_with_one_key_do_not_disturb_each_other(path, monkeypatch, scratch):
    """The second starts, discards the folds and ends while the first is in its second fold."""
    expected, calls, fit = loso(path, "svm", out="alone")[1], [], base.fit
    more = ["--scratch", path.parent / "scratch"] * scratch

    def interleaved(samples, run):
        calls.append(run)
        if len(calls) == 2:
            assert loso(path, "svm", *more, "--retrain")[1] == expected
        return fit(samples, run)

    monkeypatch.setattr(base, "fit", interleaved)
    assert loso(path, "svm", *more)[1] == expected
    assert len(calls) == 6


def test_the_inputs_of_a_killed_run_are_cleared_by_the_next(tmp_path):
    code = """
import os, pathlib
from mer_train.storage.inputs_file import inputs_file
with inputs_file(pathlib.Path()) as path:
    path.write_text("large")
    os._exit(0)
"""
    run([sys.executable, "-c", code], tmp_path)
    assert list(tmp_path.glob("*/inputs"))
    with inputs_file(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "old", "new", "rescored", "retrained"),
    [
        ("mer_train/methods/registry.py", '    "svm":', '    "new": Method("new"),\n    "svm":', False, False),
        ("mer_train/cli.py", "folder for the results", "where results go", False, False),
        ("mer_train/data/selection.py", "training needs at least", "it takes at least", False, False),
        ("mer_train/progress.py", "were finished", "are done", False, False),
        ("mer_train/evaluation/tables.py", "return ", "return  ", False, False),
        ("mer_train/data/transforms.py", "import numpy", "# A comment.\nimport numpy", False, False),
        ("mer_train/nn/loop.py", "1 << 28", "1 << 27", False, False),
        ("mer_train/evaluation/metrics.py", "2000", "1000", True, False),
        ("mer_train/summary.py", "chance:", "by chance:", True, False),
        ("mer_train/data/transforms.py", "1e-6", "1e-5", True, True),
        ("mer_train/data/tasks.py", '"tense"', '"calm"', True, True),
        ("mer_train/methods/svms.py", '"balanced"', "None", True, True),
        ("mer_train/methods/base.py", "limits=run.threads", "limits=2", True, True),
        ("mer_train/evaluation/protocols.py", '"subject", person', '"subject", video', True, True),
        ("mer_cache/_shared/person_links.py", "^s0+", "^s0", True, True),
        ("mer_cache/_shared/strain.py", "sqrt", "cbrt", True, True),
        ("mer_cache/read.py", 'file["data"][span]', '-file["data"][span]', True, True),
    ],
)
def test_how_far_an_edit_reaches(tmp_path, monkeypatch, trained, file, old, new, rescored, retrained):
    for package in ("mer_cache", "mer_train"):
        shutil.copytree(REPO / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code_hash, "OWN_ROOT", tmp_path)
    before = describe("weights", method="svm", feature="x").code.digest
    trained()
    source = (tmp_path / file).read_text()
    assert old in source
    (tmp_path / file).write_text(source.replace(old, new))
    assert (describe("weights", method="svm", feature="x").code.digest != before) == rescored
    assert trained() == 3 * retrained


def test_a_description(tmp_path):
    one = describe(tmp_path, method="stanet", feature="x", task="three", settings={"epochs": 30})
    assert one == describe(tmp_path, method="stanet", feature="y", task="three", seeds=5)
    assert json.loads(json.dumps(one.identity))["settings"]["size"] == 192
    assert one.network
    assert [weights.path for weights in one.weights] == [tmp_path / "resnet18.a1_in1k.safetensors"]
    assert describe(tmp_path, method="stanet", feature="x", settings={"init": "random"}).weights == []
    for method in ("svn", "mine.py:Net"):
        with pytest.raises(InputError):
            describe(tmp_path, method=method, feature="x")


def test_describing_imports_nothing_heavy():
    code = """
import sys
from mer_train.workflow import describe
for method in ("supcon", "strcn-a", "torchvision.models:resnet18", "sklearn.svm:SVC"):
    describe("weights", method=method, feature="x")
print(*sys.modules)
"""
    assert not set(run([sys.executable, "-c", code], REPO).split()) & {"torch", "sklearn", "h5py", "pyarrow", "tqdm"}
