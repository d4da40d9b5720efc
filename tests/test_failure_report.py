"""The page of a failed run, and the YAML that a card offers for the config."""

import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml
from browser import chromium, visit  # noqa: F401
from helpers import snakemake, write_video
from long_videos import FPS, film, mer_prep
from pages import parse

from mer_cache import open_bundle
from mer_cache._shared.errors import InputError
from mer_prep.config.files import read_yaml
from mer_prep.config.load import load_config
from mer_prep.datasets.exclusion import quoted
from mer_prep.pipeline.failed_clips import note_failure
from mer_prep.pipeline.failure_report import FailureReport
from mer_prep.pipeline.plan import Plan
from mer_prep.report import failures
from mer_prep.report.source_frames import frame_tiles
from mer_prep.video.errors import FrameError

# ruff: noqa: F811 - the imported fixtures are parameters

PAGE = Path("results/reports/failures/my.html")
TWO = 'a: "b" #<i>'  # a clip with two faces
LOST_COLOUR = (200, 40, 90)
SHEET = """subject,clip,path,onset,apex,offset,label
01,no,good,40,42,43,no
01,"a: ""b"" #<i>",two.avi,1,2,3,yes
01,lost,lost,,,,yes
01,cut,cut,,,,no
01,überfällig,gone,3,5,9,no
"""
DATASET = "reader: manifest, root: data, sheet: data/clips.csv"
REST = "bundles:\n  mine: {datasets: [mine], features: [faces]}\nfeatures:\n  faces: {size: [64, 64]}\n"


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 40):
        cv2.imwrite(str(folder / f"img{number}.jpg"), frame[..., ::-1])


@pytest.fixture(scope="module")
def failed(tmp_path_factory, mesh_weights):
    """A folder in which the same run has failed twice. The second run must try the failed clips again."""
    folder, frames = tmp_path_factory.mktemp("failed"), film(1)[30:34]
    write_frames(folder / "data/good", frames)
    write_frames(folder / "data/lost", [*frames[:2], *[np.full_like(frames[0], LOST_COLOUR)] * 2])
    write_frames(folder / "data/cut", frames)
    (cut := folder / "data/cut/img42.jpg").write_bytes(cut.read_bytes()[:2000])
    write_video(folder / "data/two.avi", [np.hstack([frame, frame[:, ::-1]]) for frame in frames], FPS)
    (folder / "data/clips.csv").write_text(SHEET, "utf-8")
    config = f"datasets:\n  mine: {{{DATASET}}}\n{REST}weights: {mesh_weights}\n"
    printed = [snakemake(folder, config, "results/bundles/mine", succeeds=False)]
    printed.append(mer_prep(folder, "run", "results/bundles/mine", "--configfile", "my.yaml", succeeds=False))
    return SimpleNamespace(folder=folder, config=config, printed=printed, size=frames[0].shape[1::-1])


def card(page, clip):
    return page.locator("article").filter(has=page.get_by_role("heading", name=f"mine/01/{clip}", exact=True))


def copied(fold, key, case):
    """What the Copy button puts on the clipboard, and the page's words on where it goes."""
    if fold.get_attribute("open") is None:
        fold.locator("summary").click()
    snippet = fold.locator(f"[data-key={key}]")
    snippet.locator("select").select_option(index=case)
    snippet.get_by_role("button").click()
    fold.page.context.grant_permissions(["clipboard-read"])
    return fold.page.evaluate("navigator.clipboard.readText()"), snippet.locator(".place")


def pasted(config, text, place):
    """The config after a user has done what the page says."""
    anchor = place.locator("code").first.text_content()
    if "directly after" in place.text_content():
        return config.replace(anchor, anchor + text, 1)
    before, after = config.split(f"{anchor}\n", 1)
    indent = after[: len(after) - len(after.lstrip())]
    return f"{before}{anchor}\n" + "".join(f"{indent}{line}\n" for line in text.splitlines()) + after


def clips_of(config, dataset="mine"):
    Path("pasted.yaml").write_text(config, "utf-8")
    return {clip.clip: clip for clip in Plan(load_config(read_yaml(Path("pasted.yaml")))).clips(dataset)}


