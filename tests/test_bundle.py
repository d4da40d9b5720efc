import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mer_cache import BundleError, FeatureRows, Row, open_bundle, verify_bundle, write_bundle
from mer_cache.cli import main

CLIPS = [
    {"dataset": "d", "subject": number // 2, "clip": f"c{number}", "label": "ab"[number % 2]} for number in range(4)
]
VALUES = np.arange(24, dtype=np.float32).reshape(4, 3, 2)


@pytest.fixture
def path(tmp_path):
    return write_bundle(tmp_path / "bundle", CLIPS, {"x": VALUES})


@given(
    names=st.lists(st.text(st.characters(exclude_categories=["C"]), min_size=1), min_size=1, max_size=4, unique=True),
    dtype=st.sampled_from(["uint8", "int64", "float16", "float32", "bool"]),
    tail=arrays.array_shapes(min_dims=0, max_dims=2),
    data=st.data(),
)
def test_round_trip(tmp_path_factory, names, dtype, tail, data):
    finite = {"allow_nan": False, "allow_infinity": False}
    values = [data.draw(arrays.arrays(dtype, (data.draw(st.integers(1, 3)), *tail), elements=finite)) for _ in names]
    clips = [{"dataset": "d", "subject": "s", "clip": name, "label": name} for name in names]
    path = write_bundle(tmp_path_factory.mktemp("round"), clips, {"x": values})
    bundle = open_bundle(path)
    assert verify_bundle(path) == []
    assert [clip["label"] for clip in bundle.clips] == names
    for clip, expected in zip(bundle.clips, values, strict=True):
        np.testing.assert_array_equal(bundle["x"][clip["clip_id"]], expected, strict=True)


def test_rows_are_joined_on_their_id_and_other_views_stay_apart(tmp_path):
    rows = [Row("d/0/c1", [1]), Row("d/0/c0", [9], view="mirrored"), Row("d/0/c0", [0])]
    feature = open_bundle(write_bundle(tmp_path, CLIPS[:2], {"x": FeatureRows(rows)}))["x"]
    assert pickle.loads(pickle.dumps(feature)).array().tolist() == [[0], [1]]
    assert feature.read("d/0/c0", view="mirrored").tolist() == [9]


def test_a_version_1_bundle_opens_whole():
    path = Path(__file__).parent / "data/bundle-v1"
    assert verify_bundle(path) == []
    bundle = open_bundle(path)
    assert [(clip["clip_id"], clip["apex"]) for clip in bundle.clips] == [("d/s1/a", 3), ("d/s2/b", None)]
    assert [clip["clip_id"] for clip in bundle.excluded] == ["d/s2/c"]
    assert bundle["flow"].array().tolist() == np.arange(16).reshape(2, 2, 2, 2).tolist()
    assert [steps.tolist() for steps in bundle["steps"]] == [[1, 2], [3, 4, 5]]
    assert bundle["steps"].extra("frame", "d/s2/b").tolist() == [7, 8, 9]
    assert bundle["steps"].extra("source", "d/s2/b") == "motion"


@pytest.mark.parametrize(
    ("clips", "features", "message"),
    [
        (CLIPS, {"x": VALUES[:3]}, "3 entries for 4 clips"),
        (CLIPS, {"x": VALUES * np.nan}, "not finite"),
        (CLIPS, {"../x": VALUES}, "cannot name a feature"),
        (CLIPS, {"x": FeatureRows([Row("d/0/c0", [1])])}, "one main row for each clip"),
        (CLIPS[:2], {"x": [np.zeros((2, 2)), np.zeros((2, 3))]}, "earlier rows"),
        (CLIPS[:1] * 4, {"x": VALUES}, "more than once"),
        ([{"dataset": "d", "clip": "c"}], {}, "no subject"),
    ],
)
def test_a_refused_write_keeps_the_earlier_bundle(path, clips, features, message):
    with pytest.raises(BundleError, match=message):
        write_bundle(path, clips, features)
    np.testing.assert_array_equal(open_bundle(path)["x"].array(), VALUES)
    assert list(path.parent.iterdir()) == [path]


def test_only_a_bundle_is_replaced(path):
    assert open_bundle(write_bundle(path, CLIPS, {"y": VALUES})).features == ["y"]
    (path / "thesis.tex").touch()
    with pytest.raises(BundleError, match=r"thesis\.tex"):
        write_bundle(path, CLIPS, {"x": VALUES})


@pytest.mark.parametrize("name", ["x.h5", "clips.parquet", "manifest.json"])
@pytest.mark.parametrize("damage", ["flipped", "cut", "deleted"])
def test_verify_names_the_damaged_file(path, name, damage):
    data = bytearray((path / name).read_bytes())
    data[len(data) // 2] ^= 0xFF
    (path / name).write_bytes(data if damage == "flipped" else data[: len(data) // 2])
    if damage == "deleted":
        (path / name).unlink()
    with pytest.raises(SystemExit, match=name):
        main(["verify", str(path)])


def test_a_link_out_of_the_file_is_refused(path):
    with h5py.File(path / "x.h5", "a") as file:
        del file["data"]
        file["data"] = h5py.ExternalLink("other.h5", "data")
    with pytest.raises(BundleError, match="points outside"):
        open_bundle(path)["x"]


def test_a_newer_format_asks_for_an_upgrade(path):
    (path / "manifest.json").write_text(json.dumps({"format": "mer-bundle", "version": 99}))
    with pytest.raises(BundleError, match="Upgrade"):
        open_bundle(path)


def test_info_and_verify(path, capsys):
    main(["info", str(path)])
    main(["verify", str(path)])
    printed = capsys.readouterr().out
    for expected in ("4 clips, 2 subjects", "a 2, b 2", "x: 4 rows of 3 x 2, float32", "is whole"):
        assert expected in printed
