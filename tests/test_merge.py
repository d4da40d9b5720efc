"""Joining bundles loses nothing, or is refused."""

import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mer_cache import BundleError, FeatureRows, Row, merge_bundles, open_bundle, verify_bundle, write_bundle
from mer_cache.cli import main
from mer_cache.diff import differences
from mer_cache.documents import face_risk
from mer_cache.merge import arrays

STEP = {"feature": "x", "stage": "flow", "settings": {"size": 1}, "code": "c1", "weights": {"w": "1"}}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bundle(path, names, feature="x", cells=None, value=(1.0,), extras=None, steps=None, config=None, **description):
    clips = [{"dataset": "d", "subject": "s", "clip": name, **(cells or {})} for name in names]
    rows = [Row(f"d/s/{name}", value, "main", extras or {}, steps or {}) for name in names]
    return write_bundle(path, clips, {feature: FeatureRows(rows, **description)}, config)


@given(
    shapes=st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=2), min_size=1, max_size=5),
    block=st.sampled_from([1, 40, 1 << 20]),
    random=st.randoms(use_true_random=True),
    seed=st.integers(0, 1000),
)
def test_a_bundle_that_is_split_merges_into_itself(tmp_path_factory, shapes, block, random, seed):
    """`shapes` has each clip's views, by their number of steps."""
    random.seed(seed)
    folder = tmp_path_factory.mktemp("split")
    clips, rows = [], {"steps": [], "plain": []}
    for n, views in enumerate(shapes):
        clips.append({"dataset": "d", "subject": n % 2, "clip": n, "label": f"l{n}", "findings": "blink", "age": n})
        for view, steps in zip(("main", "mirrored"), views, strict=False):
            data, extras = np.arange(2 * steps).reshape(steps, 2) + random.random(), {"tag": f"王{n}", "m": [n, np.nan]}
            rows["steps"].append(Row(f"d/{n % 2}/{n}", data, view, extras, {"t": data[:, 0], "s": [view] * steps}))
            rows["plain"].append(Row(f"d/{n % 2}/{n}", data[0], view, extras))
    gone = {"dataset": "d", "subject": "s", "clip": "gone", "excluded": "no face", "age": 9}

    def write(name, chosen, features, excluded):
        ids = [f"d/{clip['subject']}/{clip['clip']}" for clip in chosen]
        own = {f: [row for row in random.sample(rows[f], len(rows[f])) if row.clip_id in ids] for f in features}
        own = {f: FeatureRows(own[f], f == "steps", units="px", recipe=[STEP], shows_face=False) for f in own}
        return write_bundle(folder / name, random.sample(chosen, len(chosen)) + excluded, own)

    parts = []
    for features in random.choice([[["steps"], ["plain"]], [["steps", "plain"]]]):
        cut = random.randint(1, len(clips))
        for chosen in (clips[:cut], clips[random.randint(0, min(cut, len(clips) - 1)) :]):
            parts.append(write(str(len(parts)), chosen, features, [gone] * (len(parts) == 1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "BLOCK_BYTES", block)
        merged = open_bundle(merge_bundles(random.sample(parts, len(parts)), folder / "merged"))
    whole = open_bundle(write("whole", clips, rows, [gone]))
    assert verify_bundle(merged.path) == []
    assert differences(whole, merged) == []
    assert merged.manifest["features"] == whole.manifest["features"]
    for row in rows["steps"]:
        np.testing.assert_array_equal(merged["steps"].extra("t", row.clip_id, row.view), row.data[:, 0], strict=True)


def test_a_feature_made_elsewhere_is_added_to_a_version_1_bundle():
    old = open_bundle(Path(__file__).parent / "data/bundle-v1")
    names = [{key: clip[key] for key in ("dataset", "subject", "clip")} for clip in reversed(old.clips)]
    main(["merge", str(write_bundle("new", names, {"mine": np.array([2, 1])})), str(old.path), "--out", "both"])
    both = open_bundle("both")
    assert differences(old, both) == ["features only in the second (1): mine"]
    assert [both["mine"][clip["clip_id"]] for clip in old.clips] == [1, 2]


@pytest.mark.parametrize("stepwise", [True, False])
def test_rows_of_one_step_need_not_say_which_extras_are_for_each_step(stepwise):
    def extras(values):
        return {"steps": {"t": values}} if stepwise else {"extras": {"t": values[0]}}

    short = open_bundle(bundle("short", "a", value=[1.0], sequence=True, **extras([5])))["x"]
    long = open_bundle(bundle("long", "b", value=[1.0, 2.0], sequence=True, **extras([6, 7])))["x"]
    short = type(short)(short.path, short.description | {"step_extras": None}, short.clip_ids)
    assert arrays.step_extras([short, short]) is None
    assert arrays.step_extras([short, long]) == ["t"] * stepwise


def test_versions_hashes_remarks_and_views_of_both_are_kept():
    one = bundle("one", "ab", cells={"findings": "blink"}, recipe=[STEP | {"libraries": {"numpy": "1, 2"}}])
    step = STEP | {"code": "c2", "libraries": {"numpy": "2", "torch": "3"}}
    clips = [{"dataset": "d", "subject": "s", "clip": "b", "findings": "blink; covered", "age": 30}]
    rows = [Row("d/s/b", [1.0]), Row("d/s/b", [2.0], "mirrored")]
    other = write_bundle("other", clips, {"x": FeatureRows(rows, recipe=[step], shows_face=True)})
    both = open_bundle(merge_bundles([one, other], "both"))
    assert both["x"].description["recipe"] == [STEP | {"code": "c1, c2", "libraries": {"numpy": "1, 2", "torch": "3"}}]
    assert [(clip["findings"], clip["age"]) for clip in both.clips] == [("blink", None), ("blink; covered", 30)]
    assert both["x"].read("d/s/b", "mirrored") == [2.0]
    assert face_risk(both["x"].description) == "shows faces"


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        ({"cells": {"label": "fear"}}, {"cells": {"label": "joy"}}, "label of d/s/b is 'fear' in .*one, but 'joy'"),
        ({"cells": {"age": 0}}, {"cells": {"age": 30}}, "age of d/s/b is 0"),
        ({"cells": {"corpus": "samm"}}, {"names": "z"}, "different corpus"),
        ({}, {"feature": "y"}, "feature x would lack 1 of the clips of .*other, such as d/s/c"),
        ({}, {"value": [2.0]}, "different values.*data of d/s/b"),
        ({"extras": {"m": 1}}, {"extras": {"m": 2}}, "different values.*m of d/s/b"),
        ({}, {"value": [1.0, 1.0]}, "its shape is"),
        ({}, {"value": np.ones(1, np.float32)}, "its dtype is 'float64'"),
        ({"units": "px"}, {"units": "mm"}, "its units is 'px'"),
        ({"recipe": [STEP]}, {}, r"its recipe is \['flow'\]"),
        ({"recipe": [STEP]}, {"recipe": [STEP | {"settings": {"size": 2}}]}, "flow setting size is 1"),
        ({"recipe": [STEP]}, {"recipe": [STEP | {"weights": {"w": "2"}}]}, "flow weights"),
        ({}, {"extras": {"m": 1}}, "different extras: m is absent"),
        ({"extras": {"m": 1.0}}, {"extras": {"m": 1}}, "different extras: m is float64"),
        ({"extras": {"m": 1}, "sequence": True}, {"steps": {"m": [1]}, "sequence": True}, "m is stored for each row"),
    ],
)
def test_a_conflict_is_named_and_nothing_is_written(tmp_path, one, other, message):
    paths = [bundle("one", **{"names": "ab"} | one), bundle("other", **{"names": "bc"} | other)]
    with pytest.raises(BundleError, match=message):
        merge_bundles(paths, "out")
    assert sorted(tmp_path.iterdir()) == paths