def test_each_failed_clip_is_shown_once_with_its_frames_and_cause(failed):
    assert all(f"\nfailure report: {PAGE}\n" in printed for printed in failed.printed)
    page = parse(failed.folder / PAGE)
    names = [article.texts("h3")[0].removeprefix("mine/01/") for article in page.all("article")]
    assert names == [TWO, "lost", "cut", "überfällig"]
    assert "Errors that belong to no clip" not in page.texts("h2")
    two, lost, cut, gone = page.all("article")
    assert "there are 2 faces" in two.text and "two.avi" in two.texts("dd")[0]
    assert two.texts("dd")[-1] == "onset 1, apex 2, offset 3"

    assert [caption.split(",")[0] for caption in lost.texts("figcaption")] == ["onset frame 40", "problem frame 42"]
    onset, problem = lost.pictures()
    assert np.abs(cv2.resize(film(1)[30], onset.shape[1::-1]) - onset.astype(float)).mean() < 4
    assert np.abs(problem - np.array(LOST_COLOUR)).max() < 6

    assert len(cut.pictures()) == 1 and "Frame 42 cannot be shown" in cut.texts("b")
    assert "img42.jpg is cut off" in cut.all("figure")[1].text
    assert not gone.pictures() and "does not exist" in gone.all("figure")[0].text


def test_the_yaml_works_in_each_way_of_writing_a_config(failed, visit, monkeypatch):
    monkeypatch.chdir(failed.folder)
    page, block = visit(failed.folder / PAGE), "".join(f"    {key}\n" for key in DATASET.split(", "))
    existing = {"exclude": ("[01/no]", "- 01/no"), "corrections": ("{01/no: {label: x}}", "01/no: {label: x}")}
    for key, (inline, listed) in existing.items():
        entries = [f"\n{block}", f" {{{DATASET}}}\n", f" {{{DATASET}, {key}: {inline}}}\n"]
        for case, entry in enumerate([*entries, f"\n{block}    {key}:\n      {listed}\n"]):
            text, place = copied(card(page, TWO).locator(".paste"), key, case)
            clips = clips_of(pasted(f"datasets:\n  mine:{entry}{REST}", text, place))
            changed = {name for name, clip in clips.items() if (clip.excluded if key == "exclude" else clip.corrected)}
            assert changed == ({TWO} if case < 2 else {TWO, "no"})
            assert (clips[TWO].onset, clips[TWO].apex, clips[TWO].offset, clips[TWO].label) == (1, 2, 3, "yes")

    text, place = copied(page.locator("section .paste"), "exclude", 3)
    clips = clips_of(pasted(f"datasets:\n  mine:\n{block}    exclude:\n    - 01/no\n{REST}", text, place))
    assert all(clip.excluded for clip in clips.values())


def test_from_the_page_to_a_run_that_succeeds_and_removes_it(failed, visit, tmp_path, monkeypatch):
    folder = shutil.copytree(failed.folder, tmp_path / "copy")
    monkeypatch.chdir(folder)
    page, (width, height) = visit(folder / PAGE), failed.size
    picture = card(page, TWO).locator("img")
    box = picture.bounding_box()
    picture.click(position={"x": 0.75 * box["width"], "y": 0.5 * box["height"]})
    config = pasted(failed.config, *copied(card(page, TWO).locator(".paste"), "corrections", 1))
    assert clips_of(config)[TWO].face == pytest.approx((1.5 * width, 0.5 * height), abs=4)
    for case, clip in zip((1, 2, 2), ("lost", "cut", "überfällig"), strict=True):
        config = pasted(config, *copied(card(page, clip).locator(".paste"), "exclude", case))

    shutil.copy(PAGE, other := PAGE.with_name("other.html"))
    snakemake(folder, config)
    assert not PAGE.exists() and other.exists()
    to_source = open_bundle("results/bundles/mine")["faces"].extra("to_source", f"mine/01/{TWO}")
    assert (to_source @ [32, 32, 1])[0] > width  # the middle of the crop is on the right face

    page = visit(folder / "results/reports/bundles/mine.html")
    assert card(page, TWO).text_content().count("corrected in the config") == 1  # the face, and no unchanged value
    text, place = copied(card(page, "no").locator(".paste"), "corrections", 2)
    assert text == '"01/no": {onset: 40, apex: 42, offset: 43, label: "no", aus: null}, '
    assert clips_of(pasted(config, text.replace("42", "41"), place))["no"].apex == 41

    # After a bad edit is taken back, Snakemake has nothing to do and calls no hook.
    report = FailureReport([Path("my.yaml")])
    report.write(Plan(load_config({})), ["a job has crashed"], ())
    snakemake(folder, config, "--dry-run")
    assert parse(PAGE).section("Errors that belong to no clip").texts("p") == ["a job has crashed"]
    assert "Nothing to be done" in snakemake(folder, config)
    assert not PAGE.exists()


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return FailureReport([Path("my.yaml")])


