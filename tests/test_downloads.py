"""Each published dataset's reader, on the folder tree that its real sheet describes."""

import csv
import shutil
from collections import Counter

import pytest
import trees
import yaml

from mer_cache._shared.errors import InputError
from mer_prep.cli import main
from mer_prep.config.load import load_config
from mer_prep.datasets.overview import overview
from mer_prep.datasets.readers import read_dataset
from mer_train.data.tasks import assign_classes


@pytest.fixture(scope="module")
def download(shared, tmp_path_factory):
    built = {}

    def build(tree, *variant):
        if (tree, *variant) not in built:
            built[tree, *variant] = tmp_path_factory.mktemp("download")
            getattr(trees, tree)(built[tree, *variant], shared / "sheets", *variant)
        return built[tree, *variant]

    return build


def read(reader, root, **options):
    clips = read_dataset(reader, reader, root, **options)
    assert [clip.problem for clip in clips if clip.problem] == []
    assert not any("warning" in line for line in overview(reader, clips))
    return clips


def size(clips):
    return len(clips), len({clip.subject for clip in clips})


def counts(clips, *tasks):
    return [len(assign_classes([clip.row() for clip in clips], task)) for task in tasks]


def objective(clips):
    return [sum(clip.objective == number for clip in clips) for number in range(1, 8)]


def repairs(clips):
    return {clip.name: clip.row()["repaired"] for clip in clips if clip.repairs}


@pytest.mark.parametrize(("release", "five", "three"), [("20140508", 246, 147), ("20190701", 249, 150)])
def test_casme2(download, release, five, three):
    clips = read("casme2", download("casme2", release))
    assert all("selected" in str(clip.path) for clip in clips)
    assert size(clips) == (255, 26)
    assert counts(clips, "five", "four", "three") == [five, 255, three]
    assert objective(clips) == [25, 15, 99, 26, 20, 1, 69]
    assert repairs(clips) == {
        "sub04/EP12_01f": "the sheet gives no apex, so it is estimated",
        "sub05/EP09_05f": "apex 69 is the onset, so it is estimated",
    }
    assert "4+L10" in {clip.aus for clip in clips}


def test_every_variant_of_casme2_has_the_same_clips(download):
    root = download("casme2", "20140508")
    cropped = read("casme2", root, cropped=True)
    whole = read("casme2", root / "CASME2-RAW", sheet=root / "CASME2-coding-20140508.xlsx")
    assert all(name.startswith("reg_") for clip in cropped for name in clip.files.values())
    assert [c.row() for c in cropped] == [c.row() for c in whole] == [c.row() for c in read("casme2", root)]
    with pytest.raises(InputError, match='no folder with "crop"'):
        read("casme2", root / "CASME2-RAW", cropped=True)


@pytest.mark.parametrize("name", ["SAMM_Micro_FACS_Codes_v2.xlsx", "SAMM_20181215_Micro_FACS_Codes_v2.xlsx"])
def test_samm(download, name):
    clips = read("samm", download("samm", name))
    assert size(clips) == (159, 29)
    assert counts(clips, "five", "four", "three") == [136, 159, 133]
    assert objective(clips) == [24, 13, 20, 8, 3, 7, 84]
    assert repairs(clips) == {
        "028/028_4_1": "apex 1143 lies outside the clip, so it is estimated",
        "032/032_3_1": "apex 1930 is a known erratum, so 4930 is used",
    }


@pytest.mark.parametrize("cropped", [False, True])
def test_smic(download, cropped):
    clips = read("smic", download("smic"), cropped=cropped)
    assert Counter(clip.label for clip in clips) == {"negative": 70, "positive": 51, "surprise": 43}
    for reader, camera, expected in (("smic", "HS", 164), ("smic_vis", "VIS", 71), ("smic_nir", "NIR", 71)):
        clips = read(reader, download("smic"), cropped=cropped)
        assert len(clips) == expected
        assert all(camera in clip.path.parts and ("cropped" in str(clip.path)) == cropped for clip in clips)
        assert {clip.fps for clip in clips} == {100 if camera == "HS" else 25}
    with pytest.raises(InputError, match="no folder of frames such as HS/"):
        read("smic", download("smic") / "SMIC_all_cropped/VIS")


