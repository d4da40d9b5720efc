"""Which clips an experiment trains on and tests, and with which labels."""

import re

import numpy as np
import pytest
from experiments import LABELS, bundle, clip_rows, flows, loso, options, train

from mer_cache import FeatureRows, Row, write_bundle
from mer_train import cross_validate
from mer_train.evaluation.compare import comparison
from mer_train.methods import base

EMOTIONS = ["happiness", "disgust", "Surprise", "negative", "positive", "fear"] * 3


@pytest.fixture
def three_datasets(tmp_path):
    clips = [clip for name in "abc" for clip in clip_rows(LABELS, name)]
    return write_bundle(tmp_path / "b", clips, {"x": flows(LABELS * 3)})


@pytest.fixture
def trained(monkeypatch):
    """The number of samples of each training."""
    sizes, fit = [], base.fit
    monkeypatch.setattr(base, "fit", lambda samples, run: sizes.append(len(samples)) or fit(samples, run))
    return sizes


@pytest.mark.parametrize(
    ("words", "sizes", "tested"),
    [
        ("--train=a --test=b", [18], "b"),
        ("--test=b", [36], "b"),
        ("--train=a", [18], "bc"),
        ("--train=a,b --test=b", [30] * 3, "b"),
    ],
)
def test_training_on_some_datasets_and_testing_on_others(three_datasets, trained, words, sizes, tested):
    metrics, table = loso(three_datasets, "svm", *words.split())
    assert trained == sizes
    assert {clip_id[0] for clip_id in table["clip_id"].to_pylist()} == set(tested)
    assert (metrics["clips"], metrics["subjects"]) == (18 * len(tested), 3 * len(tested))
    assert metrics["interval"]["uf1"] == [1, 1]
    assert " to " in comparison([three_datasets.parent / "out"])[0]["protocol"]
    assert loso(three_datasets, "svm", *words.split())[0] == metrics


def test_a_person_in_both_datasets_is_not_trained_on(tmp_path, trained):
    clips = [clip | {"corpus": "casme2"} for clip in clip_rows(LABELS, "a") + clip_rows(LABELS[:6], "b")]
    path = write_bundle(tmp_path / "b", clips, {"x": flows(LABELS + LABELS[:6])})
    loso(path, "svm", "--test=b")
    assert trained == [12]
    with pytest.raises(SystemExit, match="show the same people"):
        loso(path, "svm", "--test=a")


def test_datasets_with_other_names_for_their_classes_are_refused(tmp_path):
    clips = clip_rows(["joy", "fear"] * 3, "a") + clip_rows(["happy", "fear"] * 3, "b")
    path = write_bundle(tmp_path / "b", clips, {"x": flows([0, 1] * 6)})
    with pytest.raises(SystemExit, match="classes that no training clip has: happy"):
        loso(path, "svm", "--test=b")
    assert loso(path, "svm", "--test=b", "--task=joy=good,happy=good,fear=bad")[0]["uf1"] == 1


def test_one_fold_alone_is_that_fold_and_replaces_no_experiment(tmp_path, trained, capsys):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    whole = loso(path, "svm", "--scratch", tmp_path / "folds")[1]
    for _ in range(2):
        assert loso(path, "svm", "--scratch", tmp_path / "folds", "--fold=1", out="one")[1] == whole.slice(6, 6)
    assert len(trained) == 5
    assert "6 clips, 1 subject, 3 classes\nonly one fold: d/1" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="holds a complete experiment"):
        loso(path, "svm", "--fold=1")


def test_a_task_keeps_labels_that_are_its_classes_and_names_the_rest(tmp_path, capsys):
    path = bundle(tmp_path / "b", EMOTIONS, flows(LABELS), dataset="casme2")
    metrics, _ = loso(path, "svm", "--task=three")
    assert {name: row["clips"] for name, row in metrics["per_class"].items()} == {
        "negative": 6,
        "positive": 6,
        "surprise": 3,
    }
    assert metrics["labels_left_out"] == {"fear": 3}
    train("fit", path, *options("svm"), "--task=three", "--out", tmp_path / "model.npz")
    assert capsys.readouterr().out.count("left out: 3 clips without a label in this task: fear (3)") == 2


@pytest.mark.parametrize(
    ("dataset", "task", "offered"),
    [
        ("casme2", [], ["three, four, five."]),
        ("mmew", [], ["three, four."]),
        ("casme2", ["--task=three"], []),
        ("mine", [], []),
    ],
)
def test_the_summary_names_a_published_datasets_tasks_if_none_was_given(tmp_path, capsys, dataset, task, offered):
    path = bundle(tmp_path / "b", EMOTIONS, flows(LABELS), dataset=dataset)
    for _ in range(2):  # the second run must recognise the summary of the first
        loso(path, "svm", *task)
        assert re.findall(r"^no task: .*choose a task: (.*)", capsys.readouterr().out, re.MULTILINE) == offered


def test_a_map_of_labels_goes_through_to_a_repeat_and_a_saved_model(tmp_path, capsys):
    path, task = bundle(tmp_path / "b", EMOTIONS, flows(LABELS)), "--task=happiness=good,disgust=bad,surprise=bad"
    metrics, table = loso(path, "svm", task)
    assert table["label"].to_pylist() == ["good", "bad", "bad"] * 3
    assert table == cross_validate(path, "svm", "x", task=metrics["task"]).predictions
    train("repeat", tmp_path / "out", path, "--out", tmp_path / "again", "--workers=1")
    train("fit", path, *options("svm"), task, "--out", tmp_path / "model.npz")
    new = bundle(tmp_path / "new", EMOTIONS[:3], 2 * flows(LABELS[:3]), dataset="e")
    train("predict", tmp_path / "model.npz", new, "--out", tmp_path / "predicted")
    printed = capsys.readouterr().out
    assert "The scores are the same" in printed
    assert "on 3 labelled clips of new subjects: accuracy 1.000" in printed


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--task=hapiness=a,fear=b", "no label 'hapiness'. Did you mean 'happiness'"),
        ("--task=fear=a,fear=b", "two classes"),
        ("--task=fear=a,disgust", "gives the label 'disgust' no class"),
        ("--task=fear=a,disgust=a", "two different labels.* other clips are labelled happiness, Surprise"),
        ("--test=e", "no dataset 'e'"),
        ("--test=d", "no labelled clip is left to train on"),
        ("--fold=7", "no fold '7'"),
        ("--feature=x", "the feature x is given twice"),
    ],
)
def test_bad_requests(tmp_path, word, message):
    with pytest.raises(SystemExit, match=message):
        loso(bundle(tmp_path / "b", EMOTIONS, flows(LABELS)), "svm", word)


def test_frame_numbers_and_hundreds_of_classes_are_refused(tmp_path):
    rows = [Row(f"d/{i // 6}/c{i:03}", i) for i in range(18)]
    path = write_bundle(tmp_path / "b", clip_rows(LABELS), {"x": FeatureRows(rows, units="source frame number")})
    with pytest.raises(SystemExit, match="holds frame numbers"):
        loso(path, "svm")
    with pytest.raises(SystemExit, match="450 different labels, and the limit is 100"):
        loso(write_bundle(tmp_path / "c", clip_rows(range(450)), {"x": np.eye(450, 3)}), "default")
