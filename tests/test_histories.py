"""Whatever was edited, configured or killed before, a run ends with the results of a clean build.

`HISTORIES=20 pytest tests/test_histories.py` tries more of them.
"""

import copy
import os
import random
import shutil
import time

import cv2
import pytest
from helpers import edit_sheet, own_config, snakemake
from reruns import BUNDLE, EXPERIMENT, running

from mer_cache import open_bundle, verify_bundle
from mer_cache.diff import differences

STEPS = 2
TARGETS = [BUNDLE, EXPERIMENT]
OWN_FLOW = """
import numpy as np


def flow(first, second, gain=1):
    return gain * {scale} * (second[..., :2] - first[..., :2].astype(np.float32))
"""


class History:
    """A project, and the things that a user may do to it."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.config = own_config(experiments={"base": {"bundle": "mine", "method": "default", "feature": "flow"}})
        self.config["features"]["faces"] = {"size": 64}
        self.earlier, self.originals = [copy.deepcopy(self.config)], {}
        self.edit_own_code()

    def edit_a_frame(self):
        frame = self.random.choice(sorted(self.folder.glob("videos/s0*/clip*/*.jpg")))
        self.originals.setdefault(frame, frame.read_bytes())
        status = frame.stat()
        cv2.imwrite(str(frame), cv2.GaussianBlur(cv2.imread(str(frame)), (3, 3), 0))
        os.utime(frame, ns=(status.st_atime_ns, status.st_mtime_ns))

    def restore_the_frames(self):
        for frame, data in self.originals.items():
            frame.write_bytes(data)

    def edit_the_sheet(self):
        def change(rows):
            row = self.random.choice(rows)
            row.update(self.random.choice([{"label": "contempt"}, {"apex": row["offset"]}, {"apex": ""}]))
            self.random.shuffle(rows)

        edit_sheet(self.folder / "videos/clips.csv", change)

    def edit_own_code(self):
        (self.folder / "own.py").write_text(OWN_FLOW.format(scale=self.random.choice([0.1, 0.2])))

    def change_a_feature(self):
        name = self.config["experiments"]["base"]["feature"]
        flows = [{"method": "dis"}, {"mask": False}, {"method": "own:flow"}, {"method": "own:flow", "gain": 2}]
        choices = [(name, {"stage": "flow"} | flow) for flow in flows]
        choices += [("faces", {"size": 48}), ("faces", {"size": 64, "head": "flat"}), ("apex", {"method": "middle"})]
        self.config["features"].update([self.random.choice(choices)])

    def rename_the_flow(self):
        old, new = self.config["experiments"]["base"]["feature"], f"flow{len(self.earlier)}"
        self.config["features"][new] = self.config["features"].pop(old, {}) | {"stage": "flow"}
        self.config["bundles"]["mine"]["features"][0] = self.config["experiments"]["base"]["feature"] = new

    def change_the_bundle(self):
        self.config["bundles"]["mine"]["features"][1:] = self.random.choice([[], ["faces"], ["apex", "evm"]])
        self.config["datasets"]["mine"]["exclude"] = self.random.choice([[], ["s01/clip02"], ["s02/clip03"]])

    def go_back(self):
        self.config = copy.deepcopy(self.random.choice(self.earlier))

    def lose_files(self):
        found = sorted([*self.folder.glob("results/.store/*/*/*.h5"), *self.folder.glob("results/.state/*/*.done")])
        for file in self.random.sample(found, len(found) // 3):
            if self.random.random() < 0.5:
                os.truncate(file, file.stat().st_size // 2)
            else:
                file.unlink()

    def kill_a_run(self):
        """Kill a run soon after one of its jobs has begun. If a bundle is there, it must be complete."""
        shutil.rmtree(self.folder / "results/logs", ignore_errors=True)
        jobs, delay = self.random.randint(1, 3), self.random.uniform(0, 0.6)
        with running(self.folder, self.config, *TARGETS) as process:
            while process.poll() is None and len(list(self.folder.glob("results/logs/**/*.log"))) < jobs:
                time.sleep(0.05)
            time.sleep(delay)
        assert not (self.folder / BUNDLE).exists() or verify_bundle(self.folder / BUNDLE) == []
        shutil.rmtree(self.folder / self.random.choice([".snakemake", ".snakemake/locks"]), ignore_errors=True)

    def step(self):
        edits = [self.edit_a_frame, self.restore_the_frames, self.edit_the_sheet, self.edit_own_code, self.lose_files]
        changes = [self.change_a_feature, self.change_a_feature, self.rename_the_flow, self.change_the_bundle]
        actions = [self.random.choice(changes), *self.random.sample([*edits, self.go_back], 3), self.kill_a_run]
        self.random.shuffle(actions)
        for action in actions:
            print(action.__name__)
            action()
            self.earlier.append(copy.deepcopy(self.config))


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "1"))))
def test_any_history_ends_as_a_clean_build(project, tmp_path, seed):
    history, clean = History(project, seed), tmp_path / "clean"
    snakemake(project, history.config, *TARGETS)
    for _ in range(STEPS):
        history.step()
        snakemake(project, history.config, *TARGETS)
        shutil.rmtree(clean, ignore_errors=True)
        shutil.copytree(project, clean, symlinks=True, ignore=shutil.ignore_patterns("results", ".*", "__pycache__"))
        snakemake(clean, history.config, *TARGETS)
        assert differences(*(open_bundle(folder / BUNDLE) for folder in (project, clean))) == []
        for target in TARGETS:
            ours, theirs = ({f.name: f.read_bytes() for f in (root / target).iterdir()} for root in (project, clean))
            assert ours == theirs
