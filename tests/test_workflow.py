"""Whole runs of the workflow: the demo, bad clips, unusual names and real videos."""

import json
import shutil
import sys

import cv2
import h5py
import numpy as np
import pytest
import yaml
from helpers import PAGES, REPO, code_blocks, decode, edit_sheet, length, own_config, snakemake, write_video
from reruns import BUNDLE, NEW_PROCESS, ending, errors, stored

from mer_cache import open_bundle, verify_bundle
from mer_cache.diff import differences
from mer_prep.cli import main
from mer_prep.datasets.synthetic.film import field_on_crop
from mer_prep.face import scheme
from mer_prep.geometry.affine import transform
from mer_prep.video.limits import MAX_FRAMES

FEATURES = ["landmarks", "faces", "apex", "flow"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    config = {
        "datasets": {"demo": {"subjects": 4, "clips": 6, "frames": 8}},
        "bundles": {"demo": {"features": FEATURES}},
        "targets": ["demo-svm", "demo-ststnet"],
    }
    return folder, snakemake(folder, config, env=NEW_PROCESS)


def test_the_run_ends_with_its_results(demo):
    folder, printed = demo
    assert "results/bundles/demo" in ending(printed)
    assert ending(printed).count("clips are synthetic") == 2
    assert verify_bundle(folder / "results/bundles/demo") == []
    for method in ("svm", "ststnet"):
        metrics = json.loads((folder / f"results/experiments/demo-{method}/metrics.json").read_text())
        assert metrics["method"] == method
        assert metrics["uf1"] > 0.6
        assert "synthetic" in metrics["note"]


def test_every_job_has_a_log_and_a_benchmark(demo):
    logs, benchmarks = (
        {path.relative_to(top).with_suffix("") for path in top.rglob("*.*")}
        for top in (demo[0] / "results/logs", demo[0] / "results/benchmarks")
    )
    assert logs == benchmarks
    stages = {"landmarks", "crop", "apex", "flow", "preview"}
    assert {log.parts[0] for log in logs} == {"demo", *stages, "bundles", "experiments", "reports"}


def test_raw_to_flow_error_is_far_below_that_of_no_flow(demo):
    bundle = open_bundle(demo[0] / "results/bundles/demo")
    flows, errors, nothing = bundle["flow"], [], []
    for clip in bundle.clips:
        truth = np.load(demo[0] / "results/demo/raw" / clip["subject"] / clip["clip"] / "truth.npz")
        flow, landmarks = flows[clip["clip_id"]], flows.extra("landmarks", clip["clip_id"])
        strength = truth["strength"][flows.extra("apex", clip["clip_id"]) - clip["onset"]]
        true = strength * field_on_crop(truth["field"], flows.extra("to_source", clip["clip_id"]), flow.shape)
        inside = scheme.region(flow.shape, landmarks) & ~scheme.eyes_region(flow.shape, landmarks, 0.1)
        errors.append(length(flow - true)[inside].mean())
        nothing.append(length(true)[inside].mean())
    assert np.mean(errors) < 0.5 * np.mean(nothing)


def test_stock_h5py_reads_the_documented_layout(demo):
    path = demo[0] / "results/bundles/demo"
    clips = open_bundle(path).clips
    with h5py.File(path / "faces.h5") as faces, h5py.File(path / "apex.h5") as apex:
        assert list(faces["clip_id"].asstr()) == [clip["clip_id"] for clip in clips]
        assert set(faces["view"].asstr()) == {"main"}
        assert (faces["data"].shape[1:], faces["data"].dtype) == ((256, 256, 3), np.uint8)
        assert list(np.diff(faces["offsets"])) == [clip["offset"] - clip["onset"] + 1 for clip in clips]
        left, right = scheme.eye_centres(faces["landmarks"][0])
        assert left[1] == pytest.approx(right[1], abs=1e-3)
        found = open_bundle(path)["landmarks"][clips[0]["clip_id"]]
        np.testing.assert_allclose(transform(faces["to_source"][0], faces["landmarks"][0]), found, atol=1e-3)
        for clip, number, source in zip(clips, apex["data"], apex["source"].asstr(), strict=True):
            assert source == ("motion" if clip["apex"] is None else "annotated")
            assert number == clip["apex"] or (clip["apex"] is None and clip["onset"] < number <= clip["offset"])


def test_the_manifest_has_the_recipe_and_nothing_of_the_machine(demo):
    text = (demo[0] / "results/bundles/demo/manifest.json").read_text()
    recipe = json.loads(text)["features"]["flow"]["recipe"]
    assert [step["stage"] for step in recipe] == ["landmarks", "crop", "apex", "flow"]
    assert recipe[-1]["settings"] == {"method": "subpixel", "mask": True}
    assert recipe[-1]["libraries"]["numpy"] == np.__version__
    assert "/" not in text


def test_lint_is_clean(tmp_path):
    assert "good condition" in snakemake(tmp_path, {}, "--lint")


def test_a_config_fault_is_one_line_before_any_work(tmp_path):
    config = {"experiments": {"mine": {"bundle": "demo", "method": "ststnett", "feature": "flow"}}}
    printed = snakemake(tmp_path, config, succeeds=False)
    last = printed.splitlines()[-1]
    assert last.startswith("error: experiments.mine: there is no method 'ststnett'. Did you mean 'ststnet'?")
    assert "Traceback" not in printed
    assert not (tmp_path / "results").exists()


def test_a_section_that_is_given_twice_is_refused(tmp_path):
    config = "features: {faces: {size: 64}}\ntargets: [demo]\nfeatures: {flow: {method: dis}}"
    printed = snakemake(tmp_path, config, succeeds=False)
    assert "'features' is given on line 1 and again on line 3" in printed.splitlines()[-1]


def frames_of(project, clip):
    return sorted((project / "videos" / clip).iterdir(), key=lambda path: int(path.stem))


def test_one_run_lists_the_bad_clips_of_every_stage_last_and_keeps_the_rest(project):
    onset, cut, linked = (frames_of(project, f"s01/clip0{number}")[number - 1] for number in (1, 2, 3))
    cv2.imwrite(str(onset), np.full((480, 640, 3), 128, np.uint8))
    cut.write_bytes(cut.read_bytes()[:9000])
    linked.unlink()
    linked.symlink_to("nowhere")
    shutil.rmtree(project / "videos/s02/clip03")
    edit_sheet(project / "videos/clips.csv", lambda rows: rows[0].update(landmarks=""))
    config = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["flow", "strain"]}})
    # The axes of strain depend on its input, and s01 has no input left.
    config["features"] |= {"faces": {"size": 64}, "strain": {"stage": "strain"}}
    lines = sorted(errors(snakemake(project, config, BUNDLE, succeeds=False)))
    bad = ["s01/clip01", "s01/clip02", "s01/clip03", "s02/clip03"]
    causes = [f"{onset.name}, no face", f"{cut.name} is cut off", f"{linked.name} is missing", "clip03 does not exist"]
    for line, name, cause in zip(lines, bad, causes, strict=True):
        assert line.startswith(f"mine/{name}: ")
        assert cause in line
        assert f'"{name}" to datasets.mine.exclude' in line
    assert not (project / "results/bundles/mine").exists()
    finished = [path.stat().st_mtime_ns for path in stored(project, "flow", "s02")]
    assert "no face" in errors(snakemake(project, config, "results/mine/landmarks/s01.h5", succeeds=False))[-1]

    config["datasets"]["mine"]["exclude"] = bad
    snakemake(project, config, BUNDLE)
    bundle = open_bundle(project / "results/bundles/mine")
    assert [clip["clip_id"] for clip in bundle.excluded] == [f"mine/{name}" for name in bad]
    assert len(bundle["flow"].array()) == len(bundle.clips) == 2
    assert [path.stat().st_mtime_ns for path in stored(project, "flow", "s02")] == finished != []


