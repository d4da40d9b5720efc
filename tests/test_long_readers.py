"""The long versions of the datasets: their real sheets, and small made-up downloads."""

import csv
from collections import Counter

import pytest
from trees import touch

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import person
from mer_prep.config.load import load_config
from mer_prep.datasets.overview import overview
from mer_prep.datasets.readers import read_dataset
from mer_prep.datasets.readers.long import read_recordings

SAMM = "Subject,Filename,Onset,Apex,Offset,Type,Action Units"
CASME3 = "Subject,Filename,Onset,Apex,Offset,AU,Expression type,Objective class"
SMIC = "subject,video_name,StartFrame,EndFrame,ME Type,onset,offset,ME Type,onset,offset"


def download(root, folders, *rows, numbers=range(1, 10)):
    for folder in folders:
        touch(root / folder, *(f"img{number:03}.jpg" for number in numbers))
    (root / "sheet.csv").write_text("\n".join(rows))
    return root


def spans(recordings):
    return {each.name: [(e.type, e.onset, e.apex, e.offset) for e in each.events] for each in recordings}


@pytest.mark.parametrize(
    ("reader", "sheet", "sizes", "repaired"),
    [
        ("casme_sq_long", "code_final.xlsx", (97, 2, 22, 57, 300), {"offset": 44, "apex": 4}),
        ("casme3_long", "CAS(ME)3_part_A_v2.xls", (956, 0, 98, 860, 3346), {"onset": 2, "apex": 1, "offset": 1}),
        (
            "samm_long",
            "SAMM_LongVideos_V2_Release.xlsx",
            (147, 0, 30, 159, 343),
            {"frames": 178, "onset": 10, "the": 6, "offset": 2, "an": 1},
        ),
        ("smic_e_long", "SMIC-E-long.xlsx", (162, 33, 16, 167, 0), {"an": 11, "it": 1}),
    ],
)
def test_the_real_sheets_give_their_known_counts(shared, reader, sheet, sizes, repaired):
    recordings = read_recordings(reader, None, shared / "sheets" / sheet)
    events = [event for each in recordings for event in each.events]
    types, empty = Counter(event.type for event in events), sum(not each.events for each in recordings)
    assert (len(recordings), empty, len({each.subject for each in recordings}), types["micro"], types["macro"]) == sizes
    assert Counter(repair.split()[0] for event in events for repair in event.repairs) == repaired
    assert len({(each.subject, event.name) for each in recordings for event in each.events}) == len(events)
    assert not any(each.path or each.problem for each in recordings)


@pytest.mark.parametrize(
    ("reader", "sheet", "dataset"),
    [("casme_sq_long", "code_final.xlsx", "casme_sq"), ("samm_long", "SAMM_LongVideos_V2_Release.xlsx", "samm_lv")],
)
def test_the_events_are_the_organisers_within_the_recordings(shared, reader, sheet, dataset):
    def table(name):
        rows = csv.DictReader((shared / "spotting" / name).read_text().splitlines())
        return [row | {"video": row["video"].lstrip("s")} for row in rows if row["dataset"] == dataset]

    lengths = {row["video"]: int(row["frames"]) for row in table("videos.csv") if row["frames"]}
    theirs = [
        (row["video"], row["type"], max(1, int(row["onset"])), min(lengths[row["video"]], int(row["offset"])))
        for row in table("megc2020_ground_truth.csv")
    ]
    recordings = read_recordings(reader, None, shared / "sheets" / sheet)
    assert sorted((r.name, e.type, e.onset, e.offset) for r in recordings for e in r.events) == sorted(theirs)
    assert {each.name for each in recordings} == set(lengths)


def test_a_casme_sq_recording_belongs_to_the_subject_in_its_own_name(tmp_path):
    rows = ["7,happy1_1,2,4,0,12,positive,macro-expression", "7,anger1_1,2,0,6,4,negative,micro-expression"]
    download(tmp_path, ["rawpic/s19/23_0502funnyerrors", "rawpic/s19/19_0101teeth", "cropped/19/19_0101"], *rows)
    recordings = {each.name: each for each in read_recordings("casme_sq_long", tmp_path)}
    assert spans(recordings.values()) == {
        "19_0101": [],
        "23_0401": [("micro", 2, None, 6)],
        "23_0502": [("macro", 2, 4, 4)],
        "23_0503": [],
    }
    moved = recordings["23_0502"]
    assert (moved.subject, moved.path, moved.problem) == ("s23", tmp_path / "rawpic/s19/23_0502funnyerrors", None)
    assert "no folder" in recordings["23_0401"].problem


