"""What a config says of single clips, and subjects that are not known yet."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import edit_sheet, own_config, snakemake, write_video

from mer_cache import open_bundle, write_bundle
from mer_cache._shared.errors import InputError
from mer_prep.cli import main
from mer_prep.config.files import as_written, read_yaml
from mer_prep.config.load import load_config
from mer_prep.datasets.overview import overview
from mer_prep.pipeline.bundle_config import rebuilding_config
from mer_prep.pipeline.plan import Plan
from mer_train.cli import main as train

CASME2 = "Subject,Filename,OnsetFrame,ApexFrame,OffsetFrame,Estimated Emotion\n1,a,3,/,8,fear\n1,b,3,5,8,others"
MANIFEST = "reader: manifest, root: ., sheet: clips.csv"
BUNDLE = "bundles: {b: {datasets: [d], features: [flow]}}"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (Path("sub01/a"), Path("sub01/b")):
        folder.mkdir(parents=True)
        for number in range(1, 13):
            (folder / f"img{number}.jpg").touch()
    Path("sheet.csv").write_text(CASME2)
    Path("clips.csv").write_text(
        "subject,clip,path,onset,offset\n" + "".join(f"{s},c,sub01/a,1,5\n" for s in ("1.1", "1.10", "8", "010", "no"))
    )
    np.save("alice.npy", np.ones((68, 2)))


def configured(settings):
    Path("c.yaml").write_text(f"datasets: {{d: {{{settings}}}}}\n{BUNDLE}")
    return load_config(read_yaml(Path("c.yaml")))


def corrected(text):
    return configured(f"reader: casme2, root: ., corrections: {{{text}}}").datasets["d"].read("d")


def test_a_correction_changes_one_clip_and_is_recorded():
    first, second = corrected("d/sub01/a: {apex: 010, offset: 11, label: Others, landmarks: alice.npy}")
    assert (first.onset, first.apex, first.offset, first.label, list(first.files)[-1]) == (3, 10, 11, "others", 11)
    assert first.row()["repaired"].split("; ") == [
        "apex corrected in the config from an estimate to 10",
        "offset corrected in the config from 8 to 11",
        "label corrected in the config from fear to others",
        "landmarks corrected in the config to those of a file",
    ]
    assert (first.landmarks, second.landmarks, second.repairs) == (Path("alice.npy"), None, [])


def test_null_takes_a_value_away():
    clip = corrected("sub01/b: {apex: null, label: null, offset: null}")[1]
    assert (clip.apex, clip.label, clip.offset) == (None, None, 12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sub01/aa: {apex: 4}", "corrections: there is no clip 'sub01/aa'. Did you mean 'sub01/a'?"),
        ("sub01: {apex: 4}", "corrections: there is no clip 'sub01'"),
        ("sub01/a: {apx: 4}", "sub01/a.apx: unknown key. Did you mean 'apex'?"),
        ("sub01/a: {apex: 4.5}", "sub01/a.apex: '4.5' is invalid"),
        ("sub01/a: 4", "should be keys and values"),
        ("sub01/a: {landmarks: alise.npy}", "corrections.sub01/a.landmarks: there is no file alise.npy"),
        ("sub01/a: {apex: 4}, d/sub01/a: {apex: 5}", "sub01/a is listed twice"),
    ],
)
def test_a_faulty_correction_is_refused(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        corrected(text)


@pytest.mark.parametrize("text", ["apex: 9", "apex: 3", "offset: 13", "onset: 0", "offset: 0"])
def test_a_corrected_frame_is_never_repaired(text):
    assert f"its corrected {text.split(':')[0]}" in corrected(f"sub01/a: {{{text}}}")[0].problem


def test_a_corrected_frame_is_checked_against_its_video():
    write_video("v.avi", [np.zeros((16, 16, 3), np.uint8)] * 9)
    Path("clips.csv").write_text("subject,clip,path\ns,c,v.avi")
    [clip] = configured(f"{MANIFEST}, corrections: {{s/c: {{apex: 9}}}}").datasets["d"].read("d")
    assert "ends at frame 8" in clip.problem


@pytest.mark.parametrize(
    ("shape", "more", "usable"), [((68, 2), "", False), ((68, 2), "landmarks: null", True), ((12, 68, 2), "", True)]
)
def test_a_new_onset_does_not_get_the_old_ones_landmarks(shape, more, usable):
    np.save("own.npy", np.ones(shape))
    Path("clips.csv").write_text("subject,clip,path,landmarks\ns,c,sub01/a,own.npy")
    [clip] = configured(f"{MANIFEST}, corrections: {{s/c: {{onset: 3, {more}}}}}").datasets["d"].read("d")
    assert clip.usable == usable


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("label: other", []),
        ("apex: APEX", ["apex", "flow"]),
        ("offset: LAST", ["faces", "apex", "flow"]),
        ("landmarks: alice.npy", ["landmarks", "faces", "apex", "flow"]),
    ],
)
def test_only_that_subjects_affected_features_are_due(text, changed):
    def digests(settings):
        plan = Plan(configured(f"reader: synthetic, subjects: 2, clips: 2, {settings}"))
        names = ("landmarks", "faces", "apex", "flow")
        found = {(name, s): plan.feature("d", name, s).digest for name in names for s in plan.subjects("d")}
        plan.hashes.save()  # so that the next plan need not parse the code again
        return found

    clip = configured("reader: synthetic, subjects: 2, clips: 2").datasets["d"].read("d")[0]
    text = text.replace("APEX", str(clip.apex + 1)).replace("LAST", str(clip.offset - 1))
    settings = f"corrections: {{{clip.clip_id}: {{{text}}}}}"
    before, after = digests(""), digests(settings)
    due = [key for key in before if before[key] != after[key]]
    # The landmarks that a clip brings are matched to its length.
    assert [key for key in due if "offset" not in text or key[0] != "landmarks"] == [(n, clip.subject) for n in changed]
    np.save("alice.npy", np.zeros((68, 2)))
    assert (digests(settings) != after) == ("landmarks" in text)


def test_names_keep_their_spelling_up_to_the_bundles_config():
    corrections = "corrections: {8/c: {label: 010, apex: null, landmarks: alice.npy}}"
    config = configured(f"{MANIFEST}, exclude: [1.10, 010, no, d/1.1/c], {corrections}")
    clips = config.datasets["d"].read("d")
    assert [(clip.subject, clip.label) for clip in clips if clip.usable] == [("8", "010")]
    text = rebuilding_config(config, "b", {"d": clips})
    assert "alice" not in text
    Path("again.yaml").write_text(text)
    stated = read_yaml(Path("again.yaml"))["datasets"]["d"]
    assert stated["exclude"] == ["1.10", "010", "no", "d/1.1/c"]
    assert stated["corrections"]["8/c"].pop("landmarks").startswith("data/d/corrections/")
    assert stated["corrections"] == {"8/c": {"label": "010", "apex": None}}


def test_the_text_is_recovered_from_snakemakes_config_or_else_refused():
    configured(f"{MANIFEST}, exclude: [1.10, 010]")
    parsed = yaml.safe_load(Path("c.yaml").read_text())
    assert load_config(as_written(parsed, [Path("c.yaml")], {})).datasets["d"].exclude == ["1.10", "010"]
    overrides = {"datasets": {"d": {"exclude": ["8"]}}}
    assert load_config(as_written(parsed, [Path("c.yaml")], overrides)).datasets["d"].exclude == ["8"]
    with pytest.raises(InputError, match=r"exclude.0: 1.1 was read as a number.*quotes"):
        load_config(as_written(parsed, [], {}))


@pytest.mark.parametrize(
    ("files", "subjects"),
    [
        (["ann_1", "ann_2", "bob_1"], ["unknown", "unknown", "unknown"]),
        (["Happy/ann", "day 2/ann", "sad/ann"], ["unknown", "unknown", "unknown"]),
        (["ann/1", "bob/1", "stray"], ["ann", "bob", "unknown"]),
    ],
)
def test_init_takes_only_a_folder_for_a_person(capsys, files, subjects):
    for file in (Path("v", f"{name}.mp4") for name in files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    main(["init", "v"])
    assert "training needs the subject of every clip" in capsys.readouterr().out
    clips = load_config(read_yaml(Path("my.yaml"))).datasets["mine"].read("mine")
    assert [(clip.subject, clip.usable) for clip in clips] == [(subject, True) for subject in subjects]
    assert any("Before training, fill in the subjects in my.csv" in line for line in overview("mine", clips))


def test_a_bundle_with_unknown_subjects_is_predicted_but_not_trained_on():
    flows = np.random.default_rng(0).normal(size=(8, 32, 32, 2)).astype(np.float32)
    for name, subjects in (("known", "aabbccdd"), ("new", [*"aabbcc", "unknown", "unknown"])):
        clips = [{"dataset": name, "subject": s, "clip": n, "label": n % 2} for n, s in enumerate(subjects)]
        write_bundle(name, clips, {"flow": flows})
    options = ["--method", "svm", "--feature", "flow", "--out"]
    for command in ("loso", "fit"):
        with pytest.raises(SystemExit, match="2 clips of new, such as new/unknown/6, have the subject"):
            train([command, "new", *options, f"{command}.npz"])
    train(["fit", "known", *options, "model.npz"])
    train(["predict", "model.npz", "new", "--out", "predicted"])
    assert Path("predicted/predictions.csv").read_text().count("new/unknown/") == 2


def test_a_run_corrects_and_excludes_as_written_and_waits_with_training(project):
    def rename(rows):
        for row, subject in zip(rows, ["unknown", "?", "1.1", "1.10", "8", "010"], strict=True):
            row["subject"] = subject
        rows[0]["landmarks"] = rows[1]["landmarks"] = ""
        known.extend(rows)

    known = []
    edit_sheet(project / "videos/clips.csv", rename)
    first, apex = f"mine/unknown/{known[0]['clip']}", int(known[0]["onset"]) + 1
    np.save(project / "alice.npy", points := np.load(min(project.glob("videos/landmarks/*/*.npy"))) + 1)
    config = own_config(experiments={"e": {"bundle": "mine", "method": "svm", "feature": "flow"}})
    config["bundles"]["mine"]["features"] = ["flow", "landmarks"]
    config["datasets"]["mine"] |= {"exclude": "NAMES", "corrections": {first: {"apex": apex, "landmarks": "alice.npy"}}}
    printed = snakemake(project, yaml.safe_dump(config).replace("NAMES", "[1.10, 010]"), succeeds=False)
    assert "training needs to know who is in each clip" in printed
    assert (project / "results/reports/bundles/mine.html").read_text().count("corrected in the config") == 2
    bundle = open_bundle(project / "results/bundles/mine")
    assert [clip["subject"] for clip in bundle.excluded] == ["1.10", "010"]
    assert bundle["flow"].extra("apex", first) == apex
    assert np.allclose(bundle["landmarks"][first], points)
    assert bundle["landmarks"].extra("source", f"mine/unknown/{known[1]['clip']}") == "dlib"
    assert not any(b"alice" in file.read_bytes() for file in bundle.path.iterdir())
