"""`fit`, `predict` and `repeat`."""

import csv
import io
import json
import shutil
import zipfile

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from experiments import LABELS, QUICK, bundle, clip_rows, feature, flows, loso, options, train
from helpers import REPO, edit_sheet, own_config, snakemake

from mer_cache import write_bundle
from mer_train.methods.registry import METHODS
from mer_train.storage.arrays import load_arrays

STEP = {"feature": "x", "stage": "flow", "settings": {"method": "dis"}, "code": "a", "weights": {"w": "1"}}


def fit(path, method="svm"):
    train("fit", path, *options(method), "--out", path.parent / "model.npz")
    return path.parent / "model.npz"


def predict(model, path, *more):
    train("predict", model, path, "--device", "cpu", "--out", path.parent / "predicted", *more)
    return pq.read_table(path.parent / "predicted/predictions.parquet")


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_predicts_as_its_fold_did(tmp_path, method):
    values = feature(QUICK[method][0], LABELS[:12])
    expected = loso(bundle(tmp_path / "both", LABELS[:12], values), method, "--fold=1")[1]
    model = fit(bundle(tmp_path / "known", LABELS[:6], values[:6]), method)
    table = predict(model, bundle(tmp_path / "new", [None] * 6, values[6:], dataset="mine"))
    assert table["label"].null_count == 6
    for column in ("p_0", "p_1", "p_2"):
        np.testing.assert_allclose(table[column], expected[column], atol=1e-6)


def test_only_new_subjects_are_scored_and_names_stay_text(tmp_path, capsys):
    names = [("=1+1", "b", "c")[label] for label in LABELS]
    model = fit(bundle(tmp_path / "known", names[:12], flows(LABELS)[:12]))
    predict(model, bundle(tmp_path / "all", names, flows(LABELS)))
    printed = capsys.readouterr().out
    assert "on 6 labelled clips of new subjects: accuracy 1.000" in printed
    assert "not scored: 12 labelled clips of subjects that the model was trained on" in printed
    with (tmp_path / "predicted/predictions.csv").open() as file:
        assert next(csv.DictReader(file))["predicted"] == "'=1+1"


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ([STEP | {"settings": {"method": "tvl1"}}], "flow setting method is 'tvl1', and the model's was 'dis'"),
        ([STEP | {"settings": {"method": "tvl1"}, "code": "b"}], "flow setting method"),
        ([STEP | {"weights": {"w": "2"}}], "weights' hash"),
        ([STEP | {"stage": "magnify"}, STEP], "list of stages"),
        (None, "list of stages"),
    ],
)
def test_a_different_recipe_is_refused(tmp_path, recipe, message):
    model = fit(bundle(tmp_path / "known", LABELS, flows(LABELS), recipe=[STEP]))
    with pytest.raises(SystemExit, match=message):
        predict(model, bundle(tmp_path / "new", LABELS, flows(LABELS), recipe=recipe))
    assert not (tmp_path / "predicted").exists()


def test_names_views_and_upgrades_are_no_other_recipe_but_a_shape_is(tmp_path, capsys):
    model = fit(bundle(tmp_path / "known", LABELS, flows(LABELS), recipe=[STEP]))
    recipe = [STEP | {"feature": "y", "settings": {"method": "dis", "training_factors": [2]}, "code": "b"}]
    assert len(predict(model, bundle(tmp_path / "new", LABELS, flows(LABELS), recipe=recipe))) == len(LABELS)
    assert "another version of its code" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="its shape is"):
        predict(model, bundle(tmp_path / "new", LABELS, flows(LABELS)[:, :30], recipe=[STEP]))


@pytest.mark.parametrize("method", ["default", "ststnet"])
def test_version_1_files_still_give_their_predictions(tmp_path, method):
    table = predict(REPO / f"tests/data/model-v1/{method}.npz", bundle(tmp_path / "b", LABELS, flows(LABELS)))
    assert table["predicted"] == table["label"]
    expected = json.loads((REPO / "tests/data/model-v1/p_0.json").read_text())[method]
    np.testing.assert_allclose(table["p_0"], expected, atol=1e-4)


def test_damaged_newer_and_pickled_files_are_refused(tmp_path):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    model = fit(path)
    arrays, whole = load_arrays(model), model.read_bytes()
    about = json.loads(arrays["about"].tobytes())
    cases = {
        "format version 2. Upgrade": {"about": np.frombuffer(json.dumps(about | {"version": 2}).encode(), np.uint8)},
        "is damaged": {"model/bias": np.array([{}], object)},
        "cannot be applied": {"model/weights": np.zeros(1)},
    }
    for message, change in cases.items():
        np.savez(model, **arrays | change)
        with pytest.raises(SystemExit, match=message):
            predict(model, path)
    np.savez_compressed(model, **arrays, more=np.zeros(10**7, np.uint8))
    with pytest.raises(SystemExit, match="is not a model from mer-train fit"):
        predict(model, path)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with zipfile.ZipFile(model, "w") as archive:
        archive.writestr("about.npy", header.getvalue())
    with pytest.raises(SystemExit, match="is damaged"):
        predict(model, path)
    model.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(SystemExit, match="is damaged"):
        predict(model, path)


