"""The README's commands, run in their order as a new user would: in an empty folder, with the wheel installed."""

import json
import os
import re
import sys
from pathlib import Path

import av
import pytest
from helpers import REPO, code_blocks, run
from long_videos import FPS, OFFSET, ONSET, film, rows_of

from mer_cache import open_bundle
from mer_prep.magnify.weights import SHIPPED_WEIGHTS


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The installed package. Its dependencies are those of the tests."""
    folder = tmp_path_factory.mktemp("installed")
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], REPO)
    [wheel] = folder.glob("*.whl")
    options = ["--no-deps", "--no-index", "--no-compile", "--target", folder / "site"]
    run([sys.executable, "-m", "pip", "install", *options, wheel], folder)
    return folder / "site"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("empty")


@pytest.fixture(scope="module")
def follow(site, folder, tmp_path_factory):
    """Follows the section whose heading starts with the given words, and returns what each command printed."""
    env = {"PATH": f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(site)}
    where = "from mer_prep.pipeline.paths import workflow_folder; print(workflow_folder())"
    assert Path(run([sys.executable, "-c", where], folder, env=env).strip()).is_relative_to(site)
    section = tmp_path_factory.mktemp("readme") / "section.md"

    def follow(heading):
        section.write_text((REPO / "README.md").read_text().split(f"\n## {heading}")[1].split("\n## ")[0])
        printed = []
        for language, code in code_blocks("sh|python|yaml", section):
            if language == "sh":
                printed += [run(["bash", "-c", line], folder, env=env) for line in code.splitlines()]
            elif language == "python":
                (folder / "mine.py").write_text(code)
            else:
                kept, _ = (folder / "my.yaml").read_text().split("\nfeatures:")
                (folder / "my.yaml").write_text(f"{kept}\n{code}")
        assert "Warning" not in "".join(printed)
        for path in re.findall(r"`((?:results|found)/\S+)`", section.read_text()):
            assert (folder / path).exists()
        return printed

    return follow


@pytest.fixture(scope="module")
def first_run(follow):
    return follow("1. ")[-1]


def test_the_wheel_has_the_models_and_profiles(site):
    assert [path.name for path in (site / "mer_prep/magnify").glob("*.safetensors")] == [SHIPPED_WEIGHTS.name]
    assert (site / "mer_prep/face/actions/actions-simulated.npz").is_file()
    assert (site / "mer_prep/_workflow/profiles/slurm/config.yaml").is_file()


def test_a_dataset_becomes_features_and_scores(first_run, folder):
    assert open_bundle(folder / "results/bundles/casme2")["flow"].array().shape == (12, 256, 256, 2)
    assert "UF1" in first_run
    assert "results/reports/bundles/casme2.html" in first_run
    assert len(first_run.splitlines()) < 60


def test_a_video_becomes_events(follow, folder):
    frames = film(1)
    with av.open(folder / "interview.mp4", "w") as video:
        stream = video.add_stream("libx264", FPS, {"crf": "16", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
            video.mux(stream.encode(frame))
    follow("2. ")
    [event] = rows_of(folder / "found/events.csv")
    assert ONSET < int(event["apex"]) < OFFSET
    assert event["aus"] == "1+2"


def test_a_users_model_is_compared_with_the_baseline(first_run, follow, folder):
    _, table = follow("3. ")
    assert json.loads((folder / "my-net/metrics.json").read_text())["method"] == "mine:Net"
    assert re.search(r"baseline(.|\n)*my-net|my-net(.|\n)*baseline", table)


def test_a_second_flow_is_all_that_is_computed(first_run, follow, folder):
    second_run, table, _ = follow("Change the config")
    computed = [set(re.findall(r"\n  (\w+) of casme2: 4 subjects", text)) for text in (first_run, second_run)]
    assert computed == [{"landmarks", "faces", "apex", "flow"}, {"tvl1"}]
    assert "resuming: 4 of 4 folds" in (folder / "results/logs/experiments/baseline.log").read_text()
    assert "with-tvl1" in table
    assert (folder / "casme2.zip").is_file()
