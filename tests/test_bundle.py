import json
import pickle
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from mer_cache import BundleError, FeatureRows, Row, merge_bundles, open_bundle, verify_bundle, write_bundle
from mer_cache.cli import main

CLIPS = [
    {"dataset": "d", "subject": number // 2, "clip": f"c{number}", "label": "ab"[number % 2]} for number in range(4)
]
VALUES = np.arange(24, dtype=np.float32).reshape(4, 3, 2)
SECTIONS = (("files", ".h5"), ("features", ""))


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


@given(
    shapes=st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["main", "a", "é/ b"]), st.integers(1, 4))),
    usual=st.integers(1, 2),
    order=st.randoms(),
)
def test_round_trip_of_views_and_extras_in_any_order(tmp_path_factory, shapes, usual, order):
    lengths = {(number, "main"): usual for number in range(4)} | {
        (number, view): steps for number, view, steps in shapes
    }
    rows = [
        Row(f"d/{number // 2}/c{number}", np.arange(steps) + 9 * tag, view, {"tag": f"王{tag}"}, {"t": range(steps)})
        for tag, ((number, view), steps) in enumerate(lengths.items())
    ]
    order.shuffle(rows)
    clips = [{"dataset": "d", "subject": "s", "clip": "gone", "excluded": "no face"}, *CLIPS]
    bundle = open_bundle(write_bundle(tmp_path_factory.mktemp("views"), clips, {"x": FeatureRows(rows, sequence=True)}))
    feature = bundle["x"]
    assert [clip["clip"] for clip in bundle.clips] == [clip["clip"] for clip in CLIPS]
    for row in rows:
        assert feature.read(row.clip_id, row.view).tolist() == row.data.tolist()
        assert feature.extra("tag", row.clip_id, row.view) == row.extras["tag"]
        assert feature.extra("t", row.clip_id, row.view).tolist() == list(row.step_extras["t"])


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
        (CLIPS[:3], {"x": VALUES[:3], "y": VALUES}, "4 entries for 3 clips"),
        (CLIPS, {"x": VALUES * np.nan}, "not finite"),
        (CLIPS, {"../x": VALUES}, "cannot name a feature"),
        (CLIPS, {"x": FeatureRows([Row("d/0/c0", [1])])}, "one main row for each clip"),
        (CLIPS[:2], {"x": [np.zeros((2, 2)), np.zeros((2, 3))]}, "earlier rows"),
        (CLIPS[:1], {"x": FeatureRows([Row("d/0/c0", [1], view) for view in ("main", "a", "a")])}, "same view"),
        (CLIPS[:1], {"x": FeatureRows([Row("d/0/c0", [1], extras={"offsets": 1})])}, "cannot name an extra"),
        ([CLIPS[0] | {"onset": "first"}], {}, "column cannot hold"),
        (CLIPS[:1] * 4, {"x": VALUES}, "more than once"),
        ([{"dataset": "d", "clip": "c"}], {}, "no subject"),
        ([CLIPS[0] | {"Onsett": 1}], {}, "meant to be 'onset'"),
        ([CLIPS[0] | {"video": "see /home/ann/a.mp4"}], {}, "holds the path"),
        ([CLIPS[0] | {"video": Path("a.mp4")}], {}, "Give text, numbers or booleans"),
    ],
)
def test_a_refused_write_keeps_the_earlier_bundle(path, clips, features, message):
    with pytest.raises(BundleError, match=message):
        write_bundle(path, clips, features)
    np.testing.assert_array_equal(open_bundle(path)["x"].array(), VALUES)
    assert list(path.parent.iterdir()) == [path]


def test_ones_own_bundle_is_written_again(path):
    clips = [*(clip | {"label": "new", "age": 30} for clip in CLIPS), CLIPS[0] | {"clip": "more"}]
    clips[0]["excluded"] = "blinks"
    bundle = open_bundle(write_bundle(path, clips, {"x": 2 * VALUES, "y": VALUES}))
    assert (bundle.features, bundle.clips[0]["label"]) == (["x", "y"], "new")
    np.testing.assert_array_equal(bundle["x"].array(), 2 * VALUES)
    assert list(path.parent.iterdir()) == [path]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def rows(*views, **extras):
    ids = [f"d/{clip['subject']}/{clip['clip']}" for clip in CLIPS]
    return [Row(clip_id, [1], view, extras) for clip_id in ids for view in ("main", *views)]


@pytest.mark.parametrize(
    ("earlier", "cause"),
    [
        ({"features": {"x": VALUES, "flow": VALUES}}, "lacks its feature flow"),
        ({"clips": [*CLIPS, CLIPS[0] | {"clip": "old", "excluded": "dark"}]}, "lacks its clip d/0/old"),
        ({"clips": [clip | {"age": 30} for clip in CLIPS]}, "lacks its column age"),
        ({"features": {"x": FeatureRows(rows(), recipe=[{"stage": "flow"}])}}, "lacks its recipe of x"),
        ({"features": {"x": FeatureRows(rows("mirrored"))}}, "lacks its view mirrored of x"),
        ({"features": {"x": FeatureRows(rows(mask=1))}}, "lacks its array mask beside x"),
        ({"config": "targets: [b]"}, "the workflow made it"),
    ],
)
def test_a_bundle_is_not_replaced_by_less(tmp_path, earlier, cause):
    path = write_bundle(tmp_path / "b", **{"clips": CLIPS, "features": {"x": VALUES}} | earlier)
    before = contents(tmp_path)
    with pytest.raises(BundleError, match=f"{cause}.*mer-cache merge"):
        write_bundle(path, CLIPS, {"x": VALUES})
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [("thesis.tex", "not part of a bundle"), *((name, "edited") for name in ("README.md", "x.h5", "manifest.json"))],
)
def test_a_bundle_with_somebodys_work_in_it_is_not_replaced(path, name, cause):
    if name == "manifest.json":
        (path / name).write_text((path / name).read_text().replace('"units": null', '"units": "mm"'))
    else:
        with (path / name).open("a") as file:
            file.write("my notes")
    before = contents(path)
    with pytest.raises(BundleError, match=cause):
        write_bundle(path, CLIPS, {"x": VALUES})
    assert contents(path) == before


