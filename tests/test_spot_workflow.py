"""Long recordings in the workflow: their events become clips in the same run."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from helpers import REPO, code_blocks, snakemake, write_video
from long_videos import FPS, SPOTTER, calls, film, mer_prep, rows_of
from reruns import NEW_PROCESS, ending, errors, to_make
from trees import touch

from mer_cache import open_bundle
from mer_cache._shared.errors import InputError
from mer_prep import score_events
from mer_prep.cli import main
from mer_prep.config.load import load_config
from mer_prep.pipeline import results
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.publishing import is_published, publish
from mer_prep.spotting.results.stored import Found, writing


def test_recordings_become_a_bundle_and_only_new_recordings_are_spotted_later(
    tmp_path, mesh_weights, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    config = yaml.safe_load(code_blocks("yaml", REPO / "docs/spotting.md")[0][1]) | {"weights": str(mesh_weights)}
    config["datasets"]["talks"]["spot"] = {"method": "ours:fixed", "set": {"spans": [[1, 6, 8], [0, 6, 7]]}}
    config["bundles"] = {"spotted": {"datasets": ["talks"], "features": ["flow"]}}
    Path("ours.py").write_text(SPOTTER)
    Path("videos/ann").mkdir(parents=True)
    write_video("videos/ann/a.avi", film(1)[29:38], FPS)
    assert "events of talks: 1 recording" in to_make(snakemake(tmp_path, config, "--dry-run"))
    with pytest.raises(SystemExit, match="not spotted"):
        main(["clean", "--configfile", "my.yaml", "--delete"])

    printed = snakemake(tmp_path, config, "results/bundles/spotted", "results/talks/spotted", env=NEW_PROCESS)
    assert "ann_a: 2 micro and 0 macro events" in printed
    bundle, events = open_bundle("results/bundles/spotted"), rows_of(Path("results/talks/spotted/events.csv"))
    assert [(c["clip_id"], c["apex"], c["type"], c["aus"], c["spotted_aus"]) for c in bundle.clips] == [
        (f"talks/ann/{event['clip']}", 6, "micro", None, event["aus"]) for event in events
    ]
    assert bundle["flow"]["talks/ann/ann_a_1-8"][..., 1].min() < -1
    assert calls(tmp_path) == 1
    assert "Nothing to be done" in snakemake(tmp_path, config, "results/bundles/spotted")

    config["targets"] = ["talks"]
    write_video("videos/b.avi", film(1)[28:38], FPS)
    Path("videos/c.mp4").write_text("no video")
    printed = snakemake(tmp_path, config, succeeds=False)
    [error] = errors(printed)
    assert error.startswith("talks/unknown/c: ")
    assert "not a video" in error
    assert '"unknown/c" to datasets.talks.exclude' in error
    assert "out of date: results/talks/spotted" in ending(printed)
    assert calls(tmp_path) == 1
    with pytest.raises(SystemExit, match=r"c\.mp4 is cut off"):
        main(["check", "--configfile", "my.yaml"])
    assert "talks: 2 recordings to spot, 1 subject" in capsys.readouterr().out

    config["datasets"]["talks"]["exclude"] = ["unknown/c", "unknown/b"]
    Path("my.yaml").write_text(yaml.safe_dump(config))
    main(["clean", "--configfile", "my.yaml", "--delete"])
    assert [len(list(Path("results/.store").glob(f"{rule}/*/*"))) for rule in ("spot", "flow")] == [1, 1]


def test_a_fault_that_only_the_events_reveal_ends_the_run_like_any_other(tmp_path, mesh_weights):
    spot = {"method": "ours:fixed", "set": {"spans": [[0, 1, 2]]}}
    talks = {"reader": "recordings", "root": ".", "spot": spot, "exclude": ["unknown/a_0-3"]}
    config = {"datasets": {"talks": talks}, "targets": ["talks"], "weights": str(mesh_weights)}
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(config))
    (tmp_path / "ours.py").write_text(SPOTTER)
    write_video(tmp_path / "a.avi", film(1)[29:32], FPS)
    error, log = ending(mer_prep(tmp_path, "run", "--configfile", "my.yaml", succeeds=False)).splitlines()
    assert error.endswith("Did you mean 'unknown/a_0-2'?")
    assert error in (tmp_path / log.removeprefix("log: ")).read_text()


@pytest.fixture
def long_dataset(tmp_path, monkeypatch):
    """A plan for a copy of CAS(ME)², in which three events have been spotted."""
    monkeypatch.chdir(tmp_path)
    touch(Path("data/s15/15_0401a"), *(f"img{number:03}.jpg" for number in range(1, 100)))
    rows = ["1,anger1_1,10,14,19,4,negative,micro-expression", "1,anger1_2,40,50,69,12,positive,macro-expression"]
    Path("data/sheet.csv").write_text("\n".join(rows))

    def plan(**settings):
        dataset = {"reader": "casme_sq_long", "root": "data", "exclude": ["s15/15_0508"]} | settings
        return Plan(load_config({"datasets": {"long": dataset}}))

    outline = plan()
    assert [(clip.onset, clip.offset) for clip in outline.clips("long") if clip.usable] == [(1, 2)]
    events = [
        {"onset": a, "apex": a + 2, "offset": b, "onset_s": a / 30, "apex_s": (a + 2) / 30, "offset_s": b / 30}
        | {"type": kind, "score": 1, "aus": "9", "units": [], "pixels": 1, "motion": [], "face": None, "unread": None}
        for a, b, kind in ((10, 14, "micro"), (40, 53, "micro"), (42, 70, "macro"))
    ]
    with writing(outline.unspotted[0].output) as write:
        for _ in events:
            write("pictures", {})
        write("found", Found(None, 99, 3.3, events))
    return plan


def test_a_clip_takes_the_label_of_the_event_that_it_hits(long_dataset):
    def clips(**settings):
        return [(c.clip, c.label, c.aus) for c in long_dataset(**settings).clips("long") if c.usable]

    # The first overlaps by exactly a half, and the second by 14 of 30 frames.
    hit, missed = ("15_0401_10-14", "negative", "4"), ("15_0401_40-53", None, None)
    assert clips() == [hit, missed, ("15_0401_42-70", "positive", "12")]
    assert clips(spot={"type": "micro"}) == [hit, missed]
    changes = {
        "exclude": ["s15/15_0508", "long/s15/15_0401_10-14"],
        "corrections": {"s15/15_0401_40-53": {"label": "x"}},
    }
    assert [clip[:2] for clip in clips(**changes)] == [("15_0401_40-53", "x"), ("15_0401_42-70", "positive")]
    assert {clip.corpus for clip in long_dataset().clips("long")} == {"casme_sq"}
    with pytest.raises(InputError, match="Did you mean 's15/15_0401_10-14'"):
        clips(exclude=["s15/15_0401_10-15"])


def test_the_events_are_scored_and_an_edited_table_is_never_replaced(long_dataset):
    result = results.events(long_dataset(), "long")
    publish(result.path, result.digest, result.function, result.arguments, {})
    scores = {(row["rule"], row["type"]): row for row in rows_of(result.path / "scores.csv")}
    assert [scores["one-to-one", "overall"][count] for count in ("tp", "fp", "fn")] == ["2", "1", "0"]

    clips = ["long/s15/15_0401_10-14", "long/s15/15_0401_42-70"]
    predicted = {"clip_id": clips * 2, "seed": [0, 0, 1, 1], "predicted": ["negative", "negative", "x", "x"]}
    pq.write_table(pa.table(predicted), "predictions.parquet")
    [scored] = score_events(result.path / "events.csv", "data", predictions="predictions.parquet").datasets.values()
    assert scored.strs.score == pytest.approx(0.8 * (2 * 0.25 * 0.5 / 0.75))

    # One digit, far from both ends of the file.
    elan = result.path / "elan/15_0401.eaf"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mer_prep.pipeline.publishing.END_BYTES", 16)
        publish(result.path, result.digest, result.function, result.arguments, {})
        elan.write_text(elan.read_text().replace('TIME_VALUE="400"', 'TIME_VALUE="401"'))
        assert not is_published(result.path, result.digest)
        with pytest.raises(InputError, match="has changed since the workflow wrote it"):
            publish(result.path, result.digest, result.function, result.arguments, {})


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"spot": {"metod": "a:b"}}, "Did you mean 'method'"),
        ({"spot": {"set": {"a": 1}}}, "only a spotter of your own takes settings"),
        ({"spot": {"method": "nowhere:spot"}}, "datasets.a.spot: nowhere:spot cannot be imported"),
        ({"spot": {"method": "operator:add", "set": {"k": 1}}}, "cannot be called with frames"),
        ({"root": "none"}, "there is no folder none"),
        ({"fps": 0}, "datasets.a.fps"),
    ],
)
def test_a_fault_in_the_config_is_found_before_any_work(settings, fault):
    with pytest.raises(InputError, match=fault):
        load_config({"datasets": {"a": {"reader": "recordings", "root": "."} | settings}})
