"""One person is in one fold and never counts as a new subject, even if their frames come under several names."""

import json
import random
import re
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from experiments import LABELS, clip_rows, flows, loso, options, train
from helpers import snakemake

from mer_cache import BundleError, merge_bundles, open_bundle, write_bundle
from mer_cache._shared.fingerprints import Fingerprint
from mer_cache._shared.people import are_new, count_people, identify, joins, known_as, person, video
from mer_cache.diff import differences
from mer_prep.cli import main as mer_prep
from mer_prep.config.load import load_config
from mer_prep.pipeline.fingerprinting import fingerprinted
from mer_prep.pipeline.plan import Plan
from mer_train.data.selection import select
from mer_train.data.subjects import mark_copies
from mer_train.evaluation.folds import plan_folds
from mer_train.request import check_request


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Plan a sheet's clips. Planning decodes nothing, so frames and videos can hold any bytes."""
    monkeypatch.chdir(tmp_path)
    for lab in ("one", "two"):
        for name in (f"{s}/{c}/{n}.jpg" for s in ("s01", "s02") for c in "ab" for n in range(1, 13)):
            (file := tmp_path / lab / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text("a black frame" if file.stem in ("5", "6") else f"{lab} {name}")
        (tmp_path / lab / "long.mp4").write_text(lab)
        (tmp_path / lab / "a-logo.png").write_text("the university's")

    def planned(dataset, root, *lines):
        (tmp_path / "sheet.csv").write_text("\n".join(["subject,clip,path,onset,offset,face", *lines]))
        settings = {"reader": "manifest", "root": root, "sheet": "sheet.csv"}
        clips = fingerprinted(Plan(load_config({"datasets": {dataset: settings}})), dataset)
        assert [clip.problem for clip in clips] == [None] * len(lines)
        return [clip.row() for clip in clips]

    return planned


def saved(clips):
    return json.loads(json.dumps(sorted(set().union(*known_as(identify(clips))))))


@pytest.mark.parametrize(
    ("first", "root", "second", "people", "videos"),
    [
        ("s01,a,s01/a,,,", "one", "p,x,s01/a,,,", 1, 1),
        ("s01,a,s01/a,,,", "copy", "p,x,s01/a,,,", 1, 1),
        ("s01,a,s01/a,1,4,", "copy", "p,x,s01/a,3,8,", 1, 1),
        ("s01,a,s01/a,1,4,", "one", "p,x,s01/a,8,12,", 1, 2),
        ("s01,a,s01/a,1,9,", "cut", "p,x,part,,,", 1, 1),
        ("s01,a,long.mp4,0,9,", "copy", "p,x,long.mp4,5,,", 1, 1),
        ("s01,a,long.mp4,0,9,", "copy", "p,x,long.mp4,50,60,", 1, 2),
        ("s01,a,long.mp4,0,9,left", "one", "p,x,long.mp4,0,9,right", 2, 2),
        ("s01,a,long.mp4,0,9,left", "one", "s01,a,long.mp4,0,9,right", 2, 2),
        ("s01,a,s01/a,,,", "one", "s01,a,s01/b,,,", 1, 2),
        ("s01,a,s01/a,,,", "copy", "s01,b,s01/b,,,", 1, 2),
        ("s01,a,s01/a,,,", ".", "s01,b,one/s01/b,,,", 1, 2),
        ("s01,a,s01/a,,,", "one", "s01,b,s02/b,,,", 1, 2),
        ("s01,a,s01/a,,,", "one", "S1,b,s01/b,,,", 1, 2),
        ("s01,a,s01/a,,,", "one", "s02,a,s02/a,,,", 2, 2),
        ("s01,a,s01/a,,,", "two", "s01,a,s01/a,,,", 2, 2),
        ("s01,a,long.mp4,0,9,", "two", "s01,a,long.mp4,0,9,", 2, 2),
    ],
)
def test_two_clips_within_a_bundle_and_between_two(tmp_path, rows, first, root, second, people, videos):
    shutil.copytree(tmp_path / "one", tmp_path / "copy")
    (tmp_path / "cut/part").mkdir(parents=True)
    for number in range(7, 12):
        shutil.copy(tmp_path / f"one/s01/a/{number}.jpg", tmp_path / f"cut/part/img{number + 30}.jpg")
    one, other = rows("a", "one", first), rows("b", root, second)
    both = identify(one + other)
    assert [len(set(map(key, both))) for key in (person, video)] == [people, videos]
    assert bool(joins(both)) == (people == 1)
    assert are_new(identify(other), saved(one)) == are_new(identify(one), saved(other)) == [people == 2]


def test_a_fingerprint_is_the_same_in_any_folder(tmp_path, rows):
    shutil.copytree(tmp_path / "one", tmp_path / "far/away")
    lines = "s01,a,s01/a,,,", "s02,b,long.mp4,3,9,"
    assert rows("a", "one", *lines) == rows("a", str(tmp_path / "far/away"), *lines)


def test_a_compilation_shows_several_people(rows):
    whole = rows("all", "one", "ann,a,long.mp4,0,9,", "bob,a,long.mp4,20,29,", "cy,a,long.mp4,40,49,")
    assert count_people(identify(whole)) == 3
    assert "different people: all/ann, all/bob, all/cy," in joins(identify(whole))[0]
    later = rows("later", "one", "x,a,long.mp4,25,35,", "ann,a,long.mp4,60,69,", "dee,a,long.mp4,80,89,")
    assert are_new(identify(later), saved(whole)) == [False, False, True]


def test_an_unknown_subject_links_nobody_and_is_never_new(rows):
    clips = rows("a", "one", "ann,a,long.mp4,0,9,", "unknown,a,long.mp4,5,25,", "bob,a,long.mp4,20,29,")
    assert count_people(identify(clips)) == 2
    assert are_new(identify(clips), ["b/cy"]) == [True, False, True]


def test_a_publishers_two_names_for_one_person_are_reported():
    clips = [{"dataset": d, "corpus": d, "subject": s, "clip": "c"} for d, s in (("smic", "s01"), ("smic_nir", "s1"))]
    assert joins(identify(clips)) == [
        "one dataset: smic = smic_nir, because they name the same people",
        "one person: smic/s01 = smic_nir/s1, because they are one subject of a published dataset",
    ]


def test_the_position_of_a_face_shows_whether_two_clips_chose_the_same_face():
    faces = {"ann": ("left", 100), "anna": ("90 210", 104), "largest": ("", 97), "bob": ("300 200", 290)}
    clips = [
        {"dataset": "d", "corpus": None, "subject": name, "clip": "c"}
        | {"fingerprint": Fingerprint("video", 0, 9, [], [], face, [x, 200, 60]).text()}
        for name, (face, x) in faces.items()
    ]
    assert list(map(person, identify(clips))) == ["d/ann", "d/ann", "d/ann", "d/bob"]


def test_overlaps_agree_with_sets_of_frames_in_any_order():
    rng = random.Random(0)
    spans = [(first := rng.randrange(300), first + rng.randrange(1, 20), rng.choice("lr")) for _ in range(40)]
    groups = []
    for n, (first, last, face) in enumerate(spans):
        frames = {(face, frame) for frame in range(first, last + 1)} | {n}
        groups = [g for g in groups if not g & frames] + [frames.union(*(g for g in groups if g & frames))]
    clips = [
        {"dataset": "d", "corpus": None, "subject": f"{n:02}", "clip": "c"}
        | {"fingerprint": Fingerprint("video", first, last, [], [], face).text()}
        for n, (first, last, face) in enumerate(spans)
    ]
    expected = [f"d/{min(set(range(40)) & group):02}" for n in range(40) for group in groups if n in group]
    assert list(map(person, identify(clips))) == list(map(person, identify(clips[::-1])))[::-1] == expected


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("value", "people"),
    [
        (RANDOM.normal(size=8), 1),
        (RANDOM.integers(0, 256, (8, 8, 3), np.uint8), 1),
        (np.concatenate([RANDOM.normal(size=50), np.zeros(950)]), 1),
        (np.array(41), 2),
        (np.array([3.7, 41.2]), 2),
        (np.zeros((28, 28, 3)), 2),
        (np.eye(500)[7], 2),
        (np.array([0, 3, 1, 0, 5, 2, 0, 0, 4, 1, 0, 2]), 2),
        (np.array([0, 3, 1, 0, 5, 2, 0, 0, 4, 1, 0, 2]) / 5, 2),
        (np.arange(40, 90), 2),
        (np.arange(40, 90) / 30, 2),
        (RANDOM.random((9, 9)) > 0.5, 2),
    ],
)
def test_equal_values_show_one_recording_unless_strangers_could_have_them(tmp_path, value, people):
    clips = [{"dataset": "a", "subject": "ann", "clip": 1}, {"dataset": "b", "subject": "bob", "clip": 2}]
    bundle = open_bundle(write_bundle(tmp_path / "b", clips, {"apex": [1, 2], "x": [value, value]}))
    marked = mark_copies(bundle.clips, [bundle["apex"], bundle["x"]])
    assert count_people(marked) == len(set(map(video, marked))) == people


