"""Sheets that give times, as coding tools export them."""

import datetime
import sys

import av
import numpy as np
import openpyxl
import pytest
from helpers import run
from test_videos import FORMATS, H264, film

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clocks import Clocks
from mer_prep.datasets.readers import read_dataset
from mer_prep.video import stamps


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """At 25 fps: v.mp4 of 60 frames, long.mp4 of 1,500, and a folder with the frames 101 to 160 but for 110."""
    root = tmp_path_factory.mktemp("times")
    film(root / "v.mp4", **H264)
    film(root / "long.mp4", images=[np.zeros((16, 16, 3), np.uint8)] * 1500)
    (root / "frames").mkdir()
    for number in set(range(101, 161)) - {110}:
        (root / f"frames/{number}.jpg").touch()
    return root


def read(root, header, *rows, path="v.mp4", **options):
    lines = [f"subject;clip;path;{header}", *(f"p;c{n};{path};{row}" for n, row in enumerate(rows))]
    (root / "a.csv").write_text("\n".join(lines))
    return read_dataset("d", "manifest", root, root / "a.csv", **options)


def span(clip):
    assert clip.problem is None
    return clip.onset, clip.apex, clip.offset


@pytest.mark.parametrize(
    ("header", "row", "apex"),
    [
        ("Start (s);Stop (s);Duration (s);Image index start;Image index stop", "0.880;1.280;0.400;23;33", None),
        ("Begin Time - hh:mm:ss.ms;End Time - hh:mm:ss.ms", "00:00:00.880;00:00:01.280", None),
        ("Begin Time - ss.msec;Begin Time - PAL;Duration - ss.msec", "0.88;00:00:00:22;0.4", None),
        ("Begin Time - msec;End Time - msec", "880;1280", None),
        ("Time_Relative_hms;Time_Relative_f;Time_Relative_sf;Duration_sf", "00:00:00;880;0,88;0,4", None),
        ("Time_Relative_hmsf;Duration_sf", "00:00:00.880;0.4", None),
        ("onset_time;apex_time;offset_time", "0.88;1.12;1.28", 28),
        ("StartTime;PeakTime;EndTime", "880;1120;1280", 28),
        ("Onset (s);Apex (s);Offset (s)", "0.9;NA;1.31", None),
        ("start_frame;peak_frame;end_frame", "22;28;32", 28),
        ("start;peak;end", "22;28;32", 28),
        ("start;peak;end", "880;1120;1280", 28),
        ("start;peak;end", "0.88;1.12;1.28", 28),
        ("start;end", "880 ms;1.28 s", None),
        ("onset;apex;offset", "0:00.88;0:01.12;0:01.28", 28),
        ("onset;apex;offset;start (s);end (s)", ";28;;0.88;1.28", 28),
        ("onset;duration (frames)", "22;11", None),
        ("onset;duration (ms)", "22;400", None),
    ],
)
def test_every_form_of_one_span(root, header, row, apex):
    [clip] = read(root, header, row)
    assert (span(clip), clip.own_columns, clip.repairs) == ((22, apex, 32), {}, [])


def test_columns_beside_frame_numbers_stay_the_users_own(root):
    [clip] = read(root, "onset;apex;offset;peak;duration;start (s);education", "22;28;32;C;0.4;9.5;MSc")
    assert span(clip) == (22, 28, 32)
    assert clip.own_columns == {"peak": "C", "duration": 0.4, "start (s)": 9.5, "education": "MSc"}


def test_observers_second_row_of_an_event_is_no_clip(root):
    header = "Time_Relative_sf;Duration_sf;Behavior;Event_Type"
    [clip] = read(root, header, "0.88;0.4;smile;State start", "1.28;0;smile;State stop")
    assert (span(clip), clip.label) == ((22, None, 32), "smile")


def test_a_workbooks_times(root):
    book = openpyxl.Workbook()
    book.active.append(["subject", "clip", "path", "start", "duration"])
    book.active.append(["p", "c", "v.mp4", datetime.time(0, 0, 0, 880_000), datetime.timedelta(seconds=0.4)])
    book.save(root / "a.xlsx")
    assert span(read_dataset("d", "manifest", root, root / "a.xlsx")[0]) == (22, None, 32)