@pytest.mark.parametrize("release", ["20140508", "20190701"])
def test_megc2019_is_exactly_the_published_list(shared, download, release):
    variants = {"casme2": [release], "samm": ["SAMM_Micro_FACS_Codes_v2.xlsx"], "smic": []}
    rows = [clip.row() for reader, variant in variants.items() for clip in read(reader, download(reader, *variant))]
    classes = assign_classes(rows, "megc2019")
    listed = {}
    with (shared / "megc2019/combined_3class_gt.csv").open(newline="") as file:
        for dataset, subject, clip, label in csv.reader(file):
            name = f"{subject:0>3}/{clip}" if dataset == "samm" else f"{subject}/{clip}".replace("s0", "s")
            listed[f"{dataset}/{name}"] = ["negative", "positive", "surprise"][int(label)]
    assert len(listed) == 442
    assert classes == listed


def test_smic_e(download):
    clips = read("smic_e", download("smic_e"))
    assert Counter(clip.label for clip in clips) == {"negative": 65, "positive": 51, "surprise": 41}
    assert repairs(clips) == {"s18/s18_sur_03": "label negative is a known erratum, so surprise is used"}
    assert (clips[0].onset, clips[0].offset, clips[0].position) == (17581039, 17581055, 2)
    clips = read("smic_e_vis", download("smic_e"))
    assert (size(clips), clips[0].onset, clips[0].fps) == ((71, 8), 7750, 25)


@pytest.mark.parametrize("variant", ["selectedpic", "cropped", "rawpic"])
def test_casme_sq(download, variant):
    clips = read("casme_sq", download("casme_sq", variant))
    assert size(clips) == (57, 14)
    assert Counter(clip.label for clip in clips) == {"negative": 21, "others": 19, "surprise": 9, "positive": 8}
    assert (clips[0].name, clips[0].onset, clips[0].apex, clips[0].offset) == ("s15/disgust2_3", 699, 703, 707)
    assert clips[0].path.parent.name in ("s15", "15")
    assert repairs(clips) == {}


@pytest.mark.parametrize("variant", ["clips", "videos"])
def test_casme3(download, variant):
    clips = read("casme3", download("casme3", variant))
    assert size(clips) == (860, 94)
    labels = {"disgust": 250, "surprise": 187, "others": 161, "fear": 86, "anger": 64, "sad": 57, "happy": 55}
    assert Counter(clip.label for clip in clips) == labels
    assert objective(clips) == [15, 151, 234, 37, 47, 3, 373]
    assert all(name.endswith(".jpg") for clip in clips for name in clip.files.values())
    ends = {clip.name: (clip.onset, clip.apex, clip.offset) for clip in clips if clip.repairs}
    assert ends["spNO.149/d_112"] == (112, None, 358)
    assert ends["spNO.214/c_5"] == (5, None, 34)
    assert ends["spNO.216/d_2647"] == (2647, 2668, 2694)
    assert ends["spNO.216/e_0"] == (1, None, 25)
    assert ends["spNO.40/e_1812"] == (1812, 1824, 1845)
    assert len(ends) == 55 + 4  # those whose apex is the onset, and the other faulty rows


@pytest.mark.parametrize("by_subject", [False, True])
def test_mmew(download, by_subject):
    clips = read("mmew", download("mmew", by_subject))
    assert size(clips) == (300, 30)
    assert sum(clip.label == "others" for clip in clips) == 66
    assert list(repairs(clips)) == ["S04/S04-01-001"]


