"""Models that plug in by import path."""

import re
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import LABELS, bundle, flows, loso, options, train
from helpers import REPO, code_blocks, run, snakemake

from mer_train.workflow import describe


def described(method):
    return describe("weights", method=method, feature="x")


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A bundle, in a working folder that has the docs' `mine.py`."""
    (tmp_path / "mine.py").write_text(code_blocks("python", REPO / "docs/own-model.md")[0][1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield bundle(tmp_path / "b", LABELS, flows(LABELS))
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("mine:Net", "filters=4 epochs=20 rate=0.01"),
        ("sklearn.ensemble:RandomForestClassifier", "n_estimators=15"),
        ("sklearn.svm:SVC", "kernel=linear"),
    ],
)
def test_it_learns_repeats_and_sees_no_held_out_label(path, method, settings):
    metrics, before = loso(path, method, settings=settings)
    assert metrics["uf1"] > 0.9
    after = loso(bundle(path, [2] * 6 + LABELS[6:], flows(LABELS)), method, settings=settings)[1]
    assert before.drop_columns("label").slice(0, 6) == after.drop_columns("label").slice(0, 6)


def test_a_file_cannot_choose_the_code_that_runs(path, capsys):
    train("fit", path, *options("mine:Net", "epochs=20 rate=0.01"), "--out", "model.npz")
    loso(path, "mine:Net", settings="epochs=1")
    for words in (["predict", "model.npz"], ["repeat", "out"]):
        with pytest.raises(SystemExit, match="--trust"):
            train(*words, path, "--out", "new")
    train("predict", "model.npz", path, "--out", "new", "--trust", "mine:Net")
    assert "0 6, 1 6, 2 6" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("mine.py:Net", "", "not an import path"),
        ("yours:Net", "", "cannot be imported"),
        ("mine:Nett", "", "no class or function 'Nett'"),
        ("mine.Net", "", "Name your own model as module:name"),
        ("mine:Net", "filtres=3", "has no argument 'filtres'. Did you mean 'filters'"),
        ("mine:Net", "lr=0.1", r"has no argument 'lr'.* `rate` \(the learning rate\)"),
        ("torch.nn:Linear", "", "missing a required argument: 'in_features'. Give the value with --set"),
        ("builtins:object", "", "returned object. It must return a torch.nn.Module"),
        ("sklearn.svm:SVC", "kernel=lineer", "has an invalid setting"),
        ("torch.nn:Flatten", "", "each of the 3 classes"),
        ("sklearn.linear_model:Ridge", "", "Use a classifier"),
    ],
)
def test_faults(path, method, settings, message):
    with pytest.raises(SystemExit, match=message):
        loso(path, method, settings=settings)


def test_a_network_that_is_already_built_is_refused(path):
    with (path.parent / "mine.py").open("a") as file:
        file.write("model = Net((3, 28, 28), 3)")
    with pytest.raises(SystemExit, match="each fold needs a new model, so give the class Net"):
        loso(path, "mine:model")


def test_a_network_that_expects_channels_last_ends_with_the_layout_that_it_got(path):
    with (path.parent / "mine.py").open("a") as file:
        file.write("def last(shape, classes): return Net(shape[::-1], classes)")
    with pytest.raises(RuntimeError, match=r"to have 28 channels.*\n.*shape \(2, 3, 28, 28\).\n.*channels first"):
        loso(path, "mine:last")


def test_its_sources_follow_imports_and_ignore_comments(path):
    (path.parent / "parts").mkdir()
    (path.parent / "mine.py").write_text("import numpy\nfrom parts.head import Net  # mine\n")
    (path.parent / "parts/head.py").write_text("from . import sizes\n")
    (path.parent / "parts/sizes.py").write_text("WIDTH = 3\n")
    sys.path.append(str(path.parent))
    before = described("mine:Net").code
    own = {file.relative_to(path.parent).as_posix() for file in before.files if file.is_relative_to(path.parent)}
    assert own == {"mine.py", "parts/head.py", "parts/sizes.py"}
    (path.parent / "parts/sizes.py").write_text("WIDTH = 3  # of the head\n")
    assert described("mine:Net").code == before
    (path.parent / "parts/sizes.py").write_text("WIDTH = 4\n")
    assert described("mine:Net").code.digest != before.digest


