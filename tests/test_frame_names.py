"""A folder's frames are in their true order, or the folder is refused."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import touch

from mer_cache._shared.errors import InputError
from mer_prep.datasets.frame_names import number_files
from mer_prep.datasets.readers import read_dataset


def numbered(stems):
    return number_files({stem: stem for stem in sorted(stems)}, "here")


@pytest.mark.parametrize(
    "stems",
    [
        "12.920 12.960 13.000 13.040",
        "12.040 12.080 12.120",
        "12.04 12.08 12.12 12.16 12.2",
        "9.92 9.96 10 10.04",
        "t12,96s t13,0s t13,04s",
        "12.920 12.960 13.0 13.40 13.120",
        "12.998 12.999 13.000 13.001",
        "12_920 12_960 13_000",
        "12s960ms 13s000ms",
        "-0.080 -0.040 0.000 0.040",
        "1617181723.960000001 1617181724.000000001",
        "12.59.59.920 12.59.59.960 01.00.00.000 01.00.00.040",
        "8.376 8.41 8.443",
        "59m59.960s 00m00.000s",
        "00-01-02-23 00-01-02-24 00-01-03-00 00-01-03-01",
        "vlcsnap-2024-01-31-10h59m59s960 vlcsnap-2024-01-31-11h00m00s000",
        "31-12-2023_23.59.59.960 01-01-2024_00.00.00.000",
        "20231231235959_960 20240101000000_000",
        "10-15-03_9 10-15-03_10 10-15-04_1 10-15-04_2",
    ],
)
def test_frames_named_by_time_count_from_0(stems):
    assert numbered(stems.split()) == dict(enumerate(stems.split()))


@pytest.mark.parametrize(
    ("stems", "numbers"),
    [
        ("EP01_5-99 EP01_5-100", [99, 100]),
        ("onset46 img47", [46, 47]),
        ("01_02_03_010 01_02_03_020", [10, 20]),
        ("cam1.9 cam1.10 cam1.11", [9, 10, 11]),
        ("cam1.010 cam1.020", [10, 20]),
        ("1.0040 1.0041", [40, 41]),
        ("10-15-03_0024 10-15-04_0025", [24, 25]),
        ("frame9_cam1 frame10_cam1", [9, 10]),
        ("0324_12.960 0325_13.000 0326_13.040", [324, 325, 326]),
        ("x31_7 x12_8 x40_9 x22_10", [7, 8, 9, 10]),
        ("1617181723960 1617181724000", [1617181723960, 1617181724000]),
        ("1 2 500 999", [1, 2, 500, 999]),
    ],
)
def test_the_run_of_digits_that_counts_is_the_number(stems, numbers):
    assert list(numbered(stems.split()).items()) == list(zip(numbers, stems.split(), strict=True))


@pytest.mark.parametrize(
    "stems",
    [
        "cam1_001 cam1_002 cam2_001 cam2_002",
        "001_cam1 001_cam2 002_cam1 002_cam2",
        "take1_050 take1_051 take2_048 take2_049",
        "1_001 1_002 1_003 2_001 2_002",
        "1.001 1.002 1.003 2.001 2.002",
        "1.8 1.9 1.11",
        "10-15-03.960 10-15-04.000 10-45-00.000",
        "01_02_03_001 01_02_03_002 01_02_03_003 01_02_04_001 01_02_04_002",
        "01_02_03_1 01_02_03_2 01_02_03_3 01_02_04_1 01_02_04_2",
        "1_05_001 1_05_002 1_05_003 1_06_001 1_06_002",
        "235959920 235959960 000000000",
        "a_12.920 a_12.960 b_13.000",
        "IMG_9998 IMG_9999 IMG_0001",
    ],
)
def test_names_that_do_not_tell_one_order(stems):
    with pytest.raises(InputError, match="in here"):
        numbered(stems.split())


FORMS = [
    "%Y-%m-%d_%H-%M-%S.%f",
    "%d.%m.%Y %H.%M.%S.%f",
    "%m-%d-%y_%H%M%S_%f",
    "%H%M%S.%f",
    "%b%d_%Hh%Mm%Ss%f",
    "%M.%S.%f",
]


@given(st.sampled_from(FORMS), st.integers(0, 3000), st.sampled_from([25, 29.97, 200, 1000]), st.integers(2, 90))
def test_any_recording_near_the_new_year_is_in_order(form, before, fps, count):
    start = datetime(2024, 1, 1) - timedelta(milliseconds=before * 25 / fps)
    stems = [(start + timedelta(seconds=number / fps)).strftime(form)[:-3] for number in range(count)]
    assert list(numbered(stems).values()) == stems


def test_a_sheet_counts_frames_that_are_named_by_time(tmp_path):
    touch(tmp_path / "a", "12.920.png", "12.960.png", "13.000.png", "13.040.png")
    (tmp_path / "clips.csv").write_text("subject,clip,path,onset,offset\ns,all,a,,\ns,part,a,1,2\ns,wrong,a,920,960")
    whole, part, wrong = read_dataset("mine", "manifest", tmp_path, tmp_path / "clips.csv")
    assert list(whole.files.values()) == ["12.920.png", "12.960.png", "13.000.png", "13.040.png"]
    assert part.files == {1: "12.960.png", 2: "13.000.png"}
    assert "named by time, so count them from 0" in wrong.problem