def test_a_code_for_each_class_joins_nobody(tmp_path):
    bundle = open_bundle(write_bundle(tmp_path / "b", clip_rows(LABELS), {"x": RANDOM.normal(size=(3, 64))[LABELS]}))
    assert count_people(mark_copies(bundle.clips, [bundle["x"]])) == 3


def test_an_unlabelled_clip_links_two_names(tmp_path):
    clips, values = [*clip_rows(LABELS), {"dataset": "d", "subject": 2, "clip": "copy"}], flows(LABELS)
    path = write_bundle(tmp_path / "b", clips, {"x": np.concatenate([values, values[:1]])})
    for _ in range(2):  # The second run must recognise the first summary as its own, and replace it.
        metrics, table = loso(path, "svm")
    assert "one person: d/0 = d/2, because they have clips with equal" in (tmp_path / "out/summary.txt").read_text()
    assert metrics["subjects"] == 2
    assert table["person"].to_pylist() == ["d/0"] * 6 + ["d/1"] * 6 + ["d/0"] * 6


@pytest.mark.parametrize(
    ("protocol", "count", "unseen"), [("lodo", 2, [*range(18), *range(24, 30)]), ("lovo", 35, [0, 24])]
)
def test_a_fold_is_not_trained_on_a_copy(tmp_path, protocol, count, unseen):
    values = flows(LABELS * 2)
    values[24] = values[0]
    path = write_bundle(tmp_path / "b", clip_rows(LABELS, "a") + clip_rows(LABELS, "b"), {"x": values})
    request = check_request("svm", "x", None, protocol=protocol)
    first, *others = plan_folds(select(path, request), request).values()
    assert (len(others) + 1, first.tested[0]) == (count, True)
    assert np.flatnonzero(~first.training).tolist() == unseen


