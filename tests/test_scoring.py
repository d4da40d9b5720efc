"""`mer-prep score`: the published test vectors, and made-up tables."""

import csv
import shlex
from itertools import permutations

import pytest
from helpers import REPO, code_blocks, run
from hypothesis import given
from hypothesis import strategies as st
from trees import touch

import mer_prep
from mer_prep.cli import main
from mer_prep.spotting.scoring import Interval, any_hit, one_to_one

SHEETS = {"casme_sq": "code_final.xlsx", "samm_lv": "SAMM_LongVideos_V2_Release.xlsx"}
PLAIN = "video,onset,offset"
OURS = "subject,clip,path,onset,apex,offset,onset_s,apex_s,offset_s,type,score,aus,recording,pixels,motion,fps,face"


@pytest.fixture
def score(tmp_path, capsys):
    """Run the command on files, or on lists of lines. Gives its table by rule and type, and what it printed."""

    def run(events, truth, *options):
        paths = []
        for name, table in (("events.csv", events), ("truth.csv", truth)):
            if isinstance(table, list):
                (tmp_path / name).write_text("\n".join(table))
            paths.append(str(tmp_path / name if isinstance(table, list) else table))
        (out := tmp_path / "scores.csv").unlink(missing_ok=True)
        main(["score", paths[0], "--truth", paths[1], "--out", str(out), *map(str, options)])
        rows = csv.DictReader(out.read_text().splitlines())
        return {(row["rule"], row["type"]): row for row in rows}, capsys.readouterr().out

    return run


def counts(table, kind="any type", rule="one-to-one"):
    return tuple(int(table[rule, kind][name]) for name in ("tp", "fp", "fn"))


def f1(table, kind, rule="one-to-one", digits=4):
    return round(float(table[rule, kind]["f1"]), digits)


@pytest.mark.parametrize(
    ("dataset", "macro", "micro", "scores", "strict"),
    [
        ("casme_sq", (109, 1414, 191), (21, 5014, 36), [0.1196, 0.0082, 0.0376], (104, 0.1141)),
        ("samm_lv", (22, 334, 321), (29, 1407, 130), [0.0629, 0.0364, 0.0445], (22, 0.0629)),
    ],
)
def test_the_organisers_baseline(shared, score, dataset, macro, micro, scores, strict):
    table, _ = score(shared / "spotting/mdmd_predictions.csv", shared / "sheets" / SHEETS[dataset])
    assert (counts(table, "macro", "megc"), counts(table, "micro", "megc")) == (macro, micro)
    assert [f1(table, kind, "megc") for kind in ("macro", "micro", "overall")] == scores
    assert (counts(table, "macro")[0], f1(table, "macro"), counts(table, "micro")) == (*strict, micro)


def test_the_baseline_against_the_organisers_own_table_of_both_datasets(shared, capsys):
    folder = shared / "spotting"
    main(["score", str(folder / "mdmd_predictions.csv"), "--truth", str(folder / "megc2020_ground_truth.csv")])
    printed = " ".join(capsys.readouterr().out.split())
    casme, samm = printed.split("samm_lv: 147 recordings")
    assert "casme_sq: 98 recordings" in casme
    assert all(f"megc {row}" in casme for row in ("micro 21 5014 36", "macro 109 1414 191", "overall 130 6428 227"))
    assert all(f"megc {row}" in samm for row in ("micro 29 1407 130", "macro 22 334 321"))


@pytest.mark.parametrize(
    ("dataset", "fps", "spotted", "overall", "typed"),
    [("casme_sq", 30, 680, 0.3337, [0.068, 0.353]), ("samm_lv", 200, 492, 0.3481, [0.102, 0.379])],
)
def test_hes_predictions(shared, score, dataset, fps, spotted, overall, typed):
    folder = shared / "spotting"
    options = ["--dataset", dataset, "--fps", fps, "--videos", folder / "videos.csv"]
    table, _ = score(folder / "he_predictions.csv", folder / "megc2020_ground_truth.csv", *options)
    assert (counts(table)[:2], f1(table, "any type")) == ((173, spotted - 173), overall)
    assert [f1(table, kind, digits=3) for kind in ("micro", "macro")] == typed


def test_the_example_of_strs(shared, score):
    table, printed = score(shared / "spotting/strs_example_pred.csv", shared / "spotting/strs_example_gt.csv")
    assert counts(table) == (159, 85, 85)
    assert "STRS 0.3862 = spotting F1 0.6516 x analysis F1 0.5927" in printed


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (_, commands), (_, code) = code_blocks("sh|python", REPO / "docs/spotting-benchmarks.md")
    *writing, scoring = commands.splitlines()
    run(["bash", "-c", "\n".join(writing)], tmp_path)
    main(shlex.split(scoring)[1:])
    assert "megc overall 1 2 1" in " ".join(capsys.readouterr().out.split())
    assert mer_prep.score_events("spotted.csv", "true.csv", fps=30).datasets["all"].counts["megc"]["micro"].fp == 1
    exec(code)
    assert capsys.readouterr().out.startswith("1 1 0 0.66")


spans = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)).map(sorted), max_size=5)


@given(spans, spans)
def test_both_rules_against_trying_everything(spotted, true):
    def hit(one, other):
        first, second = (set(range(onset, offset + 1)) for onset, offset in (one, other))
        return len(first & second) / len(first | second) >= 0.5

    events = [[Interval("a", *span) for span in side] for side in (spotted, true)]
    assert any_hit(*events).tp == sum(any(hit(one, other) for one in spotted) for other in true)
    fewer, more = sorted((spotted, true), key=len)
    assert one_to_one(*events).tp == max(sum(map(hit, fewer, order)) for order in permutations(more, len(fewer)))