def test_samm_frames_are_rounded_and_its_events_are_clips_of_the_same_people(tmp_path):
    rows = ["006,006_1_1,1.6,3.4,7.8,Macro,4", "006,006_1_1,2,-1,5,Micro - 1/2,7", "006,006_1_3,0,4,6,Macro,12"]
    root = download(tmp_path / "long", ["SAMM_longvideos/006_1", "SAMM_longvideos/007_3"], SAMM, *rows)
    (root / "sheet.csv").rename(root / "SAMM_longvideos/sheet.csv")
    expected = {"006_1": [("macro", 2, 3, 8), ("micro", 2, None, 5), ("macro", 1, 4, 6)], "007_3": []}
    for top in (tmp_path, root, root / "SAMM_longvideos"):
        assert spans(read_recordings("samm_long", top)) == expected

    def clips(**settings):
        entry = {"reader": "samm_long_annotated", "root": str(root), **settings}
        return load_config({"datasets": {"lv": entry}}).datasets["lv"].read("lv")

    first, second, third = clips()
    assert (first.name, list(first.files), first.fps, first.aus) == ("006/006_1_1", [*range(2, 9)], 200, "4")
    assert (second.name, second.row()["type"], second.row()["recording"]) == ("006/006_1_1-2", "micro", "006_1")
    assert "onset 1.6, apex 3.4, offset 7.8" in first.row()["repaired"]
    assert "gives no onset" in third.problem
    assert clips(corrections={"006/006_1_3": {"onset": 3}})[2].usable
    assert "published one has 502" in overview("lv", clips())[3]

    header = "Subject,Filename,OnsetFrame,ApexFrame,OffsetFrame,Estimated Emotion"
    [short] = read_dataset("s", "samm", download(tmp_path / "short", ["006/006_1_2"], header, "6,006_1_2,2,3,5,Fear"))
    assert person(short.row()) == person(first.row())


def test_casme3_takes_the_sheet_of_all_events_unless_the_other_is_named(tmp_path):
    rows = ["spNO.3,J,0,0,5,4,Micro-expression,III", "spNO.3,j,6,7,9,12,Macro-expression,I"]
    download(tmp_path, ["part_A/spNO.3/j/color", "part_A/spNO.3/j/depth", "part_A/spNO.3/a/color"], CASME3, *rows)
    (tmp_path / "micro.csv").write_text("Subject,Filename,Onset,Apex,Offset,emotion\nspNO.3,j,2,3,5,fear")
    _, found = recordings = read_recordings("casme3_long", tmp_path)
    assert spans(recordings) == {"spNO.3_a": [], "spNO.3_j": [("micro", 1, None, 5), ("macro", 6, 7, 9)]}
    assert (found.path, found.events[1].name, found.events[1].objective) == (
        tmp_path / "part_A/spNO.3/j/color",
        "j_6",
        1,
    )
    [event] = read_recordings("casme3_long", tmp_path, tmp_path / "micro.csv")[1].events
    assert (event.type, event.label) == ("micro", "fear")


@pytest.mark.parametrize("first", [5000, 1, 0])
def test_smic_events_follow_the_numbers_of_their_folder(tmp_path, first):
    rows = ["4,s04_01,5000,5008,s04_ne_1,5002,5004,s4_sur_02,5006,5008", "4,s04_02,7000,7008,,,,,,"]
    download(tmp_path, ["s04/s04_01"], SMIC, *rows, numbers=range(first, first + 9))
    one, other = read_recordings("smic_e_long", tmp_path)
    assert (one.first, bool(one.repairs), other.events, bool(other.problem)) == (first, first != 5000, [], True)
    clips = read_dataset("d", "smic_e_long_annotated", tmp_path)
    assert [(clip.name, clip.label, clip.onset - first, clip.offset - first) for clip in clips] == [
        ("s4/s4_ne_01", "negative", 2, 4),
        ("s4/s4_sur_02", "surprise", 6, 8),
    ]
    assert person(clips[0].row()) == person(clips[0].row() | {"corpus": "smic", "subject": "s04"})


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("006,006_1_2,5,6,3,Macro,4", "row 3: the offset is '3'"),
        ("006,006_1_2,,6,9,Macro,4", "row 3: the onset is ''"),
        ("006,006_1_2,2,3,5,Big,4", "row 3: the type is 'Big'"),
        ("006,first,2,3,5,Macro,4", "row 3: the clip is 'first'"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, row, fault):
    download(tmp_path, [], SAMM, "006,006_1_1,2,3,5,Macro,4", row)
    with pytest.raises(InputError, match=fault):
        read_recordings("samm_long", None, tmp_path / "sheet.csv")
