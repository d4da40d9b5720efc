"""No `--out` of mer-train replaces a file that is not its own."""

import pytest
from experiments import LABELS, bundle, flows, loso, options, train

from mer_train import experiment
from mer_train.methods import base


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    path = bundle(root / "b", LABELS, flows(LABELS))
    loso(path, "svm")
    train("fit", path, *options("svm"), "--out", root / "model.npz")
    return {
        "loso": ["loso", path, *options("svm"), "--seeds=2", "--protocol=lovo", "--workers=1"],
        "repeat": ["repeat", root / "out", path, "--workers=1"],
        "fit": ["fit", path, *options("svm")],
        "predict": ["predict", root / "model.npz", path],
        "compare": ["compare", root / "out"],
    }


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "out", "theirs"),
    [
        *(("loso", "", name) for name in ("metrics.json", "predictions.parquet", "curves.parquet", "heatmaps.npz")),
        ("repeat", "", "summary.txt"),
        ("predict", "", "predictions.csv"),
        ("predict", "", "predictions.parquet"),
        *((command, "clips.csv", "clips.csv") for command in ("loso", "predict", "fit", "compare")),
        ("compare", "clips.csv/table.md", "clips.csv"),
    ],
)
def test_a_users_file_is_refused_before_any_training(tmp_path, monkeypatch, commands, command, out, theirs):
    monkeypatch.delattr(base, "fit")
    (tmp_path / theirs).write_text("subject,clip,path\n")
    with pytest.raises(SystemExit, match=rf"{theirs} (exists and )?is not"):
        train(*commands[command], "--out", tmp_path / out)
    assert [path.name for path in tmp_path.iterdir()] == [theirs]
    assert (tmp_path / theirs).read_text() == "subject,clip,path\n"


@pytest.mark.parametrize(
    ("command", "out"),
    [
        *((command, "") for command in ("loso", "repeat", "predict")),
        ("fit", "model.npz"),
        *(("compare", f"table.{suffix}") for suffix in ("txt", "md", "tex", "csv")),
    ],
)
def test_a_command_runs_again_and_leaves_other_files(tmp_path, commands, command, out):
    (tmp_path / "figure.pdf").write_text("mine")
    train(*commands[command], "--out", tmp_path / out)
    first = contents(tmp_path)
    train(*commands[command], "--out", tmp_path / out)
    assert {path.name for path in tmp_path.iterdir()} == set(first)
    assert (tmp_path / "figure.pdf").read_text() == "mine"


@pytest.mark.parametrize(("command", "out", "edited"), [("compare", "a.md", "a.md"), ("repeat", "", "summary.txt")])
def test_text_that_the_user_added_to_is_theirs(tmp_path, commands, command, out, edited):
    train(*commands[command], "--out", tmp_path / out)
    with (tmp_path / edited).open("a") as file:
        file.write("We conclude that it works.\n")
    with pytest.raises(SystemExit, match="will not be overwritten"):
        train(*commands[command], "--out", tmp_path / out)


def test_a_summary_and_a_table_in_the_words_of_earlier_releases_are_still_ours(tmp_path, commands):
    (tmp_path / "summary.txt").write_text(
        "svm on x: accuracy 0.167, UF1 0.170, UAR 0.167\n"
        "6 clips, 1 subjects, 3 classes\n"
        "left out: 3 of the clips, as not in the task: fear (3)\n"
        "chosen: size, with the number of folds: 8 (3)\n"
        "One video was left out at a time: its subject's other clips were trained on, which flatters the scores.\n"
    )
    (tmp_path / "table.txt").write_text(
        "Experiment  Method  Feature\n"
        "± is the deviation over seeds. Brackets hold a 95% bootstrap interval over subjects. "
        "A difference is paired, from the first experiment on the same clips, labels and protocol.\n",
        "utf-8",
    )
    before = contents(tmp_path)
    train(*commands["repeat"], "--out", tmp_path)
    train(*commands["compare"], "--out", tmp_path / "table.txt")
    assert not before.items() & contents(tmp_path).items()


def test_an_experiment_does_not_replace_predictions_and_nothing_goes_into_the_bundle(tmp_path, commands):
    train(*commands["predict"], "--out", tmp_path)
    with pytest.raises(SystemExit, match="holds a saved model's predictions"):
        train(*commands["loso"], "--out", tmp_path)
    for command in ("loso", "fit", "predict"):
        with pytest.raises(SystemExit, match="inside the bundle"):
            train(*commands[command], "--out", commands["loso"][1] / "new")


def test_results_are_replaced_only_by_complete_ones(tmp_path, monkeypatch):
    path, write = bundle(tmp_path / "b", LABELS, flows(LABELS)), experiment.write_results
    loso(path, "ststnet", settings="epochs=1")
    before = contents(tmp_path / "out")

    def fail(*arguments):
        write(*arguments)
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="No space"):
        patch.setattr(experiment, "write_results", fail)
        loso(path, "svm")
    assert contents(tmp_path / "out") == before
    loso(path, "svm")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(before) - {"heatmaps.npz"}