def test_a_bundles_own_config_rebuilds_it_elsewhere(project, tmp_path):
    config = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["coarse"]}})
    config["datasets"]["mine"] |= {"root": str(project / "videos"), "exclude": ["s02", "s01/clip02"]}
    config["features"] |= {"faces": {"size": [96, 80]}, "coarse": {"stage": "flow", "method": "dis"}}
    snakemake(project, config, BUNDLE)
    bundle = open_bundle(project / "results/bundles/mine")
    text = bundle.file("config.yaml").read_text()
    assert "1. landmarks: those that came with the dataset" in bundle.file("README.md").read_text()
    assert tmp_path.name not in text + bundle.file("README.md").read_text()
    shutil.copytree(project / "videos", tmp_path / "other/data/mine")
    snakemake(tmp_path / "other", yaml.safe_load(text), BUNDLE)
    assert differences(bundle, open_bundle(tmp_path / "other/results/bundles/mine")) == []


def test_a_video_with_awkward_names_gives_the_flow_of_its_frames(project):
    frames = frames_of(project, "s01/clip01")
    name = "it's $HOME [1] {é}.avi"
    write_video(project / "videos" / name, [decode(frame.read_bytes()) for frame in [frames[-1], *frames]], fps=50)

    def add_video(rows):
        numbers = {"onset": 1, "apex": int(rows[0]["apex"]) - int(rows[0]["onset"]) + 1, "offset": "", "fps": ""}
        rows[1:] = [rows[0] | numbers | {"subject": "../../../$(王) {x}", "clip": "../x", "path": name}]

    edit_sheet(project / "videos/clips.csv", add_video)
    snakemake(project, own_config(features={"faces": {"size": 64}}))
    bundle = open_bundle(project / "results/bundles/mine")
    np.testing.assert_array_equal(*bundle["flow"])
    video = bundle.clips[1]
    assert (video["subject"], video["offset"], video["fps"]) == ("../../../$(王) {x}", len(frames), 50)
    assert {path.name for path in project.iterdir()} == {".snakemake", "my.yaml", "results", "videos", "weights"}
    assert list(project.parent.iterdir()) == [project]


