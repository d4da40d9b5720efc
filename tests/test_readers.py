import re
from collections import Counter
from functools import cache

import pyarrow.parquet as pq
import pytest
import yaml
from trees import touch

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import person, video
from mer_prep.cli import main
from mer_prep.cli.clip_table import write_clip_table
from mer_prep.config.files import read_yaml
from mer_prep.config.load import load_config
from mer_prep.datasets.overview import problems
from mer_prep.datasets.readers import READERS, read_dataset
from mer_prep.datasets.synthetic import layouts
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.layouts import SMIC_LABELS
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import script
from mer_train.data.tasks import assign_classes


def manifest(root, *rows, header="subject,clip,path,onset,apex,offset"):
    (root / "clips.csv").write_text("\n".join([header, *rows]))
    return read_dataset("mine", "manifest", root, root / "clips.csv")


@pytest.fixture(scope="module")
def cached_rendering():
    """Replacements for `subject_face` and `Film`. All layouts show the same clips, so each is rendered once."""
    films = {}

    def film(image, landmarks, take):
        if take not in films:
            films[take] = Film(image, landmarks, take)
            films[take].frame = cache(films[take].frame)
        return films[take]

    return {"subject_face": cache(subject_face), "Film": film}


@pytest.mark.parametrize("layout", READERS)
def test_each_layout_is_read_as_it_was_generated(tmp_path, monkeypatch, cached_rendering, layout):
    for name, replacement in cached_rendering.items():
        monkeypatch.setattr(layouts, name, replacement)
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "data"
    main(["synth", str(root), "--layout", layout, "--subjects", "2", "--clips", "2", "--frames", "5"])
    sheet = root / "clips.csv" if layout == "manifest" else None
    clips = read_dataset("d", layout, root, sheet, landmarks=root / "landmarks")
    takes = [take for subject in (1, 2) for take in script(subject, 2, 5, 0)]
    assert sorted(list(clip.files) for clip in clips) == sorted(list(take.numbers) for take in takes)
    assert all(clip.usable and clip.synthetic and not clip.repairs for clip in clips)
    assert len({clip.subject for clip in clips}) == 2
    expected = [(None if "smic" in layout else take.apex, take.label) for take in takes]
    if "smic" in layout or layout in ("casme_sq", "4dme"):
        expected = [(apex, SMIC_LABELS[label]) for apex, label in expected]
    assert Counter((clip.apex, clip.label) for clip in clips) == Counter(expected)

    main(["init", str(root), "--out", str(tmp_path / "my.yaml")])
    [*_, (name, dataset)] = load_config(read_yaml(tmp_path / "my.yaml")).datasets.items()
    assert [(clip.name, clip.landmarks) for clip in dataset.read(name)] == [(c.name, c.landmarks) for c in clips]


CASME2 = "Subject,Filename,OnsetFrame,ApexFrame,OffsetFrame,Estimated Emotion"
CASME3 = "Subject,Filename,Onset,Apex,Offset,emotion"


def published(root, reader, *rows):
    (root / "sheet.csv").write_text("\n".join(rows))
    return read_dataset("d", reader, root)


@pytest.mark.parametrize(("apex", "used"), [(1930, 4930), (4945, 4945), (1931, None)])
def test_an_erratum_needs_both_its_clip_and_its_wrong_value(tmp_path, apex, used):
    for clip in ("032_3_1", "032_3_2"):
        touch(tmp_path / "032" / clip, *(f"032_{number}.jpg" for number in (4896, 4930, 4945, 4970)))
    clips = published(tmp_path, "samm", CASME2, f"32,032_3_1,4896,{apex},4970,Fear", "32,032_3_2,4896,1930,4970,Fear")
    assert [clip.apex for clip in clips] == [used, None]


