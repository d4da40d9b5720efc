"""`mer-prep spot`, as a user runs it, and what it writes."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import pytest
from helpers import REPO, code_blocks, write_video
from long_videos import APEX, FPS, OFFSET, ONSET, SPOTTER, calls, film, mer_prep, rows_of

from mer_cache._shared.code_hash import code_of
from mer_cache._shared.errors import InputError
from mer_cache._shared.hashes import sha256_file
from mer_prep.cli import spot as command
from mer_prep.cli.shared_folder import RECEIPT, SharedFolder
from mer_prep.datasets.own_recordings import find_recordings
from mer_prep.datasets.readers import read_dataset
from mer_prep.face.actions.names import UNIT_TABLE
from mer_prep.spotting.events import REGIONS, Curves
from mer_prep.spotting.own import own_stream
from mer_prep.spotting.request import Spotting
from mer_prep.spotting.results import exports
from mer_prep.spotting.results.outputs import summary, write_outputs
from mer_prep.spotting.results.stored import Found, packed, read_found, writing
from mer_prep.video.recording import Arrays

BLANK = 15  # frames before the face appears


@pytest.fixture(scope="module")
def spotted(tmp_path_factory, mesh_weights):
    """A video and a folder of frames with one name, around a file that is no video."""
    folder = tmp_path_factory.mktemp("spotted")
    for name in ("monday", "tuesday/talk"):
        (folder / name).mkdir(parents=True)
    write_video(folder / "monday/talk.avi", [np.zeros_like(film(1)[0])] * BLANK + film(1), FPS)
    for number, frame in enumerate(film(1), 101):
        cv2.imwrite(str(folder / f"tuesday/talk/{number}.bmp"), frame[..., ::-1])
    (folder / "=broken.mp4").write_text("no video")
    words = ["monday/talk.avi", "=broken.mp4", "tuesday/talk", "--fps", FPS, "--cores", 2, "--weights", mesh_weights]
    return folder / "found", mer_prep(folder, "spot", *words, "--out", "found", succeeds=False)


def test_the_events_are_a_manifest_and_a_bad_video_stops_nothing(spotted):
    out, printed = spotted
    assert re.search(r"error: \S*broken\S*: .*=broken.mp4 is cut off or is not a video", printed.splitlines()[-1])
    rows, clips = rows_of(out / "events.csv"), read_dataset("mine", "manifest", Path(), out / "events.csv")
    assert [row["recording"] for row in rows] == ["monday_talk", "tuesday_talk"]
    for row, clip, first, start in zip(rows, clips, (0, 101), (BLANK, 101), strict=True):
        assert (clip.usable, clip.repairs, clip.subject, clip.fps) == (True, [], "unknown", FPS)
        ends = [clip.onset, clip.apex, clip.offset]
        assert np.subtract(ends, start) == pytest.approx([ONSET, APEX, OFFSET], abs=2)
        assert [float(row[f"{end}_s"]) * FPS + first for end in ("onset", "apex", "offset")] == pytest.approx(ends)
        assert re.match("the brow .* rose", row["motion"])
        assert 1 < float(row["pixels"]) < 3.2
        assert {"1", "2"} & set(clip.aus.split("+"))


def test_the_unseen_spans_are_listed(spotted):
    out, printed = spotted
    spans = rows_of(out / "unseen.csv")
    span = spans[0]
    assert (span["recording"], span["onset"], span["reason"]) == ("monday_talk", "0", "no face")
    assert BLANK - 1 <= int(spans[-1]["offset"]) < BLANK + ONSET
    assert f"from 0.00 s to {float(span['offset_s']):.2f} s: no face was found" in printed


def test_ffmpeg_reads_the_subtitles(spotted):
    row = rows_of(spotted[0] / "events.csv")[0]
    with av.open(spotted[0] / "subtitles/monday_talk.srt") as container:
        [cue] = [packet for packet in container.demux() if packet.size]
        assert float(cue.pts * cue.time_base) == pytest.approx(float(row["onset_s"]), abs=0.001)
        assert cue.duration * cue.time_base >= max(2, cue.size / 21)
        assert re.findall(r"AU(\d+) \w", bytes(cue).decode()) == row["aus"].split("+")


def test_the_report_shows_each_event_and_claims_no_feeling(spotted):
    page = (spotted[0] / "report.html").read_text()
    clips = [row["clip"] for row in rows_of(spotted[0] / "events.csv")]
    assert re.findall(r'<article id="event-(.*?)"', page) == clips
    assert re.findall(r'href="#event-(.*?)"', page) == 2 * clips  # on the timelines, and on the cards
    assert page.count("<img ") == 3 * len(clips)
    assert "no claim about feelings or lying" in page
    assert "is not a video" in page
    assert all(re.search(f"{unit.name}</td>.*>{unit.f1:.2f}<", page) for unit in UNIT_TABLE.values())


def test_finished_recordings_are_kept_until_something_changes(tmp_path, mesh_weights):
    def spot(*words, succeeds=True):
        own = ["--method", "mine:fixed", "--set", "spans=[]", "--set", "model=model.txt", "--weights", mesh_weights]
        return mer_prep(tmp_path, "spot", "videos", "--out", "found", "--cores", 1, *own, *words, succeeds=succeeds)

    # Its process is killed at the second video, as for lack of memory.
    killing = "    if Path('kill').exists() and Path('calls.txt').read_text() == '++': os.kill(os.getpid(), 9)\n"
    (tmp_path / "mine.py").write_text("import os" + SPOTTER.replace("    return", killing + "    return"))
    for name in ("videos/a.avi", "videos/b.avi", "kill", "model.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for grey, name in enumerate("ab"):
        write_video(tmp_path / f"videos/{name}.avi", [np.full((32, 32, 3), grey, np.uint8)] * 3)
    assert "error: b: its process ended" in spot(succeeds=False)
    assert calls(tmp_path) == 2
    (tmp_path / "kill").unlink()
    (tmp_path / "videos/a.avi").rename(tmp_path / "videos/c.avi")
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text() + "# a comment\n")
    spot()
    assert calls(tmp_path) == 1
    assert sorted(file.name for file in tmp_path.glob("found/elan/*")) == ["b.eaf", "c.eaf"]
    assert (tmp_path / "found/events.csv").read_text().startswith('"subject","clip","path","onset","apex","offset",')
    assert rows_of(tmp_path / "found/events.csv") == []

    write_video(tmp_path / "videos/b.avi", [np.full((32, 32, 3), 9, np.uint8)] * 3)
    spot()
    assert calls(tmp_path) == 1
    for file in ("model.txt", "mine.py"):
        (tmp_path / file).write_text((tmp_path / file).read_text() + "changed = 1\n")
        spot()
        assert calls(tmp_path) == 2

    (tmp_path / "found/events.csv").write_text("edited")
    assert "events.csv was edited" in spot("--fps", 50, succeeds=False)
    assert (calls(tmp_path), (tmp_path / "found/events.csv").read_text()) == (0, "edited")


def test_a_change_to_our_code_spots_again(tmp_path, mesh_weights, monkeypatch):
    def stored_at():
        return command._plan(find_recordings([tmp_path / "a.mp4"], None), Spotting(mesh_weights), tmp_path)[0]["a"]

    monkeypatch.setattr(command, "OWN_ROOT", tmp_path)
    (tmp_path / "a.mp4").touch()
    (source := tmp_path / "mer_prep/flow/subpixel.py").parent.mkdir(parents=True)
    source.write_text("steps = 1")
    before = stored_at()
    assert stored_at() == before
    source.write_text("steps = 20")
    assert stored_at() != before


def test_the_workflows_hash_covers_the_flow_that_units_are_read_from():
    assert REPO / "mer_prep/flow/subpixel.py" in code_of(["mer_prep.stages.spot"]).files


def test_an_event_that_is_too_long_is_cut_to_a_clip(tmp_path, mesh_weights):
    (tmp_path / "mine.py").write_text(SPOTTER)
    write_video(tmp_path / "long.avi", [np.zeros((16, 16, 3), np.uint8)] * 3100, 100)
    own = ["--method", "mine:fixed", "--set", "spans=[[5, 3050, 3090], [0, 9, 3099]]", "--weights", mesh_weights]
    mer_prep(tmp_path, "spot", "long.avi", "--out", ".", *own)
    clips = read_dataset("mine", "manifest", tmp_path, tmp_path / "events.csv")
    assert [(c.onset, c.apex, c.offset, c.problem) for c in clips] == [(0, 9, 2999, None), (51, 3050, 3050, None)]
    assert [clip.own_columns["offset_s"] for clip in clips] == [29.99, 30.5]
    assert "could not be read: no face was found" in (tmp_path / "report.html").read_text()


def test_only_our_own_unedited_files_are_replaced_or_removed(tmp_path):
    def write(*names):
        with SharedFolder(tmp_path).replacing() as new:
            for name in names:
                (new / name).write_text("ours")

    (tmp_path / "notes").write_text("mine")
    write("a", "b", "c")
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match="b was edited"):
        write("a", "b")
    with pytest.raises(InputError, match="notes was not written by this command"):
        write("a", "notes")
    write("a")
    assert {file.name: file.read_text() for file in tmp_path.glob("[!.]*")} == {
        "a": "ours",
        "b": "mine",
        "notes": "mine",
    }


def test_a_receipt_cannot_name_files_outside_its_folder(tmp_path):
    (outside := tmp_path / "notes").write_text("mine")
    (tmp_path / "out").mkdir()
    names = ["../notes", str(outside)]
    (tmp_path / "out" / RECEIPT).write_text(json.dumps(dict.fromkeys(names, (sha256_file(outside),))))
    with SharedFolder(tmp_path / "out").replacing():
        pass
    assert outside.read_text() == "mine"


def test_recordings_get_distinct_names_and_only_subfolders_are_subjects(tmp_path):
    for name in ("v/ann/x.mp4", "v/day1/x.mp4", "v/X.avi", "v/x.mov", "v/cover.jpg", "f/bob/t/1.png", "f/bob/t/2.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = find_recordings([tmp_path / name for name in ("v", "f", "v/../v/X.avi", "none.mp4")], None)
    assert [each.subject for each in found] == ["unknown", "ann", "unknown", "unknown", "bob", "unknown"]
    assert [each.name for each in found] == ["X.avi", "ann_x", "day1_x", "x.mov", "bob_t", "none"]
    names = [each.name for each in find_recordings([tmp_path / f"{n}.mp4" for n in ("=a b", "c d", "c_d")], None)]
    assert (names[0], len(set(names))) == ("a_b", 3)
    assert [bool(each.problem) for each in found] == [False] * 5 + [True]


def events_of(monkeypatch, spotter, frames=(), **settings):
    monkeypatch.setattr("mer_prep.spotting.own.load_plugin", lambda name: spotter)
    frames = frames or [np.zeros((4, 4, 3), np.uint8)] * 20
    return list(own_stream(Arrays(frames, 10, numbers=range(7, 27)), "mine:spot", settings, lambda *_: None))[:-1]


def test_the_manuals_spotter_gives_the_sources_frames_and_seconds(monkeypatch):
    exec(code_blocks("python", REPO / "docs/spotting.md")[0][1], module := {})
    frames = [np.full((4, 4, 3), 3 * (position >= 12), np.uint8) for position in range(20)]
    assert [event[:7] for event in events_of(monkeypatch, module["changes"], frames, least=2)] == [
        (17, 19, 19, 1.0, 1.2, 1.2, 3.0)
    ]


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        (None, "returned None"),
        ([(1, 2)], r"gave \(1, 2\)"),
        ([(0.1, 0.2, 0.4)], "whole numbers"),
        ([(1, 2, 3, np.nan)], "gave"),
        ([(3, 3, 5)], "onset < apex"),
        ([(-1, 2, 3)], "0 <= onset"),
        ([(1, 2, 20)], "has 20 frames"),
    ],
)
def test_a_users_events_are_checked(monkeypatch, given, fault):
    with pytest.raises(InputError, match=fault):
        events_of(monkeypatch, lambda frames, fps: given)


def made_up(*spans, seconds=10.0, **more):
    """At 10 frames a second."""
    events = [
        {"onset": a, "apex": a + 1, "offset": b, "onset_s": a / 10, "apex_s": (a + 1) / 10, "offset_s": b / 10}
        | {"type": "macro", "score": 1, "aus": "4", "units": [(4, 0.9)], "pixels": 1, "motion": ["<b>"], "face": None}
        | {"unread": None}
        for a, b in spans
    ]
    return Found(None, round(10 * seconds), seconds, events, **more)


def test_the_summary_lists_the_longest_unseen_spans_in_time_order():
    spans = [(0, 0.9, "no face"), (2, 2.1, "scene cut"), (3, 4.9, "covered"), (6, 6.4, "turned away")]
    unseen = [dict(zip(("onset_s", "offset_s", "reason"), span, strict=True)) for span in spans]
    assert summary([({"name": "a"}, made_up((70, 80), unseen=unseen))]) == [
        "a: 0 micro and 1 macro events in 10.0 s of video. The face could not be analysed for 3.7 s.",
        "  from 0.00 s to 0.90 s: no face was found",
        "  from 3.00 s to 4.90 s: the face was covered",
        "  from 6.00 s to 6.40 s: the face was turned away",
        "  These are the longest of 4 such spans. unseen.csv lists them all.",
    ]


def test_elan_gets_no_overlap_within_a_tier_and_a_players_times(tmp_path):
    (video := tmp_path / "a & b.mp4").touch()
    root = ElementTree.fromstring(exports.elan(video, made_up((0, 9), (5, 12), (10, 19), slowed=2)))
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")}
    tiers = {
        tier.get("TIER_ID"): [
            (times[one.get("TIME_SLOT_REF1")], times[one.get("TIME_SLOT_REF2")], one.findtext("ANNOTATION_VALUE"))
            for one in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        for tier in root.iter("TIER")
    }
    assert tiers["events"] == [(0, 2000, "macro"), (2000, 4000, "macro")]
    assert tiers["action units 2"] == [(1000, 2600, "AU4 brow lowerer")]
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL") == video.as_uri()


def test_a_brief_peak_shows_in_an_hour_and_many_events_get_several_pages(tmp_path, monkeypatch):
    found, pixels = made_up((18000, 18004), seconds=3600), np.zeros((36000, len(REGIONS)))
    pixels[18001, 0] = 1
    with writing(file := tmp_path / "found") as write:
        write("curves", packed(Curves(np.arange(36000) / 10, pixels)))
        write("pictures", {})
        write("found", found)
    recordings = [{"subject": "s", "name": name, "path": str(file), "fps": None, "file": str(file)} for name in "ab"]
    monkeypatch.setattr("mer_prep.report.recordings.MOST_EVENTS", 1)
    write_outputs([(recording, read_found(file)) for recording in recordings], tmp_path)
    assert 'href="reports/b.html"' in (tmp_path / "report.html").read_text()
    page = (tmp_path / "reports/b.html").read_text()
    assert "<li>&lt;b&gt;</li>" in page
    assert page.count('class="timeline"') == 61
    steps = np.array(re.search(r'class="area".*? d="M0 0l(.*?)V0z', page)[1].split(), int).reshape(-1, 2).cumsum(axis=0)
    assert steps[steps[:, 1] < 0, 0].tolist() == [500]
