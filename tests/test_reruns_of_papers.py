"""The papers' stages through the workflow: their views reach the bundle, and a change reruns only what follows it."""

import shutil

import numpy as np
from helpers import edit_sheet, own_config
from reruns import Finished, install, jobs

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


def test_the_papers_stages(project):
    edit_sheet(project / "videos/clips.csv", lambda rows: rows.__delitem__(slice(2, None)))
    bundles = {"mine": {"datasets": ["mine"], "features": BUNDLED}}
    done = Finished(project, own_config(features=FEATURES, bundles=bundles))
    install(done.code)

    def reran():
        return {job for job in done.rerun("results/bundles/mine") if job.startswith("mine/")}

    assert reran() == jobs("landmarks faces lwm evm volume apex shape graph sequence strain flow actions", "s01")
    bundle, clip = done.bundle(), "mine/s01/clip01"
    assert set(bundle["evm"].views(clip)) == {"main", "factor=5", "factor=12"}
    assert {"keep=0.6", "factor=12,keep=0.6"} < set(bundle["volume"].views(clip))
    assert set(bundle["graph"].views(clip)) == {"main", "factor=2", "terminal=offset", "terminal=offset,factor=2"}
    assert not np.array_equal(bundle["graph"][clip], bundle["graph"].read(clip, "factor=2"))
    shapes = [bundle[name].array().shape[1:] for name in ("volume", "shape", "graph", "strain")]
    assert shapes == [(30, 64, 48, 3), (48, 48), (28, 49), (3, 64, 64)]
    assert set(bundle["actions"].views(clip)) == {"main", "terminal=offset"}
    assert bundle["graph"].extra("node_names", clip)[10] == "outer lip 48"
    assert list(bundle["graph"].description["recipe"][-2]["weights"]) == ["magnet-procedural.safetensors"]

    shutil.rmtree(done.code)
    install(done.code)
    done.config["features"] = FEATURES | {"evm": {"training_factors": [12, 5, 8]}}
    assert reran() == set()
    done.config["features"] = FEATURES | {"evm": {"factor": 6}}
    done.edit_code("mer_prep/face/graph.py", "BORDER_REFLECT_101", "BORDER_REPLICATE")
    assert reran() == jobs("evm volume graph", "s01")
    done.edit_code("mer_prep/geometry/lwm.py", "RIDGE = ", "RIDGE = 2 * ")
    done.edit_rows(lambda rows: rows[0].update(apex=rows[0]["offset"]))
    assert reran() == jobs("lwm evm volume apex shape graph flow actions", "s01")
    weights = done.code / "mer_prep/magnify/magnet-procedural.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    model = done.code / "mer_prep/face/actions/actions-simulated.npz"
    np.savez(model, **{name: -values for name, values in np.load(model).items()})
    assert reran() == jobs("shape graph actions", "s01")
