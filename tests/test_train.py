"""Experiments: their scores, their files, and that nothing held out is trained on."""

import re

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import CLIPS_A_SUBJECT, LABELS, QUICK, bundle, clip_rows, feature, flows, loso
from sklearn import metrics as reference

from mer_cache import write_bundle
from mer_train.data.targets import Target
from mer_train.evaluation import counts
from mer_train.evaluation.metrics import evaluate
from mer_train.methods import base
from mer_train.methods.registry import METHODS

RESNETS = ("supcon", "stanet")  # too slow to learn here: test_methods.py fits each once


@pytest.mark.parametrize("method", [name for name in METHODS if name not in RESNETS])
def test_a_method_learns_and_its_scores_are_those_of_its_pooled_predictions(tmp_path, method):
    metrics, table = loso(bundle(tmp_path / "b", LABELS, feature(QUICK[method][0], LABELS)), method)
    assert (metrics["method"], metrics["subjects"], metrics["note"]) == (method, 3, None)
    assert metrics["uf1"] > 0.8
    rows = table.to_pylist()
    assert len({row["clip_id"] for row in rows}) == len(rows) == len(LABELS)
    assert metrics["accuracy"] == pytest.approx(np.mean([row["label"] == row["predicted"] for row in rows]))
    for row in rows:
        assert row["p_0"] + row["p_1"] + row["p_2"] == pytest.approx(1, abs=1e-5)
        assert row[f"p_{row['predicted']}"] == max(row["p_0"], row["p_1"], row["p_2"])


@pytest.mark.parametrize("method", METHODS)
def test_nothing_of_the_held_out_subject_reaches_its_model(tmp_path, method):
    """Its labels, its other clips and all of its training views change. Its first clip's prediction must not."""
    labels = LABELS[: 2 * CLIPS_A_SUBJECT]
    values = feature(QUICK[method][0], labels)
    views = {"factor=4,crop=top-left": values[..., ::-1].copy()}
    before = loso(bundle(tmp_path / "b", labels, values, views), method)[1].drop_columns("label")
    values[1:6] = values[1:6, :, ::-1] // 2
    views["factor=4,crop=top-left"][:6] = values[6:]
    after = loso(bundle(tmp_path / "b", [2, 2, 2, 2, 0, 1, *labels[6:]], values, views), method)[1]
    assert before.slice(0, 1) == after.drop_columns("label").slice(0, 1)
    assert before.slice(6) != after.drop_columns("label").slice(6)


@pytest.mark.parametrize("method", [name for name in METHODS if name not in RESNETS])
def test_shuffled_labels_score_at_chance(tmp_path, monkeypatch, method):
    monkeypatch.setattr("experiments.CLIPS_A_SUBJECT", 20)  # for few folds
    labels = [0, 1, 2] * 20
    shuffled = np.random.default_rng(0).permutation(labels).tolist()
    path = bundle(tmp_path / "b", shuffled, feature(QUICK[method][0], labels))
    metrics, _ = loso(path, method, settings="batch=40" if METHODS[method].network else "")
    assert metrics["chance"]["uar"] == pytest.approx(1 / 3)
    assert metrics["uar"] == pytest.approx(1 / 3, abs=2.5 * np.sqrt(2 / 9 / len(labels)))


def test_predictions_depend_on_the_seed_and_not_on_the_workers(tmp_path):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    metrics, alone = loso(path, "ststnet", "--seeds", "2", settings="epochs=5")
    assert alone == loso(path, "ststnet", "--seeds", "2", "--workers", "2", settings="epochs=5")[1]
    assert alone["p_0"][:18] != alone["p_0"][18:]
    assert [seed["seed"] for seed in metrics["seeds"]] == [0, 1]


def test_curves_and_heatmaps(tmp_path):
    _, table = loso(bundle(tmp_path / "b", LABELS, flows(LABELS)), "ststnet")
    curves = pq.read_table(tmp_path / "out/curves.parquet").to_pylist()
    assert {row["fold"] for row in curves} == {"d/0", "d/1", "d/2"}
    first, last = (np.mean([row["loss"] for row in curves if row["epoch"] == epoch]) for epoch in (1, 30))
    assert last < first / 2
    with np.load(tmp_path / "out/heatmaps.npz") as file:
        assert file["clip_id"].tolist() == table["clip_id"].to_pylist()
        mean = file["heatmap"].mean(axis=0)
    assert mean[8:16, 8:16].mean() > 1.5 * mean[20:].mean()


