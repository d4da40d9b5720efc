"""An experiment's keys, from the config through the trainer's command to the page."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import LABELS, clip_rows, flows
from pages import parse

import mer_train.workflow
from mer_cache import FeatureRows, Row, write_bundle
from mer_prep.config.load import load_config
from mer_prep.pipeline import results
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.training import train
from mer_prep.report.experiment import write_experiment_report

NAMES, UNITS = ["joy", "a=b, <i>", "fear"], ["6+12", "4+7", "1+2"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an experiment's job on a made-up bundle, and returns its metrics and its report."""
    monkeypatch.chdir(tmp_path)
    clips = [*clip_rows(LABELS, "demo"), *clip_rows(LABELS, "other")]
    for clip in clips:
        clip |= {"label": NAMES[clip["label"]], "aus": UNITS[clip["label"]]}
    clips[0]["aus"] = "9+17"
    ids = ["{dataset}/{subject}/{clip}".format(**clip) for clip in clips]
    values = {"flow": flows(LABELS * 2), "apex_landmarks": np.random.default_rng(0).normal(size=(len(ids), 68, 2))}
    write_bundle("results/bundles/b", clips, {k: FeatureRows(map(Row, ids, v)) for k, v in values.items()})

    def run(**keys):
        small = {"reader": "synthetic", "subjects": 1, "clips": 1}
        user = {
            "datasets": {"demo": small, "other": small},
            "bundles": {"b": {"datasets": ["demo", "other"], "features": list(values)}},
            "experiments": {"e": {"bundle": "b", "method": "svm", "feature": "flow"} | keys},
        }
        plan = Plan(load_config(user))
        arguments = results.experiment(plan, "e", mer_train.workflow).arguments
        train(arguments["command"], [*arguments["words"], "--workers=1"], "e")
        write_experiment_report("e", "b", [], "", "e.html")
        metrics = json.loads(Path("e/metrics.json").read_text())
        assert results.description(plan, "e", mer_train.workflow).identity.items() <= metrics.items()
        return metrics, parse(Path("e.html"))

    return run


def rows(section):
    return [row.texts("th") + row.texts("td") for row in section.all("tr")[1:]]


def test_several_features_own_classes_and_another_dataset(run):
    task = {"joy": "good", "a=b, <i>": "<i>bad"}
    metrics, page = run(feature=["flow", "apex_landmarks"], task=task, train=["demo"], test="other", set={"c": 2})
    assert (metrics["task"], metrics["train"], metrics["test"], metrics["clips"]) == (task, ["demo"], ["other"], 12)
    text = " ".join(page.texts("p"))
    assert "svm on flow and apex_landmarks of the bundle b: 12 clips, 3 subjects, 2 classes." in text
    assert "Trained on demo, and tested on other." in text
    assert "By label: fear (12)." in text
    assert "a=b, <i> → <i>bad" in text


def test_the_choices_of_a_search_are_shown_by_fold(run):
    metrics, page = run(search={"c": [1e-6, 10], "size": "8..9"})
    assert metrics["search"] == {"c": [1e-6, 10], "size": [8, 9]}
    assert len(metrics["choices"]) == 6
    assert [row[:4] for row in rows(page.section("Search"))] == [
        [choice["fold"], *map(str, choice["settings"].values()), f"{choice['uf1']:.3f}"]
        for choice in metrics["choices"]
    ]


def test_action_units_have_their_own_scores_and_mistakes(run):
    metrics, page = run(task="aus")
    assert page.texts("h2")[0] == "Mean F1"
    assert page.section("Mean F1").texts("p")[0] == f"{metrics['uf1']:.3f}"
    assert "Confusion matrix" not in page.texts("h2")
    units = {row[0]: row[1:5] for row in rows(page.section("Action units"))}
    assert units["AU4"] == ["12", *(f"{metrics['per_class']['4'][key]:.3f}" for key in ("precision", "recall", "f1"))]
    assert units["AU9"] == ["1", "0.000", "0.000", "0.000"]
    assert units["AU15"] == ["0", "–", "–", "–"]
    mistakes = {row[0]: row[1:3] for row in rows(page.section("Mistakes"))}
    predictions = pq.read_table("e/predictions.parquet").to_pylist()
    assert mistakes.keys() == {row["clip_id"] for row in predictions if row["label"] != row["predicted"]}
    assert mistakes["demo/0/c000"] == ["9+17", "6+12"]