def test_an_offset_of_0_never_takes_the_rest_of_a_long_recording(tmp_path):
    for folder in ("long/spNO.1/a/color", "short/spNO.1_a_2"):
        touch(tmp_path / folder, *(f"{number}.jpg" for number in range(1, 9)))
    row = "spNO.1,a,2,3,0,fear"
    assert "gives no onset or no offset" in published(tmp_path / "long", "casme3", CASME3, row)[0].problem
    assert published(tmp_path / "short", "casme3", CASME3, row)[0].offset == 8


def test_a_casme_sq_participant_is_never_taken_for_the_folder_of_that_number(tmp_path):
    for subject in ("s15", "s32"):
        touch(tmp_path / subject / "anger1_1", "img001.jpg", "img002.jpg")
    row = "{},anger1_1,1,2,2,4,negative,micro-expression,anger".format
    assert [clip.subject for clip in published(tmp_path, "casme_sq", row(1), row(15))] == ["s15", "s32"]
    with pytest.raises(InputError, match="row 2: the subject is '32', not a participant"):
        published(tmp_path, "casme_sq", row(15), row(32))


def test_notes_under_a_sheet_are_no_clips_but_a_row_with_frames_is(tmp_path):
    touch(tmp_path / "sub01/EP01", "img1.jpg", "img2.jpg")
    rows = [CASME2, "1,EP01,1,2,2,Fear.", "Please cite our paper"]
    assert [clip.label for clip in published(tmp_path, "casme2", *rows)] == ["fear"]
    with pytest.raises(InputError, match="row 4: the subject is ''"):
        published(tmp_path, "casme2", *rows, ",EP02,1,2,2,fear")


def test_two_different_sheets_need_a_choice(tmp_path):
    touch(tmp_path / "sub01/EP01", "img1.jpg", "img2.jpg")
    header = "Subject,Filename,OnsetFrame,ApexFrame,OffsetFrame,Estimated Emotion\n"
    for label in ("Fear", "sadness"):
        (tmp_path / f"{label}.csv").write_text(f"{header}1,ep01,1,2,2,{label}")
    with pytest.raises(InputError, match="Choose one with `sheet:`"):
        read_dataset("c", "casme2", tmp_path)
    [clip] = read_dataset("c", "casme2", tmp_path, tmp_path / "Fear.csv")
    assert (clip.name, clip.label, clip.usable) == ("sub01/EP01", "fear", True)


def test_the_sheet_of_another_dataset_with_the_same_headings_is_not_taken(tmp_path):
    touch(tmp_path / "sub01/EP01", "img1.jpg", "img2.jpg")
    (tmp_path / "mmew.csv").write_text(f"{CASME2}\n1,S01-01-001,1,2,2,fear")
    with pytest.raises(InputError, match=r"such as S01-01-001, has a folder.*CASME2-coding"):
        read_dataset("c", "casme2", tmp_path, tmp_path / "mmew.csv")
    assert [clip.name for clip in published(tmp_path, "casme2", CASME2, "1,EP01,1,2,2,fear")] == ["sub01/EP01"]


def test_dfme_is_all_the_parts_that_have_frames(tmp_path):
    header = "Subject,Filename,OnsetFrame,ApexFrame,OffsetFrame,Emotion,EmotionId,Fps,AU\n"
    for part, number, fps in (("training", 3, 500), ("testA", 4, 200), ("testB", 5, 300), ("copy", 3, 500)):
        (tmp_path / f"{part}.csv").write_text(f"{header}sub000{number},sub000{number}_01,0,1,1,fear,3,{fps},4")
    for folder in ("train_data/sub0003_01", "test_data_A/test_data_A/sub0004_01"):
        touch(tmp_path / folder, "00000.png", "00001.png")
    clips = read_dataset("d", "dfme", tmp_path)
    assert [(c.subject, c.fps, c.usable) for c in clips] == [("sub0003", 500, True), ("sub0004", 200, True)]
    assert len(read_dataset("d", "dfme", tmp_path, tmp_path / "testA.csv")) == 1
    with pytest.raises(InputError, match="differ"):
        published(tmp_path, "dfme", header, "sub0003,sub0003_01,0,1,1,anger,0,500,4")


