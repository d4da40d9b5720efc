import csv
import io
import shutil

import numpy as np
import pytest
from experiments import bundle, flows, loso, train

from mer_train.evaluation.compare import comparison
from mer_train.evaluation.comparison_tables import compare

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