@pytest.mark.parametrize(("views", "samples"), [("all", 36), ("terminal", 24), ("main", 12)])
def test_views_are_trained_on_and_never_tested(tmp_path, monkeypatch, views, samples):
    sizes, fit = [], base.fit
    monkeypatch.setattr(base, "fit", lambda given, run: sizes.append(len(given)) or fit(given, run))
    values = flows(LABELS)
    path = bundle(tmp_path / "b", LABELS, values, {"terminal=offset": values, "factor=2": 2 * values})
    assert len(loso(path, "svm", settings=f"views={views}")[1]) == len(LABELS)
    assert sizes == [samples] * 3


def test_an_interrupted_run_goes_on_from_its_finished_folds(tmp_path, monkeypatch, capsys):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    whole = loso(path, "ststnet", out="whole")[1]
    fitted, fit = [], base.fit

    def interrupted(samples, run):
        fitted.append(run.settings.epochs)
        if len(fitted) in (3, 7):
            raise KeyboardInterrupt
        return fit(samples, run)

    monkeypatch.setattr(base, "fit", interrupted)
    scratch = ["--scratch", tmp_path / "scratch"]
    with pytest.raises(SystemExit, match="interrupted"):
        loso(path, "ststnet", *scratch)
    (tmp_path / "out").rmdir()  # as Snakemake does
    assert loso(path, "ststnet", *scratch)[1] == whole
    assert len(fitted) == 4
    assert "2 of 3 folds were finished" in capsys.readouterr().err
    assert loso(path, "ststnet", *scratch)[1] == whole
    assert len(fitted) == 4
    assert {file.suffix for file in (tmp_path / "scratch").glob("*/*")} == {".npz"}
    assert not list((tmp_path / "whole").glob(".*"))

    bundle(path, LABELS, 2 * flows(LABELS))
    with pytest.raises(SystemExit, match="interrupted"):
        loso(path, "ststnet", *scratch)
    loso(path, "ststnet", *scratch, settings="epochs=2")
    assert fitted[7:] == [2, 2, 2]


@pytest.mark.parametrize(("protocol", "folds"), [("loso", 6), ("lovo", 36), ("lodo", 2)])
def test_protocols(tmp_path, monkeypatch, protocol, folds):
    sizes, fit = [], base.fit
    monkeypatch.setattr(base, "fit", lambda given, run: sizes.append(len(given)) or fit(given, run))
    clips = clip_rows(LABELS, "a") + clip_rows(LABELS, "b")
    path = write_bundle(tmp_path / "b", clips, {"x": flows(LABELS * 2)})
    metrics, _ = loso(path, "svm", "--protocol", protocol, settings="size=4")
    assert sizes == [36 - 36 // folds] * folds
    assert (metrics["subjects"], list(metrics["per_dataset"])) == (6, ["a", "b"])


@pytest.mark.parametrize(
    ("corpora", "prefixes", "copied"),
    [
        (["casme2", "casme2"], ["sub0", "sub0"], False),
        (["smic", "smic_e_nir"], ["s0", "s"], False),
        ([None, None], ["p", "p"], True),
        (["casme2", None], ["sub0", "sub0"], True),
    ],
)
def test_one_person_under_two_dataset_names_is_one_fold(tmp_path, corpora, prefixes, copied):
    clips = [
        clip | {"corpus": corpus, "subject": f"{prefix}{clip['subject'] + 1}"}
        for name, corpus, prefix in zip("ab", corpora, prefixes, strict=True)
        for clip in clip_rows(LABELS, name)
    ]
    values = np.concatenate([flows(LABELS)] * 2) if copied else flows(LABELS * 2)
    path = write_bundle(tmp_path / "b", clips, {"x": values})
    metrics, table = loso(path, "svm")
    assert metrics["subjects"] == 3
    assert table["person"][:18] == table["person"][18:]
    with pytest.raises(SystemExit, match="one dataset"):
        loso(path, "svm", "--protocol", "lodo")


def test_a_class_of_one_subject_and_unlabelled_clips(tmp_path):
    metrics, table = loso(bundle(tmp_path / "b", ["lone", None, *LABELS[2:]], flows(LABELS)), "svm")
    assert (metrics["clips"], metrics["clips_left_out"]) == (17, 1)
    assert table["p_lone"][0].as_py() == 0


def scores(labels, predicted, classes):
    return counts.scores(counts.count(*np.eye(classes, dtype=bool)[[labels, predicted]]).sum(axis=0))


def test_scores_agree_with_scikit_learn():
    labels, predicted = np.random.default_rng(0).integers(0, [[4], [3]], (2, 200))
    assert scores(labels, predicted, 4) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(labels, predicted),
            "uf1": reference.f1_score(labels, predicted, average="macro"),
            "uar": reference.recall_score(labels, predicted, average="macro"),
        }
    )