@pytest.mark.parametrize("folder", ["gray_micro/{id}/{clip}", "{id}_{clip}"])
def test_4dme_has_one_subject_for_a_person_with_two_ids(tmp_path, folder):
    rows = ["sub_ID,fold_name,fold,Onset,Apex,Offset,AUs,Emotion,eye blink,Positive"]
    people = [("S13_1st", "Surprise + Positive", 2490), ("S13_2nd", "Negative", 1), ("S1", "Repression", 0)]
    for name, label, first in people:
        touch(tmp_path / folder.format(id=name, clip="001_01_1"), *(f"{first + n}.jpg" for n in range(4)))
        rows.append(f"{name},001_01_1,1,2490,2492,2493,AU4(k)+L7,{label},0,0")
    touch(tmp_path / "gray_macro/S13_1st/001_01_1", "1.jpg", "2.jpg")
    clips = published(tmp_path, "4dme", *rows)
    assert [(c.name, c.label, c.onset, c.apex, c.offset, len(c.repairs), c.problem) for c in clips] == [
        ("S13/1st_001_01_1", "positive+surprise", 2490, 2492, 2493, 0, None),
        ("S13/2nd_001_01_1", "negative", 1, 3, 4, 1, None),
        ("S01/001_01_1", "repression", 0, 2, 3, 1, None),
    ]
    assert [person(clip.row()) for clip in clips] == ["4dme/S13", "4dme/S13", "4dme/S01"]
    assert list(assign_classes([clip.row() for clip in clips], "five").values()) == ["negative", "repression"]


def test_4dmes_two_ids_are_one_person_in_a_bundle_from_elsewhere():
    ids = ("S13_1st", "S13_2nd", "S58_1", "S58_2", "S5")
    rows = [{"dataset": "4dme", "corpus": None, "subject": subject, "clip": "1"} for subject in ids]
    assert [person(row) for row in rows] == [f"4dme/S{number}" for number in (13, 13, 58, 58, 5)]
    assert len({video(row) for row in rows}) == len({person(row | {"dataset": "mine"}) for row in rows}) == 5


@pytest.mark.parametrize(
    ("cells", "expected", "repair"),
    [
        (",,", (8, None, 14), None),
        ("9,10,13", (9, 10, 13), None),
        ("8,/,14", (8, None, 14), None),
        ("8,8,14", (8, None, 14), "apex 8 is the onset"),
        ("8,99,14", (8, None, 14), "apex 99 lies outside"),
        ("8,11,14", (8, 10, 14), "apex 11 has no file"),
        ("7,10,14", (8, 10, 14), "onset 7 has no file"),
        ("8,10,0", (8, 10, 14), "offset 0"),
    ],
)
def test_frame_numbers_are_those_of_the_names(tmp_path, cells, expected, repair):
    touch(tmp_path / "a", "v2_8.jpg", "v2_009.JPG", "v2_10.jpg", "v2_13.jpg", "v2_14.jpg", "._v2_8.jpg")
    touch(tmp_path / "a", "Thumbs.db", ".DS_Store")
    [clip] = manifest(tmp_path, f"s,c,a,{cells}")
    assert (clip.onset, clip.apex, clip.offset) == expected
    assert list(clip.files) == [n for n in (8, 9, 10, 13, 14) if expected[0] <= n <= expected[2]]
    assert [text[: len(repair)] for text in clip.repairs] == ([repair] if repair else [])


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ("a,0,5,47", "Use the numbers in the file names"),
        ("a,48,,46", "not after its onset"),
        ("twice,,,", "both frame 1"),
        ("copied,,,", "is a copy of img46.jpg"),
        ("nowhere,,,", "does not exist"),
        ("a/46.jpg,,,", "one image"),
        ("long.mp4,0,,9000", "more than 3000 frames"),
    ],
)
def test_clips_that_cannot_be_processed(tmp_path, cells, problem):
    touch(tmp_path / "a", "46.jpg", "47.jpg", "48.jpg", "../long.mp4")
    touch(tmp_path / "copied", "img46.jpg", "img46 (2).jpg", "img47.jpg")
    touch(tmp_path / "twice", "1.jpg", "01.png", "2.jpg")
    assert problem in manifest(tmp_path, f"s,c,{cells}")[0].problem


