"""`--task aus`: any number of action units in a clip."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import LABELS, QUICK, bundle, feature, flows, loso, options, train
from sklearn import metrics as reference
from sklearn.preprocessing import MultiLabelBinarizer

from mer_train import cross_validate
from mer_train.evaluation.compare import comparison
from mer_train.methods.registry import METHODS

UNITS = "1 2 4 5 6 7 9 10 12 14 15 17".split()  # noqa: SIM905
CELLS, READ = ("R4+7B+17", "7+L12+17", "1+2+38+17"), ("4+7+17", "7+12+17", "1+2+17")
AUS = [CELLS[label] for label in LABELS]
PLUGINS = {
    "sklearn.linear_model:LogisticRegression": "",
    "sklearn.svm:SVC": "",
    "sklearn.ensemble:RandomForestClassifier": "n_estimators=30 size=4",
    "sklearn.linear_model:RidgeClassifier": "",
}
LONGER = {"ststnet": "epochs=60", "rcn-a": "rate=0.3", "strcn-a": "rate=0.3", "strcn-g": "rate=0.3"}


@pytest.mark.parametrize("method", [*METHODS, *PLUGINS])
def test_a_method_learns_units_and_sees_none_of_the_held_out_subjects(tmp_path, method):
    values = feature(QUICK.get(method, ["flow"])[0], LABELS)
    settings = (PLUGINS | LONGER | {"graph-tcn": "rate=0.03"}).get(method, "")

    def first_fold(aus):
        path = bundle(tmp_path / "b", [None] * 18, values, aus=aus)
        return loso(path, method, "--task=aus", "--fold=0", settings=settings)

    metrics, before = first_fold(AUS)
    assert before["label"].to_pylist() == [*READ] * 2
    if method not in ("supcon", "stanet"):  # which are too slow to learn here
        assert metrics["uf1"] > 0.85
    after = first_fold(["9", "4", "24", "12+14", "9", "1", *AUS[6:]])[1]
    assert before.drop_columns("label") == after.drop_columns("label")


def test_the_scores_are_scikit_learns_and_uncoded_clips_are_named(tmp_path, capsys):
    random = np.random.default_rng(0)
    aus = ["+".join(random.choice(UNITS, random.integers(1, 6), replace=False)) for _ in range(44)]
    path = bundle(tmp_path / "b", ["a"] * 48, flows([0] * 48), aus=["24", "?", None, "", *aus])
    metrics, table = loso(path, "svm", "--task=aus", settings="c=0.5")
    true, predicted = (
        MultiLabelBinarizer(classes=UNITS).fit_transform([filter(None, text.split("+")) for text in texts.to_pylist()])
        for texts in (table["label"], table["predicted"])
    )
    assert 0 < predicted.mean() < 1
    np.testing.assert_array_equal(predicted.T, [table[f"p_{unit}"].to_numpy() >= 0.5 for unit in UNITS])
    assert metrics["uf1"] == pytest.approx(reference.f1_score(true, predicted, average="macro"))
    assert metrics["accuracy"] == pytest.approx(reference.accuracy_score(true, predicted))
    assert metrics["chance"]["uf1"] == pytest.approx(reference.f1_score(true, np.ones_like(true), average="macro"))
    assert comparison([tmp_path / "out"])[0]["uf1"] == pytest.approx(metrics["uf1"])
    assert (metrics["clips"], table["label"][0].as_py()) == (45, "")
    printed = capsys.readouterr().out
    assert f"mean F1 {metrics['uf1']:.3f}" in printed
    assert "left out: 3 clips without a label in this task: no label (2), ? (1)" in printed
    loso(path, "svm", "--task=aus")  # it knows its own files


@pytest.mark.parametrize("method", ["default", "svm", "ststnet"])
def test_a_saved_model_predicts_units_as_its_fold_did(tmp_path, capsys, method):
    values = flows(LABELS)
    everyone = bundle(tmp_path / "all", LABELS, values, aus=AUS)
    expected = loso(everyone, method, "--task=aus", "--fold=2")[1]
    known = bundle(tmp_path / "known", LABELS[:12], values[:12], aus=AUS[:12])
    train("fit", known, *options(method), "--task=aus", "--out", tmp_path / "model.npz")
    train("predict", tmp_path / "model.npz", everyone, "--device=cpu", "--out", tmp_path / "predicted")
    table = pq.read_table(tmp_path / "predicted/predictions.parquet").slice(12)
    assert table.select(["label", "predicted"]) == expected.select(["label", "predicted"])
    np.testing.assert_allclose(table["p_4"], expected["p_4"], atol=1e-5)
    assert "on 6 labelled clips of new subjects: mean F1" in capsys.readouterr().out


def test_a_search_for_units_does_not_leak(tmp_path):
    def first_fold(aus):
        path = bundle(tmp_path / "b", LABELS, flows(LABELS), aus=aus)
        results = cross_validate(path, "default", "x", task="aus", search={"ridge": [0.1, 100]})
        return results.scores["choices"][0], results.predictions.drop_columns("label").slice(0, 6)

    assert first_fold(AUS) == first_fold(["9", "4", "24", "12+14", "9", "1", *AUS[6:]])


def test_a_bundle_with_no_units(tmp_path):
    with pytest.raises(SystemExit, match="no clip has action units"):
        loso(bundle(tmp_path / "b", LABELS, flows(LABELS)), "svm", "--task=aus")