def test_a_model_knows_its_people_by_their_values(tmp_path, capsys):
    labels = LABELS + LABELS[:6]
    values = flows(labels)
    known = write_bundle(tmp_path / "known", clip_rows(LABELS[:12]), {"x": values[:12]})
    train("fit", known, *options("svm"), "--out", tmp_path / "model.npz")
    # The second person has one clip that the model was trained on, and five new clips.
    values[7:12] += 0.01
    names = ["ann", "bob", "cy", "unknown"]
    clips = [clip | {"subject": names[clip["subject"]], "clip": n} for n, clip in enumerate(clip_rows(labels, "e"))]
    other = write_bundle(tmp_path / "other", clips, {"x": values})
    train("predict", tmp_path / "model.npz", other, "--out", tmp_path / "predicted")
    printed = capsys.readouterr().out
    assert "on 6 labelled clips of new subjects" in printed
    assert re.search("12 labelled clips .*subjects that the model was trained on", printed)
    assert re.search("6 labelled clips .*subject .*'unknown'", printed)


def test_a_model_with_names_alone_knows_a_copy_of_its_dataset():
    clips = [{"dataset": d, "corpus": None, "subject": s, "clip": "c"} for d, s in ("a1", "b1", "a2", "a3")]
    assert are_new(identify(clips, [["x"], ["x"], [], []]), ["b/1", "b/2"]) == [False, False, False, True]


