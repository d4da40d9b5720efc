"""The papers' stages through the workflow: their views reach the bundle, and a change reruns only what follows it."""

import copy
import shutil

import numpy as np
import pytest
from helpers import edit_sheet, own_config
from reruns import BUNDLE, NEW_PROCESS, Finished, install, jobs

FEATURES = {
    "faces": {"size": 96},
    "evm": {"training_factors": [5, 12]},
    "volume": {"stage": "volume", "training_subsets": [0.6]},
    "apex": {"dual_terminal": True},
    "shape": {"training_factors": [2]},
    "sequence": {"stage": "sequence", "frames": 4, "size": 64},
    "strain": {"stage": "strain", "from": "sequence"},
}
BUNDLED = ["lwm", "evm", "volume", "shape", "graph", "strain", "actions"]
CONFIG = own_config(features=FEATURES, bundles={"mine": {"datasets": ["mine"], "features": BUNDLED}})


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, pristine_videos):
    done = Finished(tmp_path_factory.mktemp("papers"), CONFIG)
    install(done.code)
    shutil.copytree(pristine_videos, done.folder / "videos")
    edit_sheet(done.folder / "videos/clips.csv", lambda rows: rows.__delitem__(slice(2, None)))
    features = "landmarks faces lwm evm volume apex shape graph sequence strain flow actions"
    assert done.rerun(BUNDLE, env=NEW_PROCESS) == jobs(features, "s01") | {"bundles/mine"}
    return done


@pytest.fixture
def done(first_run, tmp_path):
    return Finished(shutil.copytree(first_run.folder, tmp_path / "copy"), copy.deepcopy(CONFIG))


def planned(done):
    return done.planned(BUNDLE) - {"bundles/mine"}


def test_the_views_reach_the_bundle(first_run):
    bundle, clip = first_run.bundle(), "mine/s01/clip01"
    assert set(bundle["evm"].views(clip)) == {"main", "factor=5", "factor=12"}
    assert {"keep=0.6", "factor=12,keep=0.6"} < set(bundle["volume"].views(clip))
    assert set(bundle["graph"].views(clip)) == {"main", "factor=2", "terminal=offset", "terminal=offset,factor=2"}
    assert not np.array_equal(bundle["graph"][clip], bundle["graph"].read(clip, "factor=2"))
    shapes = [bundle[name].array().shape[1:] for name in ("volume", "shape", "graph", "strain")]
    assert shapes == [(30, 64, 48, 3), (48, 48), (28, 49), (3, 64, 64)]
    assert set(bundle["actions"].views(clip)) == {"main", "terminal=offset"}
    assert bundle["graph"].extra("node_names", clip)[10] == "outer lip 48"
    assert list(bundle["graph"].description["recipe"][-2]["weights"]) == ["magnet-procedural.safetensors"]


def test_a_new_install_and_another_order_of_the_factors_compute_nothing(done):
    shutil.rmtree(done.code)
    install(done.code)
    done.config["features"]["evm"] = {"training_factors": [12, 5, 8]}
    assert planned(done) == set()


def test_a_new_factor_and_an_edit_of_the_graphs_code(done):
    done.config["features"]["evm"] = {"factor": 6}
    done.edit_code("mer_prep/face/graph.py", "BORDER_REFLECT_101", "BORDER_REPLICATE")
    assert planned(done) == jobs("evm volume graph", "s01")


def test_a_new_apex_and_an_edit_of_the_registrations_code(done):
    done.edit_code("mer_prep/geometry/lwm.py", "RIDGE = ", "RIDGE = 2 * ")
    done.edit_rows(lambda rows: rows[0].update(apex=rows[0]["offset"]))
    assert planned(done) == jobs("lwm evm volume apex shape graph flow actions", "s01")


def test_new_weights_inside_the_package(done):
    weights = done.code / "mer_prep/magnify/magnet-procedural.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    model = done.code / "mer_prep/face/actions/actions-simulated.npz"
    np.savez(model, **{name: -values for name, values in np.load(model).items()})
    assert planned(done) == jobs("shape graph actions", "s01")
