"""Reports, as the workflow makes them."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import REPO, own_config, snakemake
from pages import parse
from reruns import Finished, install, jobs

from mer_prep.report.experiment import write_experiment_report

MARKUP = "</script><img src=x onerror=alert(1)>\"'&lt; {{ 7 }} 王"
CONFIG = own_config(experiments={"base": {"bundle": "mine", "method": "svm", "feature": "flow"}})
RESULTS = {"bundles/mine", "experiments/base"}
REPORTS = {f"reports/{name}" for name in RESULTS}


def page(done, name):
    return parse(done.folder / f"results/reports/{name}.html")


def previews(done):
    return {path: path.stat().st_mtime_ns for path in done.folder.glob("results/.store/preview/*/*.h5")}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, pristine_videos):
    done = Finished(tmp_path_factory.mktemp("reports"), CONFIG)
    done.code.symlink_to(REPO)
    shutil.copytree(pristine_videos, done.folder / "videos")
    first, *others = done.frames("s02/clip03")
    for frame in others:
        shutil.copyfile(first, frame)

    def rename(rows):
        rows[0].update(clip=MARKUP, aus=MARKUP, apex="")
        for row in rows:
            row["label"] = row["label"].replace("happiness", MARKUP)
            row["subject"] = row["subject"].replace("s01", MARKUP)

    done.edit_rows(rename)
    done.rerun("results/bundles/mine")
    assert not (done.folder / "results/reports").exists()
    # An experiment's page links to its bundle's, so asking for it gives both.
    assert done.rerun("results/reports/experiments/base.html") == REPORTS | {"experiments/base"}
    return done


@pytest.fixture
def done(first_run, tmp_path):
    shutil.copytree(first_run.folder, tmp_path / "copy", symlinks=True)
    return Finished(tmp_path / "copy", json.loads(json.dumps(CONFIG)))


def test_every_clip_is_shown_and_the_still_one_comes_first(first_run):
    cards, clips = page(first_run, "bundles/mine").all("article"), first_run.bundle().clips
    assert cards[0].texts("h3") == ["mine/s02/clip03"]
    assert "No motion" in cards[0].texts("b")
    assert sum("No motion" in card.texts("b") for card in cards) == 1
    by_name = {card.texts("h3")[0]: card for card in cards}
    assert len(cards) == len(clips) == 6
    for clip in clips:
        card = by_name[clip["clip_id"]]
        onset, apex, flow, motion = card.texts("figcaption")
        used = first_run.bundle()["flow"].extra("apex", clip["clip_id"])
        assert (onset, apex) == (f"onset frame {clip['onset']}", f"apex frame {used}")
        largest = np.linalg.norm(first_run.bundle()["flow"][clip["clip_id"]], axis=2).max()
        assert float(re.fullmatch(r"flow largest motion (.+) px full colour at .+ px", flow)[1]) == pytest.approx(
            largest, abs=0.05
        )
        assert f"{'annotated' if clip['apex'] else 'estimated'} apex {used}" in motion
        assert ("annotated" in motion) == bool(clip["apex"])
        assert [len(picture) for picture in card.pictures()] == [256, 256, 176]


def test_a_class_has_the_mean_of_its_own_flows(first_run):
    figures = page(first_run, "bundles/mine").section("Mean flow of each class").all("figure")
    bundle, colours, lengths = first_run.bundle(), [], []
    for figure in figures:
        flows = [bundle["flow"][clip["clip_id"]] for clip in bundle.clips if [clip["label"]] == figure.texts("b")]
        scale = float(figure.texts("span")[-1].split()[-2])
        lengths.append(np.linalg.norm(np.mean(flows, axis=0) / scale, axis=2).clip(0, 1).mean())
        colours.append(1 - figure.pictures()[0].min(axis=2).mean() / 255)
    assert len(figures) == 3
    np.testing.assert_allclose(colours, lengths, rtol=0.15)


@pytest.mark.parametrize("name", sorted(RESULTS))
def test_a_page_needs_no_other_file_and_keeps_text_as_text(first_run, name):
    root = page(first_run, name)
    assert MARKUP in root.texts("th")
    assert not any(MARKUP in script.text for script in root.all("script"))
    for element in root.inside:
        assert not any(key.startswith("on") for key in element.attributes)
        assert element.attributes.get("src", "data:").startswith("data:")


def linked(done, name):
    """The names of the other pages that a page links to. Every link must have its target."""
    names, pages = set(), {"": page(done, name)}
    for link in pages[""].all("a"):
        file, _, address = unquote(link.attributes["href"]).partition("#")
        if file not in pages:
            names.add(other := re.fullmatch(r"\.\./(.+)\.html", file)[1])
            pages[file] = page(done, other)
        assert not address or [element.attributes.get("id") for element in pages[file].inside].count(address) == 1
    return names


def test_the_pages_link_to_each_other(first_run):
    assert linked(first_run, "bundles/mine") == {"experiments/base"}
    assert linked(first_run, "experiments/base") == {"bundles/mine"}


def test_another_config_adds_its_experiment_and_remakes_no_other_page(done):
    done.config["experiments"] = {"other": CONFIG["experiments"]["base"]}
    assert done.rerun() == {"experiments/other", "reports/experiments/other"}
    assert linked(done, "bundles/mine") == {"experiments/base", "experiments/other"}
    done.config = CONFIG
    assert done.planned() == set()


def test_an_experiment_shows_its_metrics(first_run):
    root = page(first_run, "experiments/base")
    metrics = json.loads((first_run.folder / "results/experiments/base/metrics.json").read_text())
    assert metrics["note"] in root.texts("p")
    low, high = metrics["interval"]["uf1"]
    score, interval = root.section("UF1").texts("p")
    assert score == f"{metrics['uf1']:.3f}"
    assert f"{low:.3f} to {high:.3f}" in interval
    cells = [cell for cell in root.section("Confusion matrix").all("td") if cell.text]
    counts = [float(cell.text.removesuffix(cell.texts("small")[0])) for cell in cells]
    assert counts == np.ravel(metrics["confusion"]).tolist()
    assert {row.texts("th")[0] for row in root.section("Subjects").all("tr")[1:]} == set(metrics["per_subject"])
    assert len(root.section("Mistakes").all("tr")[1:]) == round(6 * (1 - metrics["accuracy"]))


def test_training_curves_and_heat_maps(done, monkeypatch):
    monkeypatch.chdir(done.folder)
    folder, clips = done.folder / "results/experiments/base", done.bundle().clips[::-1]
    losses = {"stage": ["main"] * 6, "epoch": [1, 2] * 3, "loss": [4, 1, 3, 0.5, 2, 0.25]}
    pq.write_table(pa.table(losses), folder / "curves.parquet")
    maps = np.zeros((6, 2, 2), np.uint8)
    for heat, clip in zip(maps, clips, strict=True):
        heat[int(clip["label"] == "disgust")] = 255
    np.savez(folder / "heatmaps.npz", clip_id=[clip["clip_id"] for clip in clips], heatmap=maps)
    checks = [
        {"path": path} for path in Path("results/.store/preview").glob("*/*.h5") if b'"onset"' in path.read_bytes()
    ]
    write_experiment_report(folder, "mine", checks, "", "results/reports/experiments/base.html")
    assert linked(done, "experiments/base") == {"bundles/mine"}

    root = page(done, "experiments/base")
    training = root.section("Training loss")
    assert "ends at 0.5." in training.text
    assert training.all("path")[-1].attributes["d"] == "M0 100 1000 350"
    shown = root.section("Heat maps")
    assert sorted(shown.texts("a")) == sorted(" ".join(clip["clip_id"].split()) for clip in clips)
    lower = [image[170:].mean() > image[:85].mean() for image in shown.pictures()]
    assert lower == [label == "disgust" for label in shown.texts("h3") for _ in range(3)]


def test_a_label_redoes_no_picture_even_without_the_faces(done):
    before = previews(done)
    shutil.rmtree(done.folder / "results/.store/crop")
    done.edit_rows(lambda rows: (rows[-1].update(label="contempt"), rows[0].update(label="")))
    assert done.rerun() == RESULTS | REPORTS
    assert previews(done) == before
    assert {"contempt", "no label"} < set(page(done, "bundles/mine").texts("th"))


def test_only_the_pictures_of_what_was_recomputed_are_redone(done):
    before = previews(done)
    done.edit_rows(lambda rows: rows[-1].update(apex=rows[-1]["offset"]))
    assert done.rerun("results/reports/bundles/mine.html") == jobs("apex flow", "s02") | {
        "bundles/mine",
        "reports/bundles/mine",
    }
    assert previews(done).items() > before.items()
    assert [Path(name).stem for name in previews(done).keys() - before.keys()] == ["s02", "s02"]
    # The experiment was not run again, so its page is about an earlier version of the bundle.
    assert linked(done, "bundles/mine") == set()
    assert page(done, "experiments/base").texts("nav") == [""]


def test_a_template_redoes_only_the_pages(done):
    before = previews(done)
    done.code.unlink()
    install(done.code)
    done.edit_code("mer_prep/report/templates/base.html", "Made by", "Written by")
    assert done.rerun() == REPORTS
    assert previews(done) == before


def test_a_report_computes_nothing_that_its_bundle_lacks(done):
    done.config["experiments"] = {}
    done.config["bundles"] = {name: {"datasets": ["mine"], "features": [name]} for name in ("landmarks", "faces")}
    for feature in ("apex", "flow"):
        shutil.rmtree(done.folder / "results/.store" / feature)
    assert done.rerun() == {
        f"{kind}/{name}" for kind in ("bundles", "reports/bundles") for name in done.config["bundles"]
    }
    for name, titles in (("landmarks", ["onset"]), ("faces", ["onset", "apex", "motion"])):
        captions = page(done, f"bundles/{name}").all("article")[-1].texts("figcaption")
        assert [caption.split()[0] for caption in captions] == titles


def test_snakemakes_report_includes_them(done):
    snakemake(done.folder, done.config, "--report", "all.zip", code=done.code)
    with ZipFile(done.folder / "all.zip") as archive:
        packed = {archive.read(name) for name in archive.namelist()}
    for name in REPORTS:  # The links to other pages are in the header, and may have been added later.
        body = (done.folder / f"results/{name}.html").read_bytes().split(b"</header>")[1]
        assert any(file.endswith(body) for file in packed)