def test_findings_are_in_the_table_and_the_last_lines(project):
    frames = frames_of(project, "s01/clip02")
    mouth = np.load(project / "videos/landmarks/s01/clip02.npy")[scheme.MOUTH].mean(axis=0).astype(int).tolist()
    cv2.imwrite(
        str(frames[2]), cv2.ellipse(cv2.imread(str(frames[2])), mouth, (85, 55), 0, 0, 360, (130, 150, 205), -1)
    )
    misplaced = project / "videos/landmarks/s02/clip01.npy"
    np.save(misplaced, np.load(misplaced) + np.array([0, 22]))
    summary = ending(snakemake(project, own_config()))
    found = {clip["clip_id"]: clip["findings"] or "" for clip in open_bundle(project / "results/bundles/mine").clips}
    for kind, clip_id in (("covered", "mine/s01/clip02"), ("doubtful landmarks", "mine/s02/clip01")):
        assert [key for key, kinds in found.items() if kind in kinds.split("; ")] == [clip_id]
        assert f"  {kind} in 1 of them: {clip_id}\n" in summary
        assert f"<b>{kind.capitalize()}</b>" in (project / "results/reports/bundles/mine.html").read_text()


def test_real_videos_go_through_dlib_to_flow(project, shared):
    videos = sorted((shared / "faces").iterdir())
    rows = [f"s{index % 2},{video.stem},{video.name},15,30" for index, video in enumerate(videos)]
    (project / "real.csv").write_text("\n".join(["subject,clip,path,onset,offset", *rows]))
    datasets = {"mine": {"reader": "manifest", "root": str(shared / "faces"), "sheet": "real.csv"}}
    snakemake(project, own_config(datasets=datasets), BUNDLE, "--cores=1")
    flows = open_bundle(project / "results/bundles/mine")["flow"]
    assert len(flows) == 11
    for clip_id in flows.clip_ids[1:]:  # These ten people talk: the mouth moves, and the nose does not.
        speed, landmarks = length(flows[clip_id]), flows.extra("landmarks", clip_id)
        mouth = speed[scheme.region(speed.shape, landmarks[scheme.MOUTH])].mean()
        assert speed[scheme.region(speed.shape, landmarks[scheme.NOSE_BRIDGE], 8)].mean() < 0.6 * mouth


def test_light_environments_have_no_torch():
    assert [path.stem for path in (REPO / "envs").glob("*.yaml") if "torch" in path.read_text()] == ["torch"]


def test_the_python_in_the_docs_runs(demo, monkeypatch):
    monkeypatch.chdir(demo[0])
    names = dict.fromkeys(("first", "second"), np.zeros((40, 50, 3), np.uint8))
    for _, example in code_blocks("python", *(page for page in PAGES if page.name != "python.md")):
        if "clip.mp4" not in example:  # test_api.py runs those
            exec(example, names)
    assert len(names["flows"]) == len(names["labels"]) == 24
    assert names["flow"].shape == (40, 50, 2)
    assert open_bundle("mine").features == ["images"]


def test_check_refuses_a_video_that_is_too_long(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, count in (("long", MAX_FRAMES + 1), ("longest", MAX_FRAMES)):
        write_video(tmp_path / f"{name}.avi", [np.zeros((16, 16, 3), np.uint8)] * count)
    (tmp_path / "clips.csv").write_text("subject,clip,path\np,over,long.avi\np,within,longest.avi\n")
    config = {"datasets": {"d": {"reader": "manifest", "root": ".", "sheet": "clips.csv"}}}
    (tmp_path / "my.yaml").write_text(
        yaml.safe_dump(config | {"bundles": {"b": {"datasets": ["d"], "features": ["faces"]}}})
    )
    with pytest.raises(SystemExit, match=f"^error: d/p/over: the clip has more than {MAX_FRAMES} frames[^\\n]*$"):
        main(["check", "--configfile", "my.yaml"])
    assert f"{MAX_FRAMES * 256 * 256 * 3 / 1e6:.1f} MB for the bundles" in capsys.readouterr().out