def test_the_interval_is_over_subjects():
    """Ten subjects are all right and ten all wrong, so their many clips do not narrow the interval."""
    labels, subjects = np.tile([0, 1], 1000), np.repeat(np.arange(20), 100)
    predicted = np.where(subjects < 10, labels, 1 - labels)
    true, flags = np.eye(2, dtype=bool)[[labels, predicted]]
    scored = evaluate(Target(["a", "b"], False), true, flags[None], subjects.astype(str), ["d"] * 2000)
    assert scored["interval"]["accuracy"] == pytest.approx([0.3, 0.7], abs=0.051)


def test_scores_of_the_predictions_that_ststnets_authors_logged(shared):
    log = (shared / "megc2019/STSTNet_logfile.txt").read_text()
    labels, predicted = np.array(re.findall(r"^\S+ (\d) (\d)\s*$", log, re.MULTILINE), int).T
    assert len(labels) == 442
    scored = scores(labels, predicted, 3)
    assert (round(scored["uf1"], 4), round(scored["uar"], 4)) == (0.7353, 0.7186)


def megc2019_predictions(tmp_path, shared, method, design_only=False):
    """The labels, the predictions, and whether each clip is of a subject on which `default` was tuned."""
    data = dict(np.load(shared / "megc2019/flow28.npz"))
    data = {name: values[data["design"]] if design_only else values for name, values in data.items()}
    columns = {name: data[name] for name in ("dataset", "subject", "clip", "label")}
    clips = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    table = loso(write_bundle(tmp_path / "b", clips, {"x": data["x"]}), method)[1].to_pydict()
    predicted = dict(zip(table["clip_id"], map(int, table["predicted"]), strict=True))
    ids = ("{dataset}/{subject}/{clip}".format(**clip) for clip in clips)
    return data["label"], np.array([predicted[clip_id] for clip_id in ids]), data["design"]


def test_the_default_model_has_not_changed_on_the_subjects_that_it_was_tuned_on(tmp_path, shared):
    """A regression test only. The model was chosen for this score, so the score is no evidence of its accuracy."""
    labels, predicted, _ = megc2019_predictions(tmp_path, shared, "default", design_only=True)
    assert len(labels) == 226
    assert reference.f1_score(labels, predicted, average="macro") == pytest.approx(0.791, abs=0.01)


@pytest.mark.parametrize(("method", "documented"), [("default", 0.729), ("svm", 0.706)])
def test_the_score_on_the_subjects_that_nothing_was_tuned_on(tmp_path, shared, method, documented):
    labels, predicted, design = megc2019_predictions(tmp_path, shared, method)
    assert (len(labels), np.count_nonzero(~design)) == (442, 216)
    assert reference.f1_score(labels[~design], predicted[~design], average="macro") == pytest.approx(
        documented, abs=0.01
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "svn"], "Did you mean 'svm'"),
        (["--feature", "y"], "no feature 'y'. It has: x"),
        (["--task", "five"], "not defined for the dataset 'd'"),
        (["--protocol", "lovoo"], "Did you mean 'lovo'"),
        (["--set", "cc=1"], "Did you mean 'c'"),
        (["--set", "size=big"], "svm.size: .* integer"),
        (["--set", "c=nan"], "svm.c: .* finite number"),
        (["--set", "views=terminal"], "no kind of view 'terminal'"),
        (["--method", "graph-tcn", "--set", "dropout=1"], "dropout: .* less than 1"),
        (["--method", "graph-tcn"], "cannot use x of d/0/c000: it needs a graph"),
        (["--method", "ststnet", "--device", "cuda:99"], "torch finds"),
        (["--method", "strcn-g", "--set", "rate=1e30", "width=4"], "diverged"),
    ],
)
def test_bad_arguments(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        loso(bundle(tmp_path / "b", LABELS, flows(LABELS)), "svm", *arguments)


def test_one_subject_and_a_damaged_bundle_are_refused(tmp_path):
    path = bundle(tmp_path / "b", LABELS[:6], flows(LABELS[:6]))
    with pytest.raises(SystemExit, match="Leaving one subject out needs at least two"):
        loso(path, "svm")
    with (path / "x.h5").open("r+b") as file:
        file.seek(20000)
        file.write(b"damage")
    with pytest.raises(SystemExit, match="checksum"):
        loso(path, "svm")