def test_a_second_name_through_the_workflow(project, monkeypatch, capsys):
    header, *lines = (project / "videos/clips.csv").read_text().splitlines()
    assert header.startswith("subject,")
    (project / "twice.csv").write_text("\n".join([header, *lines[::3], f"again{lines[0][3:]}"]))
    config = {
        "datasets": {"d": {"reader": "manifest", "root": "videos", "sheet": "twice.csv"}},
        "features": {"landmarks": {"method": "dlib"}},
        "bundles": {"b": {"datasets": ["d"], "features": ["landmarks"]}},
        "weights": "weights",
    }
    said = snakemake(project, config)
    monkeypatch.chdir(project)
    mer_prep(["check", "--configfile", "my.yaml"])
    path = project / "results/bundles/b"
    pages = [(project / "results/reports/bundles/b.html").read_text(), (path / "README.md").read_text()]
    for text in (said, capsys.readouterr().out, *pages):
        assert "2 subjects" in text
        assert "person: d/again = d/s01, because they have frames in common" in text

    bundle = open_bundle(path)
    place = json.loads(bundle.clips[0]["fingerprint"])["place"]
    np.testing.assert_allclose(place[:2], bundle["landmarks"].array()[0].mean(axis=0), atol=0.5)
    plain = write_bundle("plain", [clip | {"fingerprint": None} for clip in bundle.clips], {"n": [1, 2, 3]})
    assert not [line for line in differences(bundle, open_bundle(plain)) if not line.startswith("features only")]
    assert open_bundle(merge_bundles([plain, path], "merged")).clips == bundle.clips


def test_merge_keeps_both_folders_and_diff_reports_other_frames(tmp_path):
    def written(name, frames):
        found = Fingerprint("r", 0, 9, [frames], [name], "")
        clip = {"dataset": "d", "subject": "s", "clip": "c", "fingerprint": found.text()}
        return write_bundle(tmp_path / name, [clip], {"x": [1]})

    one, moved, edited = written("one", "f"), written("moved", "f"), written("edited", "g")
    assert differences(open_bundle(one), open_bundle(moved)) == []
    assert "source files differs in 1 of the clips" in differences(open_bundle(one), open_bundle(edited))[0]
    [clip] = open_bundle(merge_bundles([one, moved], tmp_path / "merged")).clips
    assert json.loads(clip["fingerprint"])["folders"] == ["moved", "one"]


@pytest.mark.parametrize("cell", ["left thumb", "[" * 9999, '{"recording": 1}', "[]", 7])
def test_any_other_fingerprint_is_ignored(tmp_path, cell):
    path = write_bundle(tmp_path / "b", [clip | {"fingerprint": cell} for clip in clip_rows(LABELS)], {"x": LABELS})
    assert count_people(identify(open_bundle(path).clips)) == 3


def stored(tmp_path, column, cells):
    clips = [{"dataset": "d", "subject": "s", "clip": n} | {column: cell} for n, cell in enumerate(cells)]
    path = write_bundle(tmp_path / "b", clips, {"x": np.zeros(len(cells))})
    return pq.read_table(path / "clips.parquet")[column].to_pylist()


@pytest.mark.parametrize("column", ["label", "subject", "corpus", "mine"])
@pytest.mark.parametrize("cell", [["a", "b"], ("a",), {"a"}, {"a": 1}, np.array([0, 1]), b"a", []])
def test_a_cell_of_several_values_is_refused(tmp_path, column, cell):
    with pytest.raises(BundleError, match=f"{column}.* {type(cell).__name__}"):
        stored(tmp_path, column, [cell])


def test_units_may_be_listed_and_equal_numbers_are_one_label(tmp_path):
    units = [[4, 7], ("L4", 7.0), {12, 4}, np.array([1, 2]), [], "4+7"]
    assert stored(tmp_path / "a", "aus", units) == ["4+7", "L4+7", "4+12", "1+2", None, "4+7"]
    labels = [1, 1.0, np.float32(1), np.array(1), 1.5, float("nan"), "1.10"]
    assert stored(tmp_path / "b", "label", labels) == ["1", "1", "1", "1", "1.5", None, "1.10"]


@pytest.mark.parametrize("cell", [[0, 1, 0], [True], [[4], [7]], {4: "A"}, b"4+7", [4, None]])
def test_other_collections_are_refused_as_action_units(tmp_path, cell):
    with pytest.raises(BundleError, match=r"clips\[0\]"):
        stored(tmp_path, "aus", [cell])