def test_a_received_or_merged_bundle_is_not_replaced(path, tmp_path):
    main(["export", str(path), "--out", str(tmp_path / "got.zip"), "--features", "x"])
    zipfile.ZipFile(tmp_path / "got.zip").extractall(tmp_path)
    merge_bundles([path, tmp_path / "got"], tmp_path / "both")
    shutil.copytree(Path(__file__).parent / "data/bundle-v1", tmp_path / "old")
    for name, cause in (("got", "exported"), ("both", "was merged"), ("old", "lacks its feature")):
        with pytest.raises(BundleError, match=cause):
            write_bundle(tmp_path / name, CLIPS, {"x": VALUES})


@pytest.mark.parametrize("name", ["x.h5", "clips.parquet", "manifest.json", "README.md"])
@pytest.mark.parametrize("damage", ["flipped", "cut", "deleted"])
def test_verify_names_the_damaged_file(path, name, damage):
    data = bytearray((path / name).read_bytes())
    data[len(data) // 2] ^= 0xFF
    (path / name).write_bytes(data if damage == "flipped" else data[: len(data) // 2])
    if damage == "deleted":
        (path / name).unlink()
    with pytest.raises(SystemExit, match=name):
        main(["verify", str(path)])


def virtual(file):
    source = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    source[:] = h5py.VirtualSource("other.h5", "data", VALUES.shape)
    file.create_virtual_dataset("data", source)


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        (lambda file: file.update(data=h5py.ExternalLink("other.h5", "data")), "points outside"),
        (lambda file: file.create_dataset("data", (4, 3, 2), "f4", external="other.bin"), "points outside"),
        (virtual, "points outside"),
        (lambda file: file.create_group("data"), "damaged"),
        (lambda file: file.create_dataset("data", (4, 10**6, 10**6), "f4", chunks=(1, 8, 8)), "claims more"),
        (lambda file: file.update(data=VALUES[:, :2]), "not what manifest.json describes"),
        (lambda file: file.update(data=1.0), "damaged"),
        (lambda file: file.update(data=VALUES, offsets=[0.5] * 5), "damaged"),
        (lambda file: file.update(data=VALUES, to_source=[1]), "extra array"),
    ],
)
def test_a_received_feature_is_not_trusted(path, replace, message):
    with h5py.File(path / "x.h5", "a") as file:
        del file["data"]
        replace(file)
    with pytest.raises(BundleError, match=message):
        open_bundle(path)["x"]


@pytest.mark.parametrize("name", ["x.h5", "clips.parquet", "manifest.json", "README.md"])
def test_a_file_that_links_out_of_the_bundle_is_refused(path, name):
    (path / name).symlink_to((path / name).rename(path.parent / "elsewhere"))
    assert "points outside the bundle" in verify_bundle(path)[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["documents"].update({"../secret": manifest["files"]["x.h5"]}),
        lambda manifest: [manifest[k].update({f"../x{e}": manifest[k].pop(f"x{e}")}) for k, e in SECTIONS],
        lambda manifest: manifest["features"]["x"].update(recipe="crop"),
        lambda manifest: manifest["files"]["x.h5"].update(bytes=None),
        lambda manifest: manifest["features"]["x"].update(step_extras=3),
        lambda manifest: manifest.update(source_configs=[{}]),
    ],
)
def test_a_received_manifest_is_not_trusted(path, change):
    manifest = json.loads((path / "manifest.json").read_text())
    change(manifest)
    (path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match="is damaged"):
        open_bundle(path)


@pytest.mark.parametrize(
    ("copies", "label", "message"), [(2, 1, "twice"), (250_001, 1, "limit of 1,000,000"), (100, 10**6, "limit of 256")]
)
def test_a_received_table_is_not_trusted(path, copies, label, message):
    table = pq.read_table(path / "clips.parquet").take(np.tile(range(4), copies))
    labels = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), ["x" * label])
    pq.write_table(table.drop_columns("label").append_column("label", labels), path / "clips.parquet")
    with pytest.raises(BundleError, match=message):
        open_bundle(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    (path / "manifest.json").write_text(json.dumps({"format": "mer-bundle", "version": 99}))
    with pytest.raises(BundleError, match="Upgrade"):
        open_bundle(path)


def test_info_and_verify(path, capsys):
    main(["info", str(path)])
    main(["verify", str(path)])
    printed = capsys.readouterr().out
    for expected in ("4 clips, 2 subjects", "a 2, b 2", "x: 4 rows of 3 x 2, float32", "is intact"):
        assert expected in printed