def test_the_workflow_reruns_it_when_its_source_changes(path):
    source = path.parent / "nearest.py"
    source.write_text("from sklearn.neighbors import KNeighborsClassifier as K\ndef build(): return K(1)\n")
    config = {
        "datasets": {"demo": {"subjects": 2, "clips": 3, "frames": 5}},
        "features": {"faces": {"size": 64}},
        "experiments": {"mine": {"bundle": "demo", "method": "nearest:build", "feature": "flow"}},
    }
    target = ["results/experiments/mine", "--cores", "1"]
    assert "nearest:build on flow" in snakemake(path.parent, config, *target)
    source.write_text(source.read_text() + "# no change\n")
    assert "Nothing to be done" in snakemake(path.parent, config, *target, "-n")
    source.write_text(source.read_text().replace("K(1)", "K(2)"))
    assert re.findall(r"^(?:local)?rule (\w+):", snakemake(path.parent, config, *target, "-n"), re.M) == ["experiment"]


def test_a_plug_in_gets_the_loops_settings_that_it_names(path):
    (path.parent / "mine.py").write_text(
        """
from sklearn.svm import SVC
from torch import nn

seen = {}

def estimator(size, epochs=1, rate=0.5, batch=1):
    seen["estimator"] = size, epochs, rate, batch
    return SVC()

def network(classes, size=28, epochs=1):
    seen["network"] = size, epochs
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(classes))
"""
    )
    for name in ("estimator", "network"):
        loso(path, f"mine:{name}", settings="size=8 epochs=7 rate=0.1 batch=4")
    assert sys.modules["mine"].seen == {"estimator": (8, 7, 0.1, 4), "network": (8, 7)}
    loso(path, "mine:estimator", settings="epochs=100")
    assert sys.modules["mine"].seen["estimator"] == (28, 100, 0.5, 1)

    # Models that 0.4 saved are built as they were then.
    for name, expected in (("estimator", (28, 7, 0.5, 1)), ("network", (28, 1))):
        train("fit", path, *options(f"mine:{name}", "epochs=7"), "--out", f"{name}.npz")
        arrays = dict(np.load(f"{name}.npz"))
        arrays.pop("model/groups", None)
        about = arrays["about"].tobytes().replace(b"_passed", b"_stated")
        np.savez(f"{name}.npz", **arrays | {"about": np.frombuffer(about, np.uint8)})
        train("predict", f"{name}.npz", path, "--out", name, "--trust", f"mine:{name}")
        assert sys.modules["mine"].seen[name] == expected


@pytest.mark.parametrize(
    ("code", "network"),
    [
        ("from sklearn.svm import SVC", False),
        ("def Net():\n    import torch.nn", True),
        ("from helper import Net", True),
        ("from torchvision.models import resnet18", True),
        ("import ptlflow", True),
        ("from mer_train.nn.layers import Dropout", True),
    ],
)
def test_it_is_a_network_only_if_its_code_needs_torch(path, code, network):
    (path.parent / "mine.py").write_text(code)
    (path.parent / "helper.py").write_text("import torch")
    sys.path.append(str(path.parent))
    assert described("mine:Net").network == network
    assert not described("sklearn.ensemble:RandomForestClassifier").network


def test_a_network_whose_import_of_torch_cannot_be_seen_is_still_trained_and_seeded(path):
    (path.parent / "mine.py").write_text(
        """
def Net(classes):
    nn = __import__("torch").nn
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 28 * 28, classes))
"""
    )
    words = ["loso", "b", *options("mine:Net", "epochs=1"), "--workers=1", "--out=fresh"]
    run([sys.executable, "-c", "from mer_train.cli import main; main()", *words], path.parent)
    assert pq.read_table("fresh/predictions.parquet") == loso(path, "mine:Net", settings="epochs=1")[1]


@pytest.mark.parametrize("error", [TypeError, ValueError, RuntimeError, MemoryError])
@pytest.mark.parametrize(("parent", "method"), [("SVC", "__init__"), ("SVC", "fit"), ("PReLU", "forward")])
def test_a_programming_error_or_lack_of_memory_keeps_its_traceback(path, error, parent, method):
    (path.parent / "mine.py").write_text(
        f"""
from sklearn.svm import SVC
from torch.nn import PReLU

class Mine({parent}):
    def {method}(self, *arguments):
        raise {error.__name__}("mine")
"""
    )
    with pytest.raises(error) as failure:
        loso(path, "mine:Mine")
    assert failure.value.args == ("mine",)


def test_a_file_that_it_cannot_open_shows_where(path):
    (path.parent / "mine.py").write_text("def Net():\n    open('missing.pt')")
    with pytest.raises(RuntimeError, match="mine:Net failed") as failure:
        loso(path, "mine:Net")
    assert isinstance(failure.value.__cause__, FileNotFoundError)