def test_a_unit_is_never_guessed(root):
    with pytest.raises(InputError, match=r"'start', 'end' may be in frames or seconds. Give the dataset `unit"):
        read(root, "start;end", "10;20", path="long.mp4")
    # That one row lies past the end in seconds does not make them frames.
    with pytest.raises(InputError, match="may be in frames or seconds"):
        read(root, "start;end", "10;20", "30;40", "50;600", path="long.mp4")
    with pytest.raises(InputError, match="may be in frames or milliseconds"):
        read(root, "start;end", "880;1280", path="long.mp4")
    with pytest.raises(InputError, match="may be in frames or seconds"):
        read(root, "onset;offset", "1.00;2.00")
    assert span(read(root, "onset;offset", "22.00;32.00")[0]) == (22, None, 32)
    assert span(read(root, "onset;offset", "1.0;2.0")[0]) == (1, None, 2)
    for header in ("start;end", "onset;offset"):
        assert span(read(root, header, "10;20", path="long.mp4", unit="seconds")[0]) == (250, None, 500)
        assert span(read(root, header, "10;20", path="long.mp4", unit="frames")[0]) == (10, None, 20)
    assert span(read(root, "onset frame;end (ms)", "10;800", unit="seconds")[0]) == (10, None, 20)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("onset;offset", ["0.88;1.28"], "not a frame number.*`unit: seconds`"),
        ("start (ms);end (ms)", ["880;1.280"], "row 2: the column 'end .ms.' is '1.280'"),
        ("start;end", ["00:00:00:22;00:00:01:07"], "not a time"),
        ("start;end", ["9000;9900"], "do not fit the recordings in any unit"),
        ("Begin Time - PAL;End Time - PAL", ["00:00:00:22;00:00:01:07"], "does not give the onset exactly"),
        ("Start (s);Stop (s);Time offset (s)", ["1;2;0.5"], "may not match the video"),
        (
            "von;bis",
            ["1;5", "9;20"],
            "takes both p/c0 and p/c1 from .* no onset. These columns were not used: 'von', 'bis'",
        ),
        ("start (s);Ende", ["0;1", "1;2"], "no offset. These columns were not used: 'ende'"),
        ("start;begin", ["1;2"], "both 'start' and 'begin' give the onset"),
        ("label", ["x", "y"], "gives them no onset"),
    ],
)
def test_an_unclear_span_names_its_cause(root, header, rows, message):
    with pytest.raises(InputError, match=message):
        read(root, header, *rows)


def test_two_faces_of_one_video_need_no_span(root):
    assert all(clip.usable for clip in read(root, "face", "left", "right"))


def test_a_time_that_has_no_frame_is_that_clips_problem(root):
    rows = ["2;2.4", "2;2.5", "1;1.01", "9;10"]
    whole, late, short, excluded = read(root, "start (s);end (s)", *rows, exclude=["p/c3"])
    assert span(whole) == (50, None, 59)
    assert "offset is at 2.500 s" in late.problem and "ends at 2.400 s" in late.problem
    assert "offset 25 is not after its onset 25" in short.problem
    assert excluded.problem is None
    assert span(read(root, "start (s);end (s)", "2;2.5", corrections={"p/c0": {"offset": 55}})[0]) == (50, None, 55)


def test_a_folder_counts_from_its_first_file_by_its_rate(root):
    timed, lacking = read(root, "start (s);end (s);fps", "0.88;1.28;25", "0.88;1.28;", path="frames")
    assert span(timed) == (123, None, 133)
    assert "Give its frame rate in a column 'fps'" in lacking.problem


@pytest.mark.parametrize("name", FORMATS)
def test_times_are_a_videos_own_in_every_format(tmp_path, name):
    film(tmp_path / name, **FORMATS[name])
    assert stamps.frame_times(tmp_path / name) == pytest.approx(np.arange(61) / 25, abs=1e-3)


@pytest.mark.parametrize(("delay", "first"), [(0, 0), (10, 0.4)])
def test_the_clock_starts_with_sound_that_comes_before_the_picture(tmp_path, delay, first):
    with av.open(str(tmp_path / "v.mkv"), "w") as file:
        video, sound = file.add_stream("ffv1", rate=25, width=16, height=16), file.add_stream("pcm_s16le", rate=8000)
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.int16), layout="stereo")
        samples.sample_rate, samples.pts = 8000, 0
        file.mux(sound.encode(samples))
        for number in range(5):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            frame.pts = delay + number
            file.mux(video.encode(frame))
    assert stamps.frame_times(tmp_path / "v.mkv") == pytest.approx(first + np.arange(6) / 25)


def test_a_variable_rate(tmp_path):
    film(tmp_path / "v.mp4", times=[*range(20), *range(20, 140, 3)], **H264)
    assert span(read(tmp_path, "start (s);peak (s);end (s)", "0.4;1.03;2")[0]) == (10, 21, 30)


@pytest.mark.parametrize(("fps", "digits"), [(29.97, 2), (29.97, 3), (60, 2), (200, 3)])
def test_a_rounded_time_is_still_its_frame(root, fps, digits):
    clock = Clocks().of(root / "frames", fps)
    assert [clock.frame_at(round((number - 101) / fps, digits)) for number in clock.numbers] == clock.numbers


def test_a_video_is_opened_again_only_after_it_has_changed(tmp_path, monkeypatch):
    film(video := tmp_path / "v.mp4")
    first = Clocks(tmp_path / "kept").of(video, None)
    monkeypatch.setattr(stamps, "frame_times", lambda path: [0.0, 1.0])
    assert Clocks(tmp_path / "kept").of(video, None) == first
    video.write_bytes(b"another")
    assert list(Clocks(tmp_path / "kept").of(video, None).times) == [0, 1]


def test_planning_reads_times_without_opencv(root):
    code = """
import pathlib, sys
import mer_prep.pipeline.snakemake_adapter
from mer_prep.datasets.clocks import Clocks
assert "av" not in sys.modules
sys.modules["cv2"] = None
print(Clocks().of(pathlib.Path("v.mp4"), None).frame_at(1))
"""
    assert run([sys.executable, "-c", code], root).split() == ["25"]