def test_synthetic_clips_and_whole_recordings_get_what_fits_them(report, visit):
    Path("videos").mkdir()
    write_frames(Path("videos/no_rate"), film(1)[:2])
    plan = Plan(load_config({"datasets": {"talks": {"reader": "recordings", "root": "videos"}}}))
    clip, _ = plan.clips("demo")[-1], plan.clips("talks")
    lines = [
        note_failure(clip.clip_id, "flow", InputError("one.\ntwo.")),
        note_failure(clip.clip_id, "lwm", FrameError("x.")),
    ]
    note_failure(plan.clips("demo")[0].clip_id, "flow", InputError("this one is from another run."))
    report.write(plan, "\n".join(lines).splitlines(), ())

    demo, talk = parse(PAGE).all("article")
    assert not parse(PAGE).texts("h2")[0].startswith("Errors") and {"flow one. two.", "lwm x."} <= set(demo.texts("p"))
    assert "give its frame rate" in talk.text and len(talk.pictures()) == 1
    assert "data-corrections" not in talk.all("details")[0].attributes
    first, second = visit(PAGE.absolute()).locator("article .paste").all()
    text, _ = copied(first, "corrections", 4)
    assert set(clips_of(text, "demo")[clip.clip].corrected) == {"onset", "apex", "offset", "label", "aus"}
    config = pasted("datasets:\n  talks: {reader: recordings, root: videos}\n", *copied(second, "exclude", 1))
    assert clips_of(config, "talks")["no_rate"].excluded
    assert second.locator("option").count() == 4


def test_a_file_of_the_user_is_neither_replaced_nor_removed(report):
    PAGE.parent.mkdir(parents=True)
    PAGE.write_text("my notes")
    report.remove()
    report.write(Plan(load_config({})), ["a job has crashed"], ())
    assert PAGE.read_text() == "my notes"
    assert "was not written" in report.lines[0] and "Move it elsewhere" in report.lines[0]


def test_a_fault_of_the_report_is_only_a_warning(report, monkeypatch):
    def hang(command, timeout, **_):
        raise subprocess.TimeoutExpired(command, timeout)

    lost = SimpleNamespace(file=SimpleNamespace(get_filename=lambda: "light.yaml"), address="gone")
    report.write(Plan(load_config({})), [], [lost])
    assert report.lines[0].startswith("warning: ") and "gone/bin/python" in report.lines[0]
    monkeypatch.setattr(subprocess, "run", hang)
    report.write(Plan(load_config({})), [], ())
    assert "took more than" in report.lines[0]


def test_a_clip_outside_its_source_shows_the_first_frame(tmp_path):
    write_frames(tmp_path / "folder", film(1)[:2])
    write_video(tmp_path / "video.avi", film(1)[:2])
    for source, first in (("folder", 40), ("video.avi", 0)):
        missing, shown = frame_tiles(tmp_path / source, 99, [], 64)
        assert "frame 99" in missing["reason"] and (shown["number"], "jpeg" in shown) == (first, True)


def test_no_frame_is_read_once_the_time_is_used_up(tmp_path, monkeypatch):
    write_frames(tmp_path / "folder", film(1)[:2])
    monkeypatch.setattr(failures, "READING_SECONDS", 0)
    clip = {"clip_id": "d/s/c", "dataset": "d", "path": str(tmp_path / "folder"), "is_recording": True}
    clip |= {"label": None, "sheet": None, "failures": [{"step": "", "cause": "it is bad.", "frame": None}]}
    failures.write_failure_report("my.yaml", [clip], [], str(tmp_path / "page.html"))
    [article] = parse(tmp_path / "page.html").all("article")
    assert not article.pictures() and "skipped" in article.text and "it is bad." in article.texts("p")


def test_yaml_reads_any_quoted_text_as_it_was():
    for text in ("01", "no", "", " a: [b] # 李 😀 \ufeff \U000e0001 ", "".join(map(chr, range(0x2100)))):
        assert yaml.safe_load(f"- {quoted(text)}") == [text] and quoted(text).isprintable()
