"""What a colleague gets: the README, an export, and a comparison."""

import re
import shutil
import sys
import zipfile

import numpy as np
import pytest
import yaml
from helpers import REPO, code_blocks, run

from mer_cache import FeatureRows, Row, open_bundle, verify_bundle, write_bundle
from mer_cache.citations import CITATIONS
from mer_cache.cli import main
from mer_prep.config.load import load_config
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.readers import READERS
from mer_prep.pipeline.bundle_config import rebuilding_config

CLIPS = [
    {"dataset": "c", "subject": "sub01", "clip": "a", "label": "fear", "corpus": "casme2"},
    {"dataset": "mine", "subject": "p", "clip": "b", "label": "<b>|*x*"},
    {"dataset": "s", "subject": "006", "clip": "c", "corpus": "samm", "excluded": "no face"},
]
IDS = ["c/sub01/a", "mine/p/b"]


def feature(*stages, size=256, rows=None):
    recipe = [{"stage": stage, "settings": {"size": size} if stage == "crop" else {}} for stage in stages]
    return FeatureRows(rows or [Row(clip_id, [1.0, index]) for index, clip_id in enumerate(IDS)], recipe=recipe)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    features = {
        "harmless": feature("landmarks", "crop"),
        "graph": feature("crop", "shape", "graph"),
        "novel": feature("crop", "flow", "novel"),
        "foreign": np.zeros((2, 3)),
        "flow": feature("landmarks", "crop", "evm", "flow"),
    }
    return write_bundle(tmp_path / "results/set", CLIPS, features, config="targets: [set]\n")


def unpacked(archive):
    zipfile.ZipFile(archive).extractall("received")
    return open_bundle(f"received/{archive.removesuffix('.zip')}")


def test_a_feature_that_says_whether_it_shows_a_face_is_believed(path, capsys):
    features = {"novel": feature("crop", "novel"), "flow": feature("crop", "flow")}
    features["novel"].shows_face, features["flow"].shows_face = False, True
    main(["export", str(write_bundle("told", CLIPS, features))])
    assert "Left out flow, which shows faces" in capsys.readouterr().out
    assert unpacked("told.zip").features == ["novel"]


def test_every_published_dataset_has_a_citation():
    assert set(CITATIONS) == set(READERS) - {"manifest"}


def test_the_readme_says_what_it_holds_and_whom_to_cite(path):
    text = (path / "README.md").read_text("utf-8")
    for expected in ("| `flow` | 2 rows of 2, float64 |  | steps 1, 2, 7, 5 |", "2. crop: size=256", "CASME II: An"):
        assert expected in text
    assert "SAMM" not in text  # its only clip is excluded
    assert r"\<b\>\|\*x\*" in text


def test_an_export_leaves_out_whatever_may_show_a_face_and_says_so(path, capsys):
    main(["export", str(path)])
    printed = capsys.readouterr().out
    assert re.findall(r"Left out (\w+)", printed) == ["harmless", "graph", "novel", "foreign"]
    bundle = unpacked("set.zip")
    names = {"README.md", "clips.parquet", "config.yaml", "flow.h5", "manifest.json"}
    assert {file.name for file in bundle.path.iterdir()} == names
    assert verify_bundle(bundle.path) == []
    assert "Left out of this copy: `harmless`" in (bundle.path / "README.md").read_text("utf-8")


def test_the_bare_install_runs_the_readmes_example(path):
    main(["export", str(path)])
    folder = unpacked("set.zip").path
    [(_, example)] = code_blocks("python", folder / "README.md")
    absent = ["torch", "cv2", "snakemake", "yaml", "pandas", "mer_prep", "mer_train"]
    code = f"import sys; sys.path.insert(0, {str(REPO)!r})\n"
    code += f"class Bare:\n def find_spec(name, *_):\n  if name in {absent}: raise ModuleNotFoundError(name)\n"
    code += f"sys.meta_path.insert(0, Bare)\n{example}print(arrays[1].tolist())"
    assert run([sys.executable, "-c", code], folder).strip() == "[1.0, 1.0]"


