"""The default model through `mer-train`: action units, several flows, and folds that share their work."""

import csv
import os

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import LABELS, bundle, clip_rows, flows, loso, options, train
from scipy.spatial.distance import cdist
from sklearn.metrics import f1_score

from mer_cache import write_bundle
from mer_cache._shared.action_units import UNITS
from mer_train.methods import default, default_kernels, kernel_ridge

# Where each unit moves a 40×32 face, and how.
ACTIONS = {4: (np.s_[2:8, 8:24], [0, 1]), 12: (np.s_[24:32, 4:12], [-1, -1]), 17: (np.s_[32:38, 12:20], [0, -1])}


def coded_clips(subjects):
    """AU7 is in every clip, AU1 in the first subject's alone, and most units in none."""
    random = np.random.default_rng(0)
    clips = clip_rows(random.choice(3, 6 * subjects, p=[0.6, 0.3, 0.1]).tolist())
    values = random.normal(0, 0.2, (len(clips), 40, 32, 2)).astype(np.float32)
    for clip, flow in zip(clips, values, strict=True):
        units = [unit for unit in ACTIONS if random.random() < 0.4]
        for place, motion in map(ACTIONS.get, units):
            flow[place] += motion
        clip["aus"] = "+".join(map(str, [7, *units, *[1] * (clip["subject"] == 0)]))
    return clips, values


def probabilities(table):
    return np.column_stack([table[name] for name in table.column_names if name.startswith("p_")])


def test_units_are_learnt_also_beside_those_that_are_in_all_clips_or_in_none(tmp_path):
    clips, values = coded_clips(6)
    table = loso(write_bundle(tmp_path / "b", clips, {"x": values}), "default", "--task=aus")[1]
    predicted = dict(zip(UNITS, probabilities(table).T >= 0.5, strict=True))
    for unit in set(UNITS) - {1}:
        assert predicted[unit].tolist() == [str(unit) in clip["aus"].split("+") for clip in clips]
    assert not predicted[1][:6].any()


@pytest.mark.parametrize("task", [[], ["--task=aus"]])
def test_folds_that_share_work_predict_as_a_saved_model_does(tmp_path, monkeypatch, task):
    monkeypatch.setattr(kernel_ridge, "FEW_SAMPLES", 0)
    monkeypatch.setattr(default, "PREDICTED_AT_ONCE", 4)
    clips, values = coded_clips(9)
    paths = {
        name: write_bundle(tmp_path / name, clips[rows], {"x": values[rows], "y": values[rows, ::-1]})
        for name, rows in {"all": np.s_[:], "known": np.s_[6:], "new": np.s_[:6]}.items()
    }
    shared = loso(paths["all"], "default", *task, feature="x,y")[1]
    train("fit", paths["known"], *options("default", feature="x,y"), *task, "--out", tmp_path / "model.npz")
    train("predict", tmp_path / "model.npz", paths["new"], "--out", tmp_path / "predicted")
    alone = pq.read_table(tmp_path / "predicted/predictions.parquet")
    np.testing.assert_allclose(probabilities(shared)[:6], probabilities(alone), atol=1e-5)


def test_a_search_whose_folds_share_work_leaks_no_bit_through_the_choices_of_other_folds(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "FEW_SAMPLES", 0)
    clips, values = coded_clips(12)
    changed = [clip | {"label": 2} for clip in clips[:6]] + clips[6:]
    before, after = (
        probabilities(loso(write_bundle(tmp_path / "b", rows, {"x": values}), "default", "--search=falloff=1,9")[1])
        for rows in (clips, changed)
    )
    assert (before == after).all(axis=1).tolist() == [True] * 6 + [False] * 66


def test_the_kernel_of_several_flows_is_the_mean_of_theirs(monkeypatch):
    monkeypatch.setattr(default_kernels, "BLOCK", 4)
    each = np.stack([default.prepare(flow) for flow in flows(LABELS)]).reshape(2, 9, 2, -1)
    expected = 0
    for halves in each.reshape(2, 18, -1):
        sums = np.exp(-1.5 * cdist(halves, halves, "sqeuclidean")).reshape(9, 2, 9, 2).sum(axis=(1, 3))
        expected += sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal())) / 2
    both = np.concatenate(each, axis=1)
    for second in (both, both.copy()):
        np.testing.assert_allclose(default_kernels.class_kernel(both, second, 3), expected, atol=1e-5)


def test_samples_whose_kernel_cannot_fit_are_refused(tmp_path, monkeypatch):
    sysconf = os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda name: 10 if name == "SC_PHYS_PAGES" else sysconf(name))
    with pytest.raises(SystemExit, match=r"For 18 samples .* views=main"):
        loso(bundle(tmp_path / "b", LABELS, flows(LABELS)), "default")


def test_real_action_units_of_the_subjects_that_the_model_was_not_tuned_on(tmp_path, shared):
    with (shared / "au/megc2019_au_labels.csv").open(newline="") as file:
        rows = {"{dataset}/{subject}/{clip}".format(**row): row for row in csv.DictReader(file)}
    clips = [
        {key: row[key] for key in ("dataset", "subject", "clip")} | {"aus": row["au_text"]} for row in rows.values()
    ]
    values = np.load(shared / "megc2019/flow28.npz")["x"][[int(row["index"]) for row in rows.values()]]
    table = loso(write_bundle(tmp_path / "b", clips, {"x": values}), "default", "--task=aus")[1]
    other = table.filter([rows[clip_id]["design"] == "False" for clip_id in table["clip_id"].to_pylist()])
    assert (len(table), len(other)) == (278, 135)
    true = [[str(unit) in label.split("+") for unit in UNITS] for label in other["label"].to_pylist()]
    assert f1_score(true, probabilities(other) >= 0.5, average="macro") == pytest.approx(0.626, abs=0.01)
