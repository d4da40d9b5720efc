import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn import metrics as reference

from mer_cache import write_bundle
from mer_cache.strain import strain
from mer_train.catalog import METHODS
from mer_train.cli import main
from mer_train.inputs import flow_image
from mer_train.metrics import confusion, scores

QUICK = {"svm": [], "ststnet": ["--set", "epochs=30", "--set", "rate=0.003"]}


def flows(labels):
    """Noise with a patch that moves in the class's own direction."""
    values = np.random.default_rng(0).normal(0, 0.3, (len(labels), 40, 32, 2)).astype(np.float32)
    for value, label in zip(values, labels, strict=True):
        value[10:25, 8:20] += [np.cos(2 * label), np.sin(2 * label)]
    return values


def bundle(path, labels, values):
    clips = [{"dataset": "d", "subject": i // 6, "clip": f"c{i:02}", "label": v} for i, v in enumerate(labels)]
    return write_bundle(path, clips, {"x": values})


def loso(path, method, *more):
    out = path.parent / "out"
    main(["loso", str(path), "--method", method, "--feature", "x", "--out", str(out), "--workers", "1", *more])
    return json.loads((out / "metrics.json").read_text()), pq.read_table(out / "predictions.parquet")


LABELS = [0, 1, 2] * 8


@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_and_its_scores_are_those_of_its_pooled_predictions(tmp_path, method):
    metrics, table = loso(bundle(tmp_path / "b", LABELS, flows(LABELS)), method, "--seeds", "2", *QUICK[method])
    assert (metrics["method"], metrics["subjects"], metrics["note"]) == (method, 4, None)
    assert metrics["uf1"] > 0.9
    rows = table.to_pylist()
    assert len({(row["clip_id"], row["seed"]) for row in rows}) == len(rows) == 48
    assert metrics["accuracy"] == pytest.approx(np.mean([row["label"] == row["predicted"] for row in rows]))
    for row in rows:
        assert row["p_0"] + row["p_1"] + row["p_2"] == pytest.approx(1, abs=1e-5)
        assert row[f"p_{row['predicted']}"] == max(row["p_0"], row["p_1"], row["p_2"])


@pytest.mark.parametrize("method", METHODS)
def test_nothing_of_the_held_out_subject_reaches_its_model(tmp_path, method):
    values = flows(LABELS)
    before = loso(bundle(tmp_path / "b", LABELS, values), method, *QUICK[method])[1]
    values[1:6] = 50 * values[1:6] ** 2
    after = loso(bundle(tmp_path / "b", [2] * 6 + LABELS[6:], values), method, *QUICK[method])[1]
    assert before.drop_columns("label").slice(0, 1) == after.drop_columns("label").slice(0, 1)


def test_predictions_do_not_depend_on_the_workers(tmp_path):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    assert loso(path, "ststnet", *QUICK["ststnet"])[1] == loso(path, "ststnet", *QUICK["ststnet"], "--workers", "2")[1]


def test_a_class_of_one_subject_and_unlabelled_clips(tmp_path):
    metrics, table = loso(bundle(tmp_path / "b", ["lone", None, *LABELS[2:]], flows(LABELS)), "svm")
    assert (metrics["clips"], metrics["clips_left_out"]) == (23, 1)
    assert table["p_lone"][0].as_py() == 0


def test_scores_agree_with_scikit_learn():
    labels, predicted = np.random.default_rng(0).integers(0, [[4], [3]], (2, 200))
    assert scores(confusion(labels, predicted, 4)) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(labels, predicted),
            "uf1": reference.f1_score(labels, predicted, average="macro"),
            "uar": reference.recall_score(labels, predicted, average="macro"),
        }
    )


def test_flow_images():
    y, x = np.mgrid[:56, :84]
    flow = np.dstack([0.03 * x + 0.02 * y, 0.04 * y])
    np.testing.assert_allclose(strain(flow), np.sqrt(0.03**2 + 0.04**2 + 0.5 * 0.02**2))
    means = flow.reshape(28, 2, 28, 3, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(flow_image(flow, 28)[..., :2], means / np.sqrt((means**2).mean()), atol=1e-4)
    ready = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    np.testing.assert_array_equal(flow_image(ready, 28), ready)


def test_the_svm_on_real_megc2019_inputs(tmp_path, shared):
    data = np.load(shared / "megc2019/flow28.npz")
    design = data["design"]
    columns = {name: data[name][design] for name in ("dataset", "subject", "clip", "label")}
    clips = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    metrics, _ = loso(write_bundle(tmp_path / "b", clips, {"x": data["x"][design]}), "svm")
    assert (metrics["clips"], metrics["subjects"]) == (226, 34)
    assert metrics["uf1"] > 0.6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "svn"], "Did you mean 'svm'"),
        (["--feature", "y"], "no feature 'y'. It has: x"),
        (["--task", "five"], "but not for d"),
        (["--set", "cc=1"], "Did you mean 'c'"),
        (["--set", "size=big"], "size must be a whole number"),
    ],
)
def test_bad_arguments(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        loso(bundle(tmp_path / "b", LABELS, flows(LABELS)), "svm", *arguments)


def test_one_subject_and_a_damaged_bundle_are_refused(tmp_path):
    path = bundle(tmp_path / "b", LABELS[:6], flows(LABELS[:6]))
    with pytest.raises(SystemExit, match="at least two of each"):
        loso(path, "svm")
    with (path / "x.h5").open("r+b") as file:
        file.seek(20000)
        file.write(b"damage")
    with pytest.raises(SystemExit, match="checksum"):
        loso(path, "svm")
