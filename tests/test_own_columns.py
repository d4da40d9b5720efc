"""A user's own columns, from the sheet to a colleague."""

import csv
import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mer_cache import BundleError, open_bundle, write_bundle
from mer_cache._shared.errors import InputError
from mer_cache.cli import main
from mer_cache.diff import differences
from mer_cache.layout import CLIP_COLUMNS
from mer_prep.datasets.own_columns import BUNDLE_COLUMNS
from mer_prep.datasets.readers import manifest

NAMES = [{"dataset": "d", "subject": "s", "clip": clip} for clip in "ab"]


def read(folder, headings, *rows):
    with (folder / "a.csv").open("w", newline="", encoding="utf-8") as file:
        table = [["subject", "clip", "path", *headings], *(["s", n, "p", *row] for n, row in enumerate(rows))]
        csv.writer(file).writerows(table)
    return manifest.read(folder, folder / "a.csv")


def bundled(folder, clips):
    rows = json.loads(json.dumps([clip.row() | {"dataset": "d"} for clip in clips]))
    return open_bundle(write_bundle(folder / "b", rows, {"x": np.zeros(len(rows))}))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["23", "", "-4", "NA"], [23, None, -4, None]),
        (["23.0", "23", "0"], [23, 23, 0]),
        (["1.50", "2", "1e-05"], [1.5, 2.0, 1e-5]),
        (["1.500", "0.125"], [1.5, 0.125]),
        (["f", "", "NA"], ["f", None, "NA"]),
        *(
            (cells, cells)
            for cells in (
                ["007", "8"],
                ["1.1", "1.10"],
                ["1.500", "900"],
                ["4,7", "12"],
                ["+3581", "12"],
                ["12345678901234567890", "1"],
                ["9007199254740993", "0.5"],
                ["inf", "1e+999"],
                ["#REF!", "two\nlines"],
                ["M/F", "1/2/2020", "left / right / both", "https://example.org/a/b.html"],
            )
        ),
    ],
)
def test_a_column_is_numbers_only_if_that_loses_nothing(tmp_path, cells, values):
    clips = bundled(tmp_path, read(tmp_path, ["it"], *([cell] for cell in cells))).clips
    assert repr([clip["it"] for clip in clips]) == repr(values)


@given(st.lists(st.text("0179.-e+", min_size=1, max_size=5), min_size=1, max_size=4))
def test_cells_keep_their_text_or_their_value(tmp_path_factory, cells):
    clips = read(tmp_path_factory.mktemp("cells"), ["it"], *([cell] for cell in cells))
    values = [clip.own_columns["it"] for clip in clips]
    assert values == cells or values == [float(cell) for cell in cells]


def test_headings_never_take_the_place_of_ours(tmp_path):
    headings = ["Age  (years)", "Dataset", "excluded", "finding", "note", "note", "_name", "#", "", "empty"]
    bundle = bundled(tmp_path, read(tmp_path, headings, [*"abcdefghi", ""]))
    expected = {"age (years)": "a", "own_dataset": "b", "own_excluded": "c", "finding": "d", "note": "e", "note_2": "f"}
    assert {name: bundle.clips[0][name] for name in bundle.own_columns} == expected
    assert set(BUNDLE_COLUMNS) == set(CLIP_COLUMNS.names)


def test_a_misspelt_heading_is_no_own_column(tmp_path):
    with pytest.raises(InputError, match="'lable' meant to be 'label'"):
        read(tmp_path, ["age", "lable"], [30, "fear"])


@pytest.mark.parametrize(
    "path", ["/home/ann/a", "from ~/ann", r"C:\Users\ann", r"\\lab\ann", "ann/a.mp4", "file:///ann", "/My Disk/ann"]
)
def test_a_column_with_a_path_stays_in_the_sheet(tmp_path, caplog, path):
    bundle = bundled(tmp_path, read(tmp_path, ["source", "age"], ["camera", 30], [path, 31]))
    assert bundle.own_columns == ["age"]
    assert "'source' is left out" in caplog.text


def test_they_are_exported_announced_and_compared(tmp_path, capsys):
    clips = [NAMES[0] | {"age": np.int64(30), "glasses": np.True_, "id": 7}, NAMES[1] | {"age": np.nan, "id": "007"}]
    path = write_bundle(tmp_path / "b", clips, {"x": np.zeros(2)})
    main(["export", str(path), "--out", str(tmp_path / "got.zip"), "--features", "x"])
    assert "own columns: age, glasses, id." in capsys.readouterr().out
    zipfile.ZipFile(tmp_path / "got.zip").extractall(tmp_path)
    got = open_bundle(tmp_path / "got")
    assert [[clip[name] for name in got.own_columns] for clip in got.clips] == [[30, True, "7"], [None, None, "007"]]
    assert "added these columns: age, glasses, id" in got.file("README.md").read_text("utf-8")
    write_bundle(path, [clips[0] | {"age": 31}, clips[1]], {"x": np.zeros(2)})
    assert differences(got, open_bundle(path)) == ["age differs in 1 of the clips: d/s/a (30 -> 31)"]


def received(folder, copies, columns):
    path = write_bundle(folder / "b", NAMES, {"x": np.zeros(2)})
    table = pq.read_table(path / "clips.parquet").take(np.tile(range(2), copies))
    for number, column in enumerate(columns):
        table = table.append_column(f"own{number}", column)
    pq.write_table(table, path / "clips.parquet")
    return path


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize(("length", "count"), [(10**6, 1), (10**5, 10)])
def test_received_texts_are_measured_together(tmp_path, kind, length, count):
    texts = pa.DictionaryArray.from_arrays(np.zeros(400, np.int32), pa.array(["x" * length], kind))
    with pytest.raises(BundleError, match="limit of 256 MiB"):
        open_bundle(received(tmp_path, 200, [texts] * count))


def test_received_cells_are_counted(tmp_path):
    with pytest.raises(BundleError, match="limit of 10,000,000 cells"):
        open_bundle(received(tmp_path, 50_000, [pa.nulls(100_000, pa.bool_())] * 101))


def test_a_received_column_of_another_type_is_named_but_not_read(tmp_path):
    bundle = open_bundle(received(tmp_path, 1, [pa.array([[1], [2]]), pa.array(["a", "b"], pa.large_string())]))
    assert bundle.own_columns == ["own0", "own1"]
    assert (bundle.clips[1].get("own0"), bundle.clips[1]["own1"]) == (None, "b")