@pytest.mark.parametrize(
    ("second", "message"),
    [("01,b,a", "'01' looks like '1'"), ("1,a,a", "1/a more than once"), (",b,a", "row 3: the subject is empty")],
)
def test_ambiguous_manifests(tmp_path, second, message):
    with pytest.raises(InputError, match=message):
        manifest(tmp_path, "1,a,a", second, header="subject,clip,path")


def test_check_reports_and_computes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path / "a", "1.jpg", "2.jpg", "3.jpg")
    manifest(tmp_path, "s,good,a,1,1,3", "s,gone,b,,,")
    (tmp_path / "my.yaml").write_text("datasets: {mine: {reader: manifest, root: ., sheet: clips.csv}}")
    with pytest.raises(SystemExit, match="mine/s/gone: b does not exist"):
        main(["check", "--configfile", "my.yaml", "--out", "clips.parquet"])
    printed = capsys.readouterr().out
    assert "mine: 1 clip, 1 subject, 1 apex frame to estimate" in printed
    assert "repaired s/good: apex 1 is the onset" in printed
    assert pq.read_table("clips.parquet")["clip_id"].to_pylist() == ["mine/s/good", "mine/s/gone"]
    assert not (tmp_path / "results").exists()
    with pytest.raises(SystemExit, match="would replace clips"):
        main(["check", "--configfile", "my.yaml", "--out", "clips.csv"])


def test_the_remedy_can_be_pasted_into_the_config(tmp_path):
    [clip] = manifest(tmp_path, '"say ""a"" \\n: #",$(王) [1],gone,,,')
    entry = yaml.safe_load(re.search("add (.*) to datasets", problems([clip])[0])[1])
    assert read_dataset("mine", "manifest", tmp_path, tmp_path / "clips.csv", exclude=[entry])[0].excluded


def test_init_lists_a_folder_of_videos_and_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = tmp_path / 'my "videos": #1'
    touch(root / "ann", "smile.mp4", "smile.MOV", "._smile.mp4", "../=1+1 王.avi", "notes.txt")
    touch(root / ".Trash/files", "deleted.mp4")
    main(["init", root.name])
    config = load_config(read_yaml(tmp_path / "my.yaml"))
    clips = config.datasets["mine"].read("mine")
    assert [(clip.path.name, clip.usable) for clip in clips] == [
        (n, True) for n in ("=1+1 王.avi", "smile.MOV", "smile.mp4")
    ]
    assert (clips[1].subject, clips[2].subject, config.targets) == ("ann", "ann", ["mine"])
    assert not re.search("(^|,)=", (tmp_path / "my.csv").read_text("utf-8-sig"), re.MULTILINE)
    with pytest.raises(SystemExit, match="exists already"):
        main(["init", root.name])


@pytest.mark.parametrize(
    ("folder", "message"), [("sub01/EP01", "Give its path with --sheet"), ("other", "contains no videos")]
)
def test_init_says_what_it_misses(tmp_path, folder, message):
    touch(tmp_path / folder, "img1.jpg")
    with pytest.raises(SystemExit, match=message):
        main(["init", str(tmp_path), "--out", str(tmp_path / "my.yaml")])
    assert not (tmp_path / "my.yaml").exists()


def test_init_lists_videos_in_folders_that_are_named_like_casmes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path / "videos/sub01/session1", "a.mp4")
    main(["init", "videos"])
    [clip] = load_config(read_yaml(tmp_path / "my.yaml")).datasets["mine"].read("mine")
    assert (clip.name, clip.usable) == ("sub01/session1_a", True)
    touch(tmp_path / "videos/sub01/EP01", "img1.jpg", "img2.jpg")
    with pytest.raises(SystemExit, match="found no annotation sheet"):
        main(["init", "videos", "--out", "other.yaml"])


