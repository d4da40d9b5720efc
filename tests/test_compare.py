import csv
import io
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import bundle, clip_rows, flows, loso, train
from helpers import REPO
from scipy.stats import permutation_test
from sklearn.metrics import f1_score, recall_score

from mer_cache import write_bundle
from mer_train.evaluation.compare import comparison
from mer_train.evaluation.comparison_tables import compare
from mer_train.evaluation.significance import holm

LABELS = [0, 1, 2] * 16
ODD = "=a_b|c&d"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A weak experiment, its twin, a strong one, and one with other labels."""
    root, values = tmp_path_factory.mktemp("compared"), flows(LABELS)
    weak = bundle(root / "b", LABELS, values + np.random.default_rng(1).normal(0, 12, values.shape))
    loso(weak, "svm", out="weak")
    loso(weak, "svm", "--seeds", "2", out="twin")
    loso(bundle(root / "b", LABELS, values), "svm", out=ODD)
    loso(bundle(root / "b", LABELS[::-1], values), "svm", out="other")
    return [root / name for name in ("weak", "twin", ODD, "other")]


def test_differences_are_paired_and_only_between_like_experiments(folders):
    weak, twin, strong, other = comparison(folders)
    assert weak["uf1_high"] - weak["uf1_low"] > 0.1
    assert [twin[f"uf1_difference{end}"] for end in ("", "_low", "_high")] == pytest.approx([0, 0, 0])
    assert strong["uf1_difference"] == pytest.approx(strong["uf1"] - weak["uf1"])
    assert 0 < strong["uf1_difference_low"] < strong["uf1_difference"] < strong["uf1_difference_high"]
    assert [record["baseline"] for record in (weak, twin, strong, other)] == [None, "weak", "weak", None]


def test_a_name_stays_text_in_every_format(folders, tmp_path):
    assert f"\n{ODD}  " in compare(folders, "text")
    assert r"| =a\_b\|c\&d | svm |" in compare(folders, "markdown")
    assert list(csv.DictReader(io.StringIO(compare(folders, "csv"))))[2]["experiment"] == f"'{ODD}"
    train("compare", *folders, "--out", tmp_path / "table.tex")
    assert r"=a\_b\textbar{}c\&d & svm &" in (tmp_path / "table.tex").read_text()


def test_a_folder_that_is_no_experiment(folders, tmp_path):
    with pytest.raises(SystemExit, match="not the folder of a finished experiment"):
        train("compare", folders[0], tmp_path)
    (tmp_path / "metrics.json").write_bytes((folders[0] / "metrics.json").read_bytes())
    (tmp_path / "predictions.parquet").write_text("cut off")
    with pytest.raises(SystemExit, match="is damaged"):
        train("compare", tmp_path)


@pytest.mark.parametrize("form", ["text", "markdown", "latex", "csv"])
def test_an_outdated_experiment_is_marked(folders, tmp_path, form):
    old = shutil.copytree(folders[0], tmp_path / "old")
    assert "earlier data" not in compare([folders[1], old], form)
    (old / "OUTDATED.txt").write_text("")
    table = compare([folders[1], old], form)
    assert table.count("these scores are from earlier data or settings") == 1
    if form == "csv":
        assert [row["outdated"] for row in csv.DictReader(io.StringIO(table))] == ["False", "True"]
    else:
        assert table.count("(outdated)") == table.count("old (outdated)") == 1


def test_p_values_are_scipys_and_are_corrected_for_their_number(folders):
    weak, strong = (pq.read_table(folders[n] / "predictions.parquet")["predicted"].to_numpy() for n in (0, 2))
    subjects = np.concatenate([weak, strong]).astype(int).reshape(16, 6)

    def difference(*sides):
        first, second = (f1_score(LABELS, subjects[side.astype(int)].ravel(), average="macro") for side in sides)
        return first - second

    exact = permutation_test((np.arange(8), np.arange(8, 16)), difference, permutation_type="samples").pvalue
    _, twin, many, _ = comparison(folders)
    assert 0 < exact < 0.1
    assert comparison([folders[0], folders[2]])[1]["p_holm"] == many["p"] == pytest.approx(exact, abs=0.005)
    assert (twin["p_holm"], many["p_holm"]) == (1, 2 * many["p"])
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_only_the_settings_that_differ_are_columns(tmp_path):
    for name, flow, method, more in (
        ("a", "dis", "svm", []),
        ("b", "tvl1", "svm", ["--set=c=1"]),
        ("c", "dis", "default", []),
    ):
        recipe = [{"stage": "crop", "settings": {"size": 64}}, {"stage": "flow", "settings": {"method": flow}}]
        loso(bundle(tmp_path / "bundle", LABELS[:18], flows(LABELS[:18]), recipe=recipe), method, *more, out=name)
    lines = compare([tmp_path / name for name in "abc"], "markdown").splitlines()
    assert lines[0].startswith("| Experiment | Method | Feature | c | flow.method | Task |")
    assert [line.split(" | ")[3:5] for line in lines[2:5]] == [["10.0", "dis"], ["1.0", "tvl1"], ["", "dis"]]


def test_the_megc_table_has_each_dataset_in_the_challenges_order(tmp_path):
    corpora = {"a": "samm", "b": "casme2", "c": "smic"}
    clips = [clip | {"corpus": corpus} for name, corpus in corpora.items() for clip in clip_rows(LABELS[:12], name)]
    values = flows(LABELS[:36]) + np.random.default_rng(1).normal(0, 8, (36, 40, 32, 2))
    table = loso(write_bundle(tmp_path / "b", clips, {"x": values}), "svm")[1]
    expected = [
        f"{score(part['label'].to_pylist(), part['predicted'].to_pylist(), average='macro'):.3f}"
        for part in (table, table.slice(24), table.slice(12, 12), table.slice(0, 12))
        for score in (f1_score, recall_score)
    ]
    header, _, row = compare([tmp_path / "out"], "markdown").split("\n\n")[1].splitlines()
    titles = [f"{part} {score}" for part in ("All", "SMIC", "CASME II", "SAMM") for score in ("UF1", "UAR")]
    assert (header, row) == (f"| Experiment | {' | '.join(titles)} |", f"| out | {' | '.join(expected)} |")
    for name in ("table.tex", "table.csv") * 2:
        train("compare", tmp_path / "out", "--out", tmp_path / name)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_results_of_earlier_releases_are_compared_repeated_and_replaced(tmp_path, capsys, release):
    old, values = shutil.copytree(REPO / "tests/data/results" / release, tmp_path / "old"), flows(LABELS[:18])
    path = bundle(tmp_path / "b", LABELS[:18], values + np.random.default_rng(1).normal(0, 9, values.shape))
    train("repeat", old, path, "--out", tmp_path / "new", "--workers=1")
    assert "The scores are the same" in capsys.readouterr().out
    then, now = comparison([old, tmp_path / "new"])
    assert then["uf1"] == pytest.approx(json.loads((old / "metrics.json").read_text())["uf1"])
    assert (then["uf1_high"], now["uf1_difference"], now["baseline"]) == (now["uf1_high"], 0, "old")
    assert not [key for key in now if key.startswith("setting:")]
    assert loso(path, "svm", out="old")[0]["uf1"] == pytest.approx(then["uf1"])
