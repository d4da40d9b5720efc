import csv
import shutil
from collections import Counter

import pyarrow.parquet as pq
import pytest

from mer_prep.cli import main
from mer_prep.errors import InputError
from mer_prep.readers import casme2, read_dataset
from mer_prep.readers.sheets import read_sheet
from mer_prep.synthetic import LAYOUT_NAMES
from mer_prep.synthetic.script import script
from mer_train.tasks import assign_classes


def touch(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch()


def manifest(root, *rows, header="subject,clip,path,onset,apex,offset"):
    (root / "clips.csv").write_text("\n".join([header, *rows]))
    return read_dataset("mine", "manifest", root, root / "clips.csv")


@pytest.mark.parametrize("layout", LAYOUT_NAMES)
def test_each_layout_is_read_as_it_was_generated(tmp_path, layout):
    root = tmp_path / "data"
    main(["synth", str(root), "--layout", layout, "--subjects", "2", "--clips", "2", "--frames", "5"])
    sheet = root / "clips.csv" if layout == "manifest" else None
    clips = read_dataset("d", layout, root, sheet, landmarks=root / "landmarks")
    takes = [take for subject in (1, 2) for take in script(subject, 2, 5, 0)]
    assert sorted(list(clip.files) for clip in clips) == sorted(list(take.numbers) for take in takes)
    assert all(clip.usable and clip.synthetic and not clip.repairs for clip in clips)
    assert len({clip.subject for clip in clips}) == 2
    if layout == "smic":
        assert {(clip.apex, clip.label) for clip in clips} == {(None, n) for n in ("negative", "positive", "surprise")}
    else:
        assert [(clip.apex, clip.label) for clip in clips] == [(take.apex, take.label) for take in takes]


def stand_in(root, sheet, folder, name):
    """Empty files for the ends and the apex of each clip of a real sheet."""
    root.mkdir(exist_ok=True)
    shutil.copy(sheet, root)
    for row in read_sheet(sheet, casme2.COLUMNS):
        numbers = {row.frame("onset"), row.frame("onset") + 1, row.frame("apex"), row.frame("offset")} - {None}
        touch(root / folder.format(**row.cells), *(name.format(n=n, **row.cells) for n in numbers))


def counts(clips, task):
    return len(assign_classes([clip.row() for clip in clips], task))


@pytest.mark.parametrize(("release", "five", "three"), [("20140508", 246, 147), ("20190701", 249, 150)])
def test_the_real_casme2_sheets(tmp_path, shared, release, five, three):
    sheet = shared / f"sheets/CASME2-coding-{release}.xlsx"
    stand_in(tmp_path, sheet, "CASME2_RAW_selected/CASME2_RAW_selected/sub{subject}/{clip}", "img{n}.jpg")
    stand_in(tmp_path, sheet, "Cropped/sub{subject}/{clip}", "reg_img{n}.jpg")
    shutil.copy(shared / "sheets/CASME2-ObjectiveClasses.xlsx", tmp_path)
    clips = read_dataset("c", "casme2", tmp_path)
    assert all(clip.usable and "selected" in str(clip.path) for clip in clips)
    assert (len(clips), len({clip.subject for clip in clips})) == (255, 26)
    assert [counts(clips, task) for task in ("five", "four", "three")] == [five, 255, three]
    assert [clip.name for clip in clips if clip.apex is None] == ["sub04/EP12_01f", "sub05/EP09_05f"]


@pytest.mark.parametrize("name", ["SAMM_Micro_FACS_Codes_v2.xlsx", "SAMM_20181215_Micro_FACS_Codes_v2.xlsx"])
def test_the_real_samm_sheets(tmp_path, shared, name):
    stand_in(tmp_path / "SAMM", shared / "sheets" / name, "{subject}/{clip}", "{subject}_{n:05}.jpg")
    clips = read_dataset("s", "samm", tmp_path)
    assert all(clip.usable for clip in clips)
    assert [counts(clips, task) for task in (None, "five", "four", "three")] == [159, 136, 159, 133]
    assert [clip.clip for clip in clips if clip.repairs] == ["028_4_1", "032_3_1"]


def test_the_real_smic_clips(tmp_path, shared):
    with (shared / "sheets/HS_cropped.csv").open() as file:
        for subject, clip, onset, offset, label in list(csv.reader(file))[1:]:
            for place in (f"HS/s{subject}/micro/{label}", f"HS/s{subject}/non_micro", f"NIR/s{subject}/micro/{label}"):
                touch(tmp_path / "SMIC_all_cropped" / place / clip, f"reg_image{onset}.bmp", f"reg_image{offset}.bmp")
    clips = read_dataset("s", "smic", tmp_path)
    assert Counter(clip.label for clip in clips if clip.usable) == {"negative": 70, "positive": 51, "surprise": 43}


def test_two_different_sheets_need_a_choice(tmp_path):
    touch(tmp_path / "sub01/EP01", "img1.jpg", "img2.jpg")
    header = "Subject,Filename,OnsetFrame,ApexFrame,OffsetFrame,Estimated Emotion\n"
    for label in ("Fear", "sadness"):
        (tmp_path / f"{label}.csv").write_text(f"{header}1,ep01,1,2,2,{label}")
    with pytest.raises(InputError, match="Choose one with `sheet:`"):
        read_dataset("c", "casme2", tmp_path)
    [clip] = read_dataset("c", "casme2", tmp_path, tmp_path / "Fear.csv")
    assert (clip.name, clip.label, clip.usable) == ("sub01/EP01", "fear", True)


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
    touch(tmp_path / "a", "v2_8.jpg", "v2_009.JPG", "v2_10.jpg", "v2_13.jpg", "v2_14.jpg", "._v2_8.jpg", "Thumbs.db")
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
        ("nowhere,,,", "does not exist"),
        ("a/46.jpg,,,", "one image"),
        ("long.mp4,0,,9000", "more than 3000 frames"),
    ],
)
def test_clips_that_cannot_be_processed(tmp_path, cells, problem):
    touch(tmp_path / "a", "46.jpg", "47.jpg", "48.jpg", "../long.mp4")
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
    assert "mine: 1 clips, 1 subjects" in printed
    assert "repaired s/good: apex 1 is the onset" in printed
    assert pq.read_table("clips.parquet")["clip_id"].to_pylist() == ["mine/s/good", "mine/s/gone"]
    assert not (tmp_path / "results").exists()