def test_a_face_is_exported_when_it_is_named(path, capsys):
    main(["export", str(path), "--out", "faces.zip", "--features", "harmless"])
    assert "Included harmless, which shows faces" in capsys.readouterr().out
    assert unpacked("faces.zip").features == ["harmless"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--features", "flwo"], "no feature 'flwo'"),
        (["--features", "graph"], "graph.h5 does not match its checksum"),
        (["--out", "thesis.zip"], "must be a new file"),
        (["--out", "results/set/a.zip"], "outside the bundle"),
        (["--out", "a.tar"], "End its name with .zip"),
    ],
)
def test_a_refused_export_writes_nothing(path, tmp_path, arguments, message):
    (path / "graph.h5").write_bytes(b"")
    (tmp_path / "thesis.zip").touch()
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match=message):
        main(["export", str(path), *arguments])
    assert sorted(tmp_path.rglob("*")) == before


def test_a_bundle_with_no_readme_can_be_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = REPO / "tests/data/bundle-v1"
    main(["export", str(old), "--features", "flow", "steps"])
    main(["diff", str(old), str(unpacked("bundle-v1.zip").path)])
    assert verify_bundle("received/bundle-v1") == []


def test_diff_matches_rows_by_clip_and_names_each_difference(path, tmp_path, capsys):
    stages = ("landmarks", "crop", "evm", "flow")
    rows = [Row(IDS[1], [1.0, 1.25]), Row(IDS[0], [1.0, 0.0]), Row(IDS[0], [5.0, 5.0], "mirrored")]
    features = {"flow": feature(*stages, size=128, rows=rows), "new": np.ones(2)}
    other = write_bundle(tmp_path / "other", [CLIPS[1], CLIPS[0] | {"label": "anger"}], features)
    with pytest.raises(SystemExit, match=r"^1$"):
        main(["diff", str(path), str(other)])
    assert capsys.readouterr().out.splitlines() == [
        "clips only in the first (1): s/006/c",
        "label differs in 1 of the clips: c/sub01/a ('fear' -> 'anger')",
        "features only in the first (4): harmless, graph, novel, foreign",
        "features only in the second (1): new",
        "feature flow: crop settings.size 256 -> 128",
        "feature flow: views only in the second (1): c/sub01/a mirrored",
        "feature flow: data differs in 1 of 2 rows, by up to 0.25: mine/p/b main",
    ]


def test_diff_tells_no_difference_from_a_fault(path, tmp_path, capsys):
    main(["diff", str(path), str(shutil.copytree(path, tmp_path / "copy"))])
    assert "the same" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["diff", str(path), "nowhere"])


@pytest.mark.parametrize(
    ("reader", "sheet", "named", "public"),
    [
        ("manifest", "home/alice/alice's.CSV", True, "clips.csv"),
        ("manifest", "alice/sheet.alice", True, "clips.csv"),
        ("casme2", "home/alice/alice.xlsx", True, "clips.xlsx"),
        ("casme2", "home/alice/alice.xlsx", False, None),
        ("casme2", "home/alice/CASME2-coding-20190701.xlsx", False, "CASME2-coding-20190701.xlsx"),
    ],
)
def test_a_bundles_config_has_none_of_the_users_names(tmp_path, reader, sheet, named, public):
    for folder in ("home/alice/points", "alice"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / sheet).touch()
    dataset = {"reader": reader, "root": tmp_path / "home", "landmarks": tmp_path / "home/alice/points"}
    dataset |= {"sheet": tmp_path / sheet} if named else {}
    config = load_config({"datasets": {"d": dataset}, "bundles": {"b": {"datasets": ["d"], "features": ["flow"]}}})
    text = rebuilding_config(config, "b", {"d": [Clip("s", "c", sheet=tmp_path / sheet)]})
    stated = yaml.safe_load(text)["datasets"]["d"]
    assert "alice" not in text
    assert (stated["root"], stated["landmarks"]) == ("data/d", "data/d/landmarks")
    assert stated.get("sheet") == (public and f"data/d/{public}")
