"""A user's own flow and stage, as the manual shows them, through the workflow."""

import os
import re
import shutil

import numpy as np
import pytest
import yaml
from helpers import REPO, code_blocks, edit_sheet, own_config, snakemake
from reruns import BUNDLE, NEW_PROCESS, computed_in, errors, jobs

from mer_cache import open_bundle
from mer_cache._shared.errors import InputError
from mer_cache.export import export_bundle
from mer_prep.config.load import load_config

PAGE = REPO / "docs/own-features.md"
FAULTY = """
import numpy as np
from mer_prep import InputError, Stage


class Touchy(Stage):
    fault: str
    inputs = {"apex": "pair"}

    def batch_size(self):
        return 3

    def compute(self, item):
        if "clip02" in item.name:
            if self.fault == "clip":
                raise InputError("it is odd.")
            return {"data": np.empty(10**17) if self.fault == "memory" else undefined}
        return {"data": np.nan if "clip03" in item.name else 1.0}


def not_a_stage(first, second): ...
"""


@pytest.fixture
def config(project):
    """A config with the features of the manual's page. The page's modules are written into the project."""
    for (_, code), name in zip(code_blocks("python", PAGE), ("myflow", "mystage"), strict=True):
        (project / f"{name}.py").write_text(code)
    (project / "faulty.py").write_text(FAULTY)
    edit_sheet(project / "videos/clips.csv", lambda rows: rows.__delitem__(slice(3, None)))
    config = own_config()
    for _, text in code_blocks("yaml", PAGE):
        config["features"] |= yaml.safe_load(text)["features"]
    return config


@pytest.fixture(scope="module")
def apex_store(tmp_path_factory, pristine_videos):
    """The store of a run that has computed the stages before the flow."""
    folder = tmp_path_factory.mktemp("apex")
    shutil.copytree(pristine_videos, folder / "videos")
    snakemake(folder, own_config(), "results/mine/apex/s01.h5")
    return folder / "results/.store"


def run_faulty(project, config, store, fault):
    shutil.copytree(store, project / "results/.store")
    config["features"]["flow"] = {"stage": "faulty:Touchy", "fault": fault}
    return snakemake(project, config, BUNDLE, succeeds=False)


def rerun(project, config, *targets, env=None):
    shutil.rmtree(project / "results/logs", ignore_errors=True)
    snakemake(project, config, *targets, env=env)
    return computed_in(project)


def test_the_manuals_flow_and_stage(project, config):
    config["features"] |= {"faces": {"size": 96}, "apex": {"dual_terminal": True}}
    config["bundles"]["mine"]["features"] = ["smooth", "warped"]
    assert rerun(project, config, env=NEW_PROCESS) == jobs("landmarks faces apex smooth warped", "s01")
    bundle, clip = open_bundle(project / "results/bundles/mine"), "mine/s01/clip01"
    flow, warped = bundle["smooth"], bundle["warped"]
    assert flow.description["recipe"][-1]["settings"] == {
        "method": "myflow:farneback",
        "mask": True,
        "set": {"window": 31},
    }
    assert flow[clip].any()
    assert not flow[clip][~flow.extra("mask", clip)].any()
    assert warped.views(clip) == ["main", "terminal=offset"]
    assert warped.description["recipe"][-1]["from"] == {"flow": "smooth", "apex": "apex"}
    np.testing.assert_array_equal(warped.extra("landmarks", clip), flow.extra("landmarks", clip))
    assert (project / "results/reports/bundles/mine.html").read_text().count('alt="warped"') == 3
    assert export_bundle(bundle.path, project / "out.zip") == ["smooth"]

    def edit(name, old, new):
        """It keeps the file's time, so Python cannot notice the last edit below, which also keeps the size."""
        text, status = (project / name).read_text(), (project / name).stat()
        assert old in text
        (project / name).write_text(text.replace(old, new))
        os.utime(project / name, ns=(status.st_atime_ns, status.st_mtime_ns))

    before = warped.array()
    edit("myflow.py", "import cv2", "import cv2  # a remark")
    edit("mystage.py", 'return record["data"]', 'return 255 - record["data"]')
    assert rerun(project, config, BUNDLE) == set()
    edit("myflow.py", "0.5", "0.6")
    assert rerun(project, config, BUNDLE) == jobs("smooth warped", "s01")
    assert not np.array_equal(before, open_bundle(bundle.path)["warped"].array())


@pytest.mark.parametrize(("fault", "error"), [("bug", "NameError"), ("memory", "MemoryError")])
def test_a_fault_of_the_code_or_the_machine_is_not_blamed_on_a_clip(project, config, apex_store, fault, error):
    printed = run_faulty(project, config, apex_store, fault)
    [last] = errors(printed)
    assert error in last
    assert "exclude" not in printed
    assert 'faulty.py", line' in (project / re.search(r"results/logs/\S+", last)[0]).read_text()


def test_a_failed_batch_reports_only_its_bad_clips(project, config, apex_store):
    odd, infinite = errors(run_faulty(project, config, apex_store, "clip"))
    assert odd.startswith("mine/s01/clip02: it is odd.")
    assert infinite.startswith("mine/s01/clip03: ")
    assert "not finite" in infinite


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("{x: {stage: flow, method: 'myflow:farneback', windo: 3}}", "unexpected keyword argument 'windo'"),
        ("{x: {stage: flow, method: 'myflow:farnback'}}", "myflow has no class or function 'farnback'"),
        ("{x: {stage: flow, method: 'myflw:farneback'}}", "myflw:farneback cannot be imported"),
        ("{x: {stage: flow, set: {window: 3}}}", "subpixel has no settings of its own"),
        ("{x: {stage: 'faulty:not_a_stage'}}", "Make it a subclass of mer_prep.Stage"),
        ("{x: {stage: 'mystage:Warped', gian: 3}}", "features.x.gian: unknown key. Did you mean 'gain'?"),
        ("{x: {stage: 'mystage:Warped', from: {flwo: flow}}}", "there is no input 'flwo'. Did you mean 'flow'?"),
        ("{x: {stage: 'mystage:Warped', from: faces}}", "follows flow, but 'faces' is of the crop stage"),
        ("{x: {stage: evm, from: y}, y: {stage: evm, from: x}}", "it is made from itself"),
    ],
)
def test_a_fault_in_the_config_is_found_before_any_work(project, config, monkeypatch, features, message):
    monkeypatch.syspath_prepend(project)
    with pytest.raises(InputError, match=re.escape(message)):
        load_config({"features": yaml.safe_load(features)})
