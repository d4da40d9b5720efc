"""The manual's commands, run as a reader would run them, and its links."""

import csv
import fnmatch
import inspect
import io
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from experiments import train
from helpers import PAGES, REPO, code_blocks, decode, run, snakemake, write_video

from mer_cache import open_bundle
from mer_prep.config.load import lineage, load_config
from mer_prep.datasets.synthetic.layouts import write_dataset

DOWNLOADS = {"CASME": "casme", "CASME2": "casme2", "SAMM": "samm", "SMIC": "smic"}
ENV = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
ENV["OMP_NUM_THREADS"] = "1"  # or each of several workers would import torch


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A working folder, with synthetic downloads in `data`."""
    folder = tmp_path_factory.mktemp("manual")
    for name, layout in DOWNLOADS.items():
        write_dataset(folder / "data" / name, layout, subjects=2, clips=3, frames=5, seed=0)
        shutil.rmtree(folder / "data" / name / "landmarks")
    return folder


def follow(page, folder, config=None):
    """Run a page's commands, and save its YAML as `config`. Returns what each command printed."""
    printed = []
    for language, code in code_blocks("sh|yaml" if config else "sh", REPO / page):
        block = code.replace("/data/", "data/")
        if language == "yaml":
            (folder / config).write_text(block)
        else:
            printed += [command(line, folder) for line in block.splitlines()]
    return printed


def command(line, folder):
    """The trainer runs in this process, which has its slow imports already. test_readme.py runs it as a command."""
    name, *words = shlex.split(line, comments=True)
    if name != "mer-train":
        return run(["bash", "-c", line], folder, env=ENV)
    with chdir(folder), redirect_stdout(io.StringIO()) as printed, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setattr(sys, "path", list(sys.path))
        train(*words)
    sys.modules.pop("mine", None)
    return printed.getvalue()


def test_a_folder_of_videos_gets_predictions(folder):
    (folder / "videos/ann").mkdir(parents=True)
    frames = sorted(min(folder.glob("data/CASME2/*selected/sub01/*")).iterdir())
    write_video(folder / "videos/ann/first.avi", [decode(file.read_bytes()) for file in frames])
    follow("docs/predictions.md", folder, "clips.yaml")
    [row] = csv.DictReader((folder / "predicted/predictions.csv").read_text("utf-8-sig").splitlines())
    assert row["clip_id"] == "mine/ann/first"
    assert row["predicted"] in {"negative", "positive", "surprise"}


def test_the_pages_that_use_the_demo(tmp_path):
    small = {"datasets": {"demo": {"subjects": 3, "clips": 3, "frames": 5}}}
    snakemake(tmp_path, small, "results/experiments/demo-svm", "results/experiments/demo-ststnet", "--cores=1")
    assert "The scores are the same" in follow("docs/training.md", tmp_path)[-1]

    saved = code_blocks("python|yaml", REPO / "docs/own-model.md")
    for name, (_, code) in zip(("mine.py", "two_streams.py", "two_streams.yaml"), saved, strict=False):
        (tmp_path / name).write_text(code + yaml.safe_dump(small) * name.endswith("yaml"))
    plain, two_streams, one_fold = follow("docs/own-model.md", tmp_path)
    assert "UF1" in plain
    assert "only one fold: demo/s01" in one_fold
    assert "two_streams:TwoStreams on flow,apex_face" in two_streams
    choices = json.loads((tmp_path / "results/experiments/two-streams/metrics.json").read_text())["choices"]
    assert [sorted(choice["settings"]) for choice in choices] == [["epochs", "weight"]] * 3

    follow("docs/bundles.md", tmp_path)
    assert (tmp_path / "their-scores/metrics.json").is_file()
    assert open_bundle(tmp_path / "received/shared").features == ["apex", "flow"]


@pytest.mark.parametrize("paper", ["stanet", "strcn", "supcon", "graph-tcn"])
def test_a_papers_command_plans_the_experiments_that_its_table_compares(folder, paper):
    [block] = [code for _, code in code_blocks("sh", REPO / "docs/papers.md") if f"examples/{paper}.yaml" in code]
    start, compare = block.splitlines()
    (folder / "examples").mkdir(exist_ok=True)
    example = (REPO / f"examples/{paper}.yaml").read_text()
    (folder / f"examples/{paper}.yaml").write_text(example.replace("/data/", "data/"))
    planned = run(["bash", "-c", start.replace("mer-prep run", "mer-prep run -n")], folder, env=ENV)
    compared = fnmatch.filter(re.findall(r"\n  (results/\S+)", planned), compare.split()[-1])
    assert len(compared) == {"stanet": 12, "strcn": 19, "supcon": 12, "graph-tcn": 10}[paper]


@pytest.mark.parametrize("paper", ["stanet", "strcn", "supcon", "graph-tcn", "papers-demo"])
def test_a_papers_features_have_fan_a_flat_head_and_no_mask(paper):
    example = yaml.safe_load((REPO / f"examples/{paper}.yaml").read_text())
    config = load_config({"features": example["features"]})
    bundled = {name for bundle in example["bundles"].values() for name in bundle["features"]}
    for steps in ([config.features[step] for step in lineage(config, name)] for name in bundled):
        assert (steps[0].method, steps[1].head) == ("fan", "flat")
        assert not any(getattr(step, "mask", False) for step in steps)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[1:]} == set(re.findall(r"^\| \[.*\]\(docs/(\S+)\)", PAGES[0].read_text(), re.M))


@pytest.mark.parametrize("package", ["mer_prep", "mer_cache", "mer_train"])
def test_the_reference_has_every_public_name_with_its_arguments(package):
    module = import_module(package)
    part = (REPO / "docs/python.md").read_text().split(f"\n## `{package}`\n")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^### `(\w+)`", part, re.M)) == module.__all__
    calls = {call.partition("(")[0]: call for call in re.findall(r"```text\n(.*?)\n```", part, re.S)}
    assert {name for name in module.__all__ if inspect.isfunction(getattr(module, name))} <= set(calls)

    def arguments(function):
        for argument in inspect.signature(function).parameters.values():
            default = {"<factory>": {}}.get(repr(argument.default), argument.default)
            yield argument.name, argument.kind, str(default)

    for name, call in calls.items():
        exec(f"def {call}: ...", documented := {})
        assert list(arguments(documented[name])) == list(arguments(getattr(module, name)))