def test_strs_keeps_every_miss_and_false_alarm_and_scores_a_single_class(score):
    header = "subject,video,onset,offset,emotion"
    truth = [header, "1,a,1,10,Fear", "1,a,21,30,joy", "2,a,1,10,fear", "3,a,,,"]
    events = [header, "1,a,1,10,fear", "1,a,21,30,fear", "3,a,1,10,fear"]
    # Fear has a precision of 1/2 and a recall of 1, and joy has none of either.
    assert "STRS 0.2222 = spotting F1 0.6667 x analysis F1 0.3333" in score(events, truth)[1]
    assert "STRS 0.6667 = spotting F1 0.6667 x analysis F1 1.0000" in score(events, truth, "--classes", "fear")[1]
    assert counts(score([header], truth)[0]) == (0, 0, 3)


@pytest.mark.parametrize(
    "name", ["15_0101", "S15-101.avi", "casme_015_0101", "15_0101disgustingteeth", "raw2/s15/15_0101teeth/"]
)
def test_another_spelling_is_the_same_recording(score, name):
    table, printed = score([PLAIN, f"{name},1,10"], [PLAIN, "s15_0101,1,10", "s15_0102,1,10"])
    assert counts(table) == (1, 0, 1)
    assert f"{name} was paired with s15_0101" in printed


def test_a_name_that_matches_nothing_is_refused_or_reported(score, tmp_path):
    truth = [PLAIN, "ann,1,10", "bob,1,10"]
    events = [PLAIN, "ann,1,10", "bobby,1,10"]
    with pytest.raises(SystemExit, match=r"lacks the recording bobby .* such as bob\."):
        score(events, truth)
    with pytest.raises(SystemExit, match=r"has both Ann\.mp4 and ann"):
        score([*truth, "Ann.mp4,1,10"], truth)
    (tmp_path / "all.csv").write_text("video\nann\nbob\nbobby")
    assert counts(score(events, truth, "--videos", tmp_path / "all.csv")[0]) == (1, 1, 1)
    assert counts(score(events, [*truth, "bobby,,"])[0]) == (1, 1, 1)
    table, printed = score([*events, "bob,1,10"], truth)
    assert counts(table) == (2, 1, 0)
    assert "no events in the recording bobby. False positives there: 1." in printed
    with pytest.raises(SystemExit, match="lacks the recording cy "):
        score([*truth, "cy,1,10"], truth, "--videos", tmp_path / "all.csv")


def test_frames_from_0_against_frames_from_1(score, tmp_path):
    sheet = ["Subject,Filename,Onset,Apex,Offset,Type", "006,006_1_1,11,11,12,Micro"]

    def ours(path):
        return [OURS, f"unknown,c,{path},10,10,11,0.05,0.05,0.055,micro,0.9,4,data_2_006_1,1.5,brows down,200,"]

    assert counts(score(ours("data/2/006_1.mp4"), sheet)[0], "micro") == (1, 0, 0)
    assert counts(score(ours("data/2/006_1"), sheet)[0], "micro") == (0, 1, 1)
    assert counts(score([PLAIN, "6_1,10,11"], sheet, "--count-from", 0)[0], "micro") == (1, 0, 0)
    with pytest.raises(SystemExit, match="has frame 0 of 6_1, whose frames count from 1"):
        score([PLAIN, "6_1,0,11"], sheet)
    events, truth = [PLAIN, "a,10,11"], [PLAIN, "a,11,12"]
    assert counts(score(events, truth, "--count-from", 0, "--truth-count-from", 1)[0]) == (1, 0, 0)
    with pytest.raises(SystemExit, match="Give both"):
        score(events, truth, "--count-from", 0)
    smic = ["subject,video_name,StartFrame,ME Type,onset,offset", "1,s01_01,5000,s1_ne_01,5010,5011"]
    assert counts(score([PLAIN, "s01_01,11,12"], smic, "--count-from", 1)[0]) == (1, 0, 0)


def test_a_datasets_folder_adds_its_recordings_without_events(score, tmp_path):
    for video in "ab":
        touch(tmp_path / "data/spNO.1" / video / "color", "1.jpg")
    (tmp_path / "data/sheet.csv").write_text("Subject,Filename,Onset,Apex,Offset,Expression type\nspNO.1,a,2,3,9,Macro")
    table, _ = score(["subject,video,onset,offset,type", "spNO.1,A,2,9,MaE", "spNO.1,b,2,9,ME"], tmp_path / "data")
    assert (counts(table, "macro"), counts(table, "micro"), counts(table, "overall")) == (
        (1, 0, 0),
        (0, 1, 0),
        (1, 1, 0),
    )


@pytest.mark.parametrize(
    ("events", "options", "fault"),
    [
        ([PLAIN, "a,9,2"], [], "row 2: the offset is '2'"),
        ([PLAIN, "a,0.4,0.9"], [], "not a frame number"),
        (["onset,offset", "1,2"], [], "no column recording or video"),
        ([PLAIN, "a,1,2"], ["--fps", "0"], "--fps is 0"),
        ([PLAIN, "a,1,2"], ["--classes", "fear"], "needs labels"),
        ([PLAIN, "a,1,2"], ["--out", "."], "exists already"),
    ],
)
def test_bad_input_is_refused(score, events, options, fault):
    with pytest.raises(SystemExit, match=fault):
        score(events, [PLAIN, "a,1,2"], *options)