@pytest.mark.parametrize(
    ("option", "message"),
    [("--out=a.csv", "such as a.yaml"), ("--out=no/a.yaml", "no folder no"), ("--sheet=no.csv", "no file no.csv")],
)
def test_init_refuses_a_wrong_path_before_it_writes(tmp_path, monkeypatch, option, message):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path / "videos", "a.mp4")
    with pytest.raises(SystemExit, match=message):
        main(["init", "videos", option])
    assert [path.name for path in tmp_path.iterdir()] == ["videos"]


def test_each_config_from_init_has_names_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path / "videos/ann", "smile.mp4")
    (tmp_path / "configs").mkdir()
    (tmp_path / "broken.yaml").write_text("a: [")

    def names(out):
        main(["init", "videos", "--out", out])
        text = (tmp_path / out).read_text()
        config = yaml.safe_load(re.sub(r"(?m)^# (?=experiments:|  )", "", text))
        return [name for section in ("datasets", "bundles", "experiments") for name in config[section]]

    assert names("a.yaml") == ["mine", "mine", "baseline"]
    assert names("configs/b.yml") == ["mine-2", "mine-2", "baseline-mine-2"]
    touch(tmp_path / "results/bundles/MINE-3", "manifest.json")
    assert names("configs/c.yaml") == ["mine-4", "mine-4", "baseline-mine-4"]


@pytest.mark.parametrize("by", ["config", "results"])
def test_init_keeps_the_readers_name_when_only_the_experiments_is_taken(tmp_path, monkeypatch, by):
    monkeypatch.chdir(tmp_path)
    for subject in ("006", "007"):
        touch(tmp_path / "data" / subject / f"{subject}_1_1", "1.jpg", "2.jpg")
    (tmp_path / "data/sheet.csv").write_text(f"{CASME2}\n6,006_1_1,1,2,2,Fear\n7,007_1_1,1,2,2,Anger")
    if by == "config":
        (tmp_path / "first.yaml").write_text("experiments: {baseline: {method: svm}}")
    else:
        touch(tmp_path / "results/experiments/baseline", "metrics.json")
    main(["init", "data"])
    assert load_config(read_yaml(tmp_path / "my.yaml")).targets == ["samm", "baseline-samm"]


def test_the_table_of_clips_replaces_only_its_own_unedited_self(tmp_path):
    out, header = tmp_path / "clips.parquet", "subject,clip,path,age"
    write_clip_table(manifest(tmp_path, "s,a,gone,30", header=header), out)
    write_clip_table(manifest(tmp_path, "s,a,gone,31", "s,b,gone,", header=header), out)
    table = pq.read_table(out)
    assert table["age"].to_pylist() == [31, None]
    pq.write_table(table.slice(1), tmp_path / "edited.parquet")
    pq.write_table(table.replace_schema_metadata(), tmp_path / "foreign.parquet")
    (tmp_path / "text.parquet").write_text("mine")
    for file in (tmp_path / f"{name}.parquet" for name in ("edited", "foreign", "text")):
        before = file.read_bytes()
        with pytest.raises(InputError, match="exists already"):
            write_clip_table([], file)
        assert file.read_bytes() == before


@pytest.mark.parametrize("folder", ["data", "data/clips.csv", "new/../data"])
def test_synth_writes_over_nothing(tmp_path, folder):
    touch(tmp_path / "data", "clips.csv")
    with pytest.raises(SystemExit, match="exists and is not an empty folder"):
        main(["synth", str(tmp_path / folder), "--subjects", "1", "--clips", "1", "--frames", "5"])
    assert [path.name for path in tmp_path.rglob("*")] == ["data", "clips.csv"]
