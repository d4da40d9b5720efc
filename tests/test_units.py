"""A feature stays the same feature when a release rewords its units."""

import json

import numpy as np
import pytest
from experiments import LABELS, clip_rows, flows, options, train

from mer_cache import FeatureRows, Row, open_bundle, write_bundle
from mer_cache.diff import differences
from mer_cache.merge import merge_bundles
from mer_prep.stages.registry import find_stage
from mer_train.storage.arrays import load_arrays, save_arrays

RELEASED = dict.fromkeys(("crop", "lwm", "evm", "face", "magnify", "volume"), "grey levels, 0 to 255") | {
    "landmarks": "pixels of the onset frame",
    "apex": "source frame number",
    "points": "pixels of the crop",
    "flow": "pixels of this grid, x right, y down",
    "sequence": "pixels of this grid, x right, y down",
    "actions": "probability of the action units 1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17",
    "strain": "pixels per pixel",
    "shape": "mean of 32 channels, each scaled to 0..1",
    "graph": "as the shape representation; a patch is 7 rows of 7",
    "regions": "Pearson correlation of onset and apex",
}


def written(path, units):
    clips = clip_rows(LABELS)
    rows = [Row("{dataset}/{subject}/{clip}".format(**c), flow) for c, flow in zip(clips, flows(LABELS), strict=True)]
    return write_bundle(path, clips, {"x": FeatureRows(rows, units=units)})


@pytest.mark.parametrize("stage", RELEASED)
def test_a_released_bundle_equals_and_merges_with_a_new_one(tmp_path, stage):
    old, new = written(tmp_path / "old", RELEASED[stage]), written(tmp_path / "new", find_stage(stage).units)
    assert differences(open_bundle(old), open_bundle(new)) == []
    merged = open_bundle(merge_bundles([old, new], tmp_path / "merged"))
    assert merged["x"].description["units"] == find_stage(stage).units


def test_a_released_model_predicts_on_a_new_bundle_but_not_on_other_units(tmp_path):
    new, model = written(tmp_path / "new", find_stage("flow").units), tmp_path / "model.npz"
    train("fit", new, *options("svm"), "--out", model)
    arrays = load_arrays(model)
    about = json.loads(arrays["about"].tobytes())
    about["input"]["units"] = RELEASED["flow"]
    save_arrays(model, arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})
    train("predict", model, new, "--out", tmp_path / "predicted")
    assert (tmp_path / "predicted/predictions.csv").is_file()
    with pytest.raises(SystemExit, match="'mm'"):
        train("predict", model, written(tmp_path / "other", "mm"), "--out", tmp_path / "refused")
