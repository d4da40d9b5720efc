"""Settings that are chosen inside each fold."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import LABELS, bundle, flows, loso, options, train
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.optim.lr_scheduler import CosineAnnealingLR

from mer_train import cross_validate
from mer_train.methods import base
from mer_train.request import check_request
from mer_train.storage.model_file import load_model

MANY = [0, 1, 2] * 8


def noisy(labels, deviation=6):
    return flows(labels) + np.random.default_rng(2).normal(0, deviation, (len(labels), 40, 32, 2)).astype(np.float32)


def test_the_choices_are_those_of_scikit_learns_nested_loop(tmp_path):
    random, labels, alphas = np.random.default_rng(3), np.array([0, 1, 2] * 10), [0.01, 10, 1000]
    values, people = random.normal(size=(30, 12)) + np.eye(12)[labels], np.arange(30) // 6
    results = cross_validate(bundle(tmp_path / "b", labels, values), RidgeClassifier, "x", search={"alpha": alphas})

    def scaled(alpha):
        return make_pipeline(StandardScaler(), RidgeClassifier(alpha))

    for person, choice in enumerate(results.scores["choices"]):
        x, y, groups = (array[people != person] for array in (values, labels, people))
        inner = [cross_val_predict(scaled(alpha), x, y, groups=groups, cv=LeaveOneGroupOut()) for alpha in alphas]
        found = [f1_score(y, predicted, average="macro") for predicted in inner]
        best = alphas[np.argmax(found)]
        assert choice == {
            "seed": 0,
            "fold": f"d/{person}",
            "uf1": pytest.approx(max(found)),
            "settings": {"alpha": best},
        }
        expected = scaled(best).fit(x, y).predict(values[people == person])
        assert results.predictions["predicted"].to_pylist()[6 * person :][:6] == list(map(str, expected))
    assert len({choice["settings"]["alpha"] for choice in results.scores["choices"]}) > 1


@pytest.mark.parametrize(
    ("method", "search"),
    [
        ("default", ["ridge=0.01,1,100", "falloff=1,5"]),
        ("svm", ["size=4,12", "c=0.1,10"]),
        ("rcn-a", ["epochs=1..4"]),
    ],
)
def test_a_held_out_subjects_labels_and_other_clips_change_neither_their_choice_nor_their_predictions(
    tmp_path, method, search
):
    def first_fold(labels, values):
        path, fixed = bundle(tmp_path / "b", labels, values), {"size": 12, "width": 4} if method == "rcn-a" else {}
        results = cross_validate(path, method, "x", settings=fixed, search=dict(s.split("=") for s in search))
        return results.scores["choices"][0], results.predictions.drop_columns("label")

    values = noisy(MANY)
    choice, before = first_fold(MANY, values)
    values[1:6] = values[1:6, ::-1]
    again, after = first_fold([2, 2, 1, 2, 0, 1, *MANY[6:]], values)
    assert (again, after.slice(0, 1)) == (choice, before.slice(0, 1))
    assert after.slice(6) != before.slice(6)


class Small(nn.Sequential):
    def __init__(self, classes):
        super().__init__(nn.Flatten(), nn.Dropout(0.3), nn.LazyLinear(classes))


class Annealed(Small):
    def schedule(self, optimizer, epochs):
        return CosineAnnealingLR(optimizer, epochs)


@pytest.mark.parametrize(("method", "trainings"), [("ststnet", 4), (Small, 4), (Annealed, 10)])
def test_epochs_are_read_off_one_training_where_that_equals_training_for_each(tmp_path, monkeypatch, method, trainings):
    path, fits, fit = bundle(tmp_path / "b", MANY, noisy(MANY, 3)), [], base.fit
    predictions, predict = [], base.predict

    def searched():
        fits.clear(), predictions.clear()
        results = cross_validate(path, method, "x", settings={"rate": 0.003}, search={"epochs": [1, 3, 6]}, fold="0")
        return results.scores["choices"], sorted(each.probabilities.tobytes() for each in predictions)

    monkeypatch.setattr(base, "predict", lambda *given: predictions.append(predict(*given)) or predictions[-1])
    monkeypatch.setattr(base, "fit", lambda samples, run: fits.append(run) or fit(samples, run))
    quickly = searched()
    assert len(fits) == trainings
    monkeypatch.setattr(base, "fit", lambda samples, run: fit(samples, base.Run(**vars(run) | {"after_epoch": None})))
    assert searched() == quickly


def test_choices_are_recorded_kept_repeated_and_saved(tmp_path, capsys):
    path = bundle(tmp_path / "b", MANY, flows(MANY))
    words = ["--search", "size=1,8", "--scratch", tmp_path / "folds"]
    metrics, table = loso(path, "svm", *words)
    assert (metrics["search"], metrics["settings"]) == ({"size": [1, 8]}, {"views": "all", "c": 10})
    chosen = [choice["settings"]["size"] for choice in metrics["choices"]]
    assert f"chosen: size, with the number of folds that chose each value: {chosen[0]} (" in capsys.readouterr().out
    assert loso(path, "svm", *words) == (metrics, table)
    assert "4 of 4 folds were finished" in capsys.readouterr().err
    train("repeat", tmp_path / "out", path, "--out", tmp_path / "again", "--workers=1")
    assert json.loads((tmp_path / "again/metrics.json").read_text()) == metrics
    assert pq.read_table(tmp_path / "again/predictions.parquet") == table
    train("fit", path, *options("default"), "--search", "falloff=1e-9,3", "--out", tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz")[0].settings["falloff"] == 3


def test_a_value_that_diverges_is_not_chosen(tmp_path):
    path, small = bundle(tmp_path / "b", LABELS, flows(LABELS)), {"width": 4, "layers": 1, "epochs": 3, "shrink": 4}
    results = cross_validate(path, "strcn-g", "x", settings=small, search={"rate": [1e30, 0.01]}, fold="0")
    assert results.scores["choices"][0]["settings"] == {"rate": 0.01}


@pytest.mark.parametrize(
    ("text", "values"),
    [("1,2, 2", [1, 2]), ("3..5", [3, 4, 5]), ("(8, 8),(4,)", [[8, 8], [4]]), ('["a,b", null]', ["a,b", None])],
)
def test_how_values_are_written(text, values):
    assert check_request("mine:Net", "x", search={"key": text}).search == {"key": values}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--search", "c=1,2", "--set", "c=3"], "both set and searched"),
        (["--search", "c=1,2", "--search", "c=3"], "names a setting twice"),
        (["--search", "c=1,-2"], "svm.c: .* greater than 0"),
        (["--search", "cc=1,2"], "Did you mean 'c'"),
        (["--search", "c="], "needs values for c"),
        (["--search", "c=1..999999999"], "at most 1,000 combinations"),
        (["--search", "c=1,2"], "each fold needs at least two"),
    ],
)
def test_a_bad_search(tmp_path, words, message):
    with pytest.raises(SystemExit, match=message):
        loso(bundle(tmp_path / "b", LABELS[:12], flows(LABELS[:12])), "svm", *words)