@pytest.mark.parametrize(
    ("tree", "reader"),
    [
        (("casme2", "20140508"), "casme2"),
        (("samm", "SAMM_Micro_FACS_Codes_v2.xlsx"), "samm"),
        (("smic",), "smic"),
        (("smic_e",), "smic_e"),
        (("casme_sq", "cropped"), "casme_sq"),
        (("casme3", "clips"), "casme3"),
        (("mmew", False), "mmew"),
        (("dfme",), "dfme"),
    ],
)
def test_init_recognises_each_download(download, tmp_path, monkeypatch, tree, reader):
    monkeypatch.chdir(tmp_path)
    main(["init", str(download(*tree)), "--out", str(tmp_path / "my.yaml")])
    config = load_config(yaml.safe_load((tmp_path / "my.yaml").read_text()))
    clips = config.datasets[reader].read(reader)
    assert config.targets == [reader, "baseline"]
    assert counts(clips, config.experiments["baseline"].task)[0] > 0.85 * len(clips)


def test_dfme(download):
    clips = read("dfme", download("dfme"))
    assert size(clips) == (1856, 176)
    assert Counter(clip.fps for clip in clips) == {500: 695, 300: 605, 200: 556}
    first = clips[0]
    assert (first.name, first.onset, first.apex, first.offset, first.aus) == ("sub0003/sub0003_01", 109, 199, 228, "23")
    assert sum(clip.onset == 0 for clip in clips) == 883
    assert repairs(clips) == {}
    classes = assign_classes([clip.row() for clip in clips], "three")
    assert Counter(classes.values()) == {"negative": 1352, "positive": 206, "surprise": 298}


@pytest.mark.parametrize(
    ("tree", "wrong", "right"),
    [
        (("casme2", "20140508"), "CASME2-ObjectiveClasses.xlsx", "CASME2-coding"),
        (("samm", "SAMM_Micro_FACS_Codes_v2.xlsx"), "SAMM_LongVideos_V2_Release.xlsx", "SAMM_Micro_FACS_Codes_v2"),
        (("casme3", "clips"), "CAS(ME)3_part_A_v2.xls", "ME_label_JpgIndex_v2"),
        (("smic_e",), "SMIC-E-long.xlsx", "SMIC-HS-E_annotation"),
    ],
)
def test_the_wrong_workbook_points_to_the_right_one(shared, download, tmp_path, tree, wrong, right):
    reader, root, alone = tree[0], download(*tree), tmp_path / "alone"
    trees.bring(alone, shared / "sheets" / wrong)
    with pytest.raises(InputError, match=f"but {root}.*{right}.* does. Choose that file with `sheet:`"):
        read_dataset("d", reader, root, alone / wrong)
    folder = read_dataset("d", reader, root)[0].path
    shutil.copytree(folder, alone / folder.relative_to(root))
    with pytest.raises(InputError, match=f"another of the publisher's workbooks.*{right}"):
        read_dataset("d", reader, alone)
    with pytest.raises(SystemExit, match=f"another of the publisher's workbooks.*{right}.*--sheet"):
        main(["init", str(alone), "--out", str(tmp_path / "my.yaml")])


def test_a_missing_smic_clip_is_noticed_though_no_sheet_lists_it(shared, download, tmp_path):
    shutil.copytree(download("smic") / "SMIC_all_cropped/HS", tmp_path / "HS")
    shutil.rmtree(tmp_path / "HS/s1/micro/negative/s1_ne_01")
    assert "has 163 clips, but the published one has 164" in overview("s", read_dataset("s", "smic", tmp_path))[-1]


def test_casme_sq_as_a_csv_with_a_header_added(shared, download, tmp_path):
    root, rows = download("casme_sq", "selectedpic"), trees.table(shared / "sheets/code_final.xlsx")
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["CAS(ME)2"], [], list("ABCDEFGHI"), *rows])
    saved = read("casme_sq", root, sheet=tmp_path / "a.csv")
    assert [clip.row() for clip in saved] == [clip.row() for clip in read("casme_sq", root)]
