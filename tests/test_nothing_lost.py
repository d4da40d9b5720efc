"""A result is replaced only by a complete new one, and nothing that a user has written is deleted."""

import shutil
import sys
from pathlib import Path

import pytest
from helpers import edit_sheet, own_config, run, snakemake
from reruns import EXPERIMENT, computed_in, errors, stored

from mer_cache import verify_bundle
from mer_cache._shared.errors import InputError
from mer_prep.cli import main
from mer_prep.pipeline.publishing import is_published, publish

CONFIG = own_config(experiments={"base": {"bundle": "mine", "method": "svm", "feature": "flow"}})


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, pristine_videos):
    folder = tmp_path_factory.mktemp("first")
    shutil.copytree(pristine_videos, folder / "videos")
    snakemake(folder, CONFIG)
    return folder


@pytest.fixture
def folder(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run, tmp_path / "copy"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path / "copy"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_failed_run_keeps_the_results_and_says_that_they_are_old(folder):
    bundle, scores = (contents(folder / "results" / name) for name in ("bundles/mine", "experiments/base"))
    shutil.rmtree(folder / "results/.store")
    (folder / "unplugged").mkdir()
    for subject in ("s01", "s02"):
        shutil.move(folder / "videos" / subject, folder / "unplugged")
    printed = snakemake(folder, CONFIG, succeeds=False)
    assert contents(folder / "results/bundles/mine") == bundle
    assert contents(folder / "results/experiments/base").items() > scores.items()
    for name in ("bundles/mine", "experiments/base", "reports/bundles/mine.html"):
        assert f"out of date: results/{name} " in printed
    compare = [sys.executable, "-c", "from mer_train.cli import main; main()", "compare", "results/experiments/base"]
    assert "outdated" in run(compare, folder).lower()
    with pytest.raises(SystemExit, match="not clear what it needs"):
        main(["clean", "--configfile", "my.yaml", "--delete"])

    for subject in ("s01", "s02"):
        shutil.move(folder / "unplugged" / subject, folder / "videos")
    snakemake(folder, CONFIG, EXPERIMENT)
    assert contents(folder / "results/experiments/base") == scores


def test_a_users_file_stops_the_run_before_any_work(folder):
    (figure := folder / "results/experiments/base/.figure.pdf").write_text("mine")
    assert "Nothing to be done" in snakemake(folder, CONFIG)
    edit_sheet(folder / "videos/clips.csv", lambda rows: rows[0].update(label="contempt"))
    assert ".figure.pdf would be deleted" in errors(snakemake(folder, CONFIG, succeeds=False))[-1]
    figure.rename(folder / "figure.pdf")
    snakemake(folder, CONFIG, EXPERIMENT)
    assert "contempt" in (folder / EXPERIMENT / "metrics.json").read_text()


def test_lost_receipts_do_not_stop_a_run(folder):
    shutil.rmtree(folder / "results/.state")
    snakemake(folder, CONFIG)
    assert verify_bundle(folder / "results/bundles/mine") == []


def write(text, output):
    if text == "fail":
        raise InputError("it failed.")
    (folder := Path(output)).mkdir()
    (folder / "result.txt").write_text(text)


def published(text):
    path = Path("results/bundles/x")
    publish(path, text, f"{__name__}:write", {"text": text}, {})
    assert is_published(path, text)
    return path


@pytest.mark.parametrize("receipt", [True, False])
@pytest.mark.parametrize("name", ["result.txt", "notes.txt", ".hidden", "deep/model.pt"])
def test_a_file_that_was_added_or_edited_is_never_replaced(tmp_path, monkeypatch, name, receipt):
    monkeypatch.chdir(tmp_path)
    path = published("first")
    (path / name).parent.mkdir(exist_ok=True)
    with (path / name).open("a") as file:
        file.write("my note")
    if not receipt:
        shutil.rmtree("results/.state")
    before = contents(path.parent)
    for text in ("first", "second"):
        with pytest.raises(InputError, match="would be deleted"):
            published(text)
    assert contents(path.parent) == before


def test_a_result_survives_a_failed_job_and_is_repaired_when_it_was_cut_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = published("first")
    with pytest.raises(InputError, match="it failed"):
        published("fail")
    assert is_published(path, "first")
    (path / "result.txt").write_text("fi")
    assert not is_published(path, "first")
    assert [*contents(published("first")).values()] == [b"first"]
    assert [*contents(published("second").parent).values()] == [b"second"]


def test_clean_frees_only_what_no_given_config_needs(folder, capsys):
    shutil.copyfile("my.yaml", "old.yaml")
    [old] = stored(folder, "flow", "s01")
    changed = CONFIG | {"features": CONFIG["features"] | {"flow": {"method": "dis"}}}
    snakemake(folder, changed, EXPERIMENT)
    (old.parent / "mine.h5").write_text("mine")
    before = contents(folder / "results")

    def clean(*arguments):
        main(["clean", "--configfile", "my.yaml", *arguments])
        return capsys.readouterr().out

    assert clean("old.yaml", "--delete") == "There is nothing to free.\n"
    assert "results/.store/flow: 2 no longer needed" in clean()
    assert {path for path in before if ".state" not in path.parts} <= contents(folder / "results").keys()
    assert "Freed" in clean("--delete")
    gone = before.keys() - contents(folder / "results").keys()
    assert {path.parts[1] for path in gone} == {"flow", "preview", "folds"}
    assert [path.name for path in old.parent.iterdir()] == ["mine.h5"]
    assert len(stored(folder, "preview", "s01")) == 1  # the preview of the apex, which has not changed

    shutil.rmtree(folder / "results/logs")
    for name in ("bundles", "experiments", "reports"):
        shutil.rmtree(folder / "results" / name)
    snakemake(folder, changed, EXPERIMENT)
    assert computed_in(folder) == set()
    assert "resuming: 2 of 2" in (folder / "results/logs/experiments/base.log").read_text()


def test_check_estimates_the_disk_space(folder, capsys):
    main(["check", "--configfile", "my.yaml"])
    estimate = float(capsys.readouterr().out.split("disk space: about ")[1].split(" MB")[0])
    assert estimate == pytest.approx(sum(map(len, contents(folder / "results").values())) / 1e6, rel=0.25)


def test_folders_named_after_profiles_do_not_stop_a_run(folder):
    (folder / "default").mkdir()
    command = [sys.executable, "-c", "from mer_prep.cli import main; main()", "run", "--configfile", "my.yaml"]
    assert "Nothing to be done" in run(command, folder)