def test_a_clip_is_excluded_in_both_or_in_neither():
    clips = [
        {"dataset": "d", "subject": "s", "clip": name, "excluded": why}
        for name, why in zip("ab", (None, "dark"), strict=True)
    ]
    paths = [bundle("one", "ab"), write_bundle("other", clips, {"y": np.ones(1)})]
    with pytest.raises(BundleError, match=r"d/s/b is excluded in .*other \(dark\), but not in .*one"):
        merge_bundles(paths, "out")


@pytest.mark.parametrize(("out", "message"), [("one", "exists"), ("one/in", "inside"), ("out", "checksum")])
def test_the_inputs_are_whole_and_the_output_is_new(tmp_path, out, message):
    bundle("one", "a")
    (bundle("other", "b") / "x.h5").write_bytes(b"")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match=message):
        main(["merge", "one", "other", "--out", out])
    assert sorted(tmp_path.rglob("*")) == before


def test_a_config_is_kept_as_such_only_if_it_rebuilds_the_result():
    made = bundle("made", "ab", config="targets: [made]\n")
    assert open_bundle(merge_bundles([bundle("part", "a"), made], "same")).config() == "targets: [made]\n"
    assert open_bundle(merge_bundles([made, bundle("aged", "a", cells={"age": 3})], "wider")).config() is None
    merge_bundles([made, bundle("more", "c", config="targets: [more]\n")], "longer")
    merge_bundles(["longer", bundle("own", "abc", "y")], "all")
    main(["export", "all", "--features", "x"])
    zipfile.ZipFile("all.zip").extractall("got")
    got = open_bundle("got/all")
    assert (got.config(), got.manifest["source_configs"]) == (None, ["targets: [made]\n", "targets: [more]\n"])
    readme = got.file("README.md").read_text("utf-8")
    assert "    targets: [more]" in readme
    assert "## Rebuild" not in readme


def test_a_feature_is_never_held_in_memory(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 1 << 18)
    value = np.ones(1 << 15)
    paths = [bundle("one", range(40), value=value), bundle("other", range(20, 60), value=value)]
    tracemalloc.start()
    try:
        merge_bundles(paths, "out")
        assert tracemalloc.get_traced_memory()[1] < 16 * value.nbytes
    finally:
        tracemalloc.stop()