def test_other_files_are_not_overwritten(tmp_path):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    loso(path, "svm", out="predicted")
    with pytest.raises(SystemExit, match="holds an experiment"):
        predict(fit(path), path)
    with pytest.raises(SystemExit, match="is not a saved model"):
        train("fit", path, *options("svm"), "--out", path / "x.h5")


def test_an_experiment_repeats_from_its_metrics_alone(tmp_path, capsys):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    table = loso(path, "ststnet", "--seeds", "2", settings="epochs=3")[1]
    (tmp_path / "sent").mkdir()
    shutil.copy(tmp_path / "out/metrics.json", tmp_path / "sent")
    words = ["repeat", tmp_path / "sent", path, "--out", tmp_path / "again", "--workers=1", "--device=cpu"]
    train(*words)
    assert "The scores are the same" in capsys.readouterr().out
    assert pq.read_table(tmp_path / "again/predictions.parquet") == table
    bundle(path, LABELS, 2 * flows(LABELS))
    train(*words)
    assert "x.h5 is not the file" in capsys.readouterr().out


def test_a_model_from_before_solid_heads_and_masks_gets_the_settings_that_match_it(project, capsys):
    edit_sheet(project / "videos/clips.csv", lambda rows: rows.__delitem__(slice(2, None)))
    snakemake(project, config := own_config())
    model = project / "model.npz"
    train("fit", project / "results/bundles/mine", "--method", "svm", "--feature", "flow", "--out", model)
    arrays = load_arrays(model)
    about = json.loads(arrays["about"].tobytes())
    # The recipe that 0.2.0 wrote for its default flow, of a dataset that brought its landmarks.
    crop = {"size": [256, 256], "eye_distance": 0.4, "eye_height": 0.28, "stabilize": True}
    apex = {"method": "annotated", "dual_terminal": False, "training_subsets": [], "training_crops": None}
    released = [{"method": "fan"}, crop, apex, {"method": "subpixel"}]
    for step, settings in zip(about["input"]["recipe"], released, strict=True):
        step |= {"settings": settings, "code": "0.2.0"}
    np.savez(model, **arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})

    with pytest.raises(SystemExit, match="different recipe") as refusal:
        predict(model, project / "results/bundles/mine")
    printed = yaml.safe_load(str(refusal.value).split("\n\n")[1])
    assert printed["features"]["faces"] == {"stage": "crop", "from": "landmarks", "head": "flat"} | crop
    assert printed["features"]["flow"]["mask"] is False
    snakemake(project, config | printed)
    assert len(predict(model, project / "results/bundles/mine")) == 2


@pytest.mark.parametrize(("trained", "applied"), [("ab", "ab"), ("ab", "b"), ("b", "ab")])
def test_a_copy_of_a_training_subject_is_not_new(tmp_path, capsys, trained, applied):
    def copies(path, names):
        clips = [clip for name in names for clip in clip_rows(LABELS, name)]
        return write_bundle(path, clips, {"x": np.concatenate([flows(LABELS)] * len(names))})

    predict(fit(copies(tmp_path / "known", trained)), copies(tmp_path / "new", applied))
    printed = capsys.readouterr().out
    assert "new subjects" not in printed
    assert f"{18 * len(applied)} labelled clips of subjects that the model was trained on" in printed


def test_a_recipe_with_several_inputs(tmp_path):
    def recipe(first, second, **inputs):
        last = STEP | {"stage": "mine:Stage", "from": inputs}
        return [STEP | {"feature": first}, STEP | {"feature": second, "stage": "crop"}, last]

    def made(name, steps):
        return bundle(tmp_path / name, LABELS, flows(LABELS), recipe=steps)

    model = fit(made("known", recipe("a", "b", left="a", right="b")))
    predict(model, made("renamed", recipe("c", "d", left="c", right="d")))
    with pytest.raises(SystemExit, match="order of inputs") as refusal:
        predict(model, made("swapped", recipe("a", "b", left="b", right="a")))
    printed = yaml.safe_load(str(refusal.value).split("\n\n")[1])["features"]
    assert printed["b"]["from"] == "a"
    assert printed["x"] == {"stage": "mine:Stage", "from": {"left": "a", "right": "b"}, "method": "dis"}
