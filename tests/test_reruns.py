"""Each kind of change reruns exactly the jobs that depend on it. All runs are real ones."""

import copy
import os
import shutil

import cv2
import numpy as np
import pytest
from helpers import DLIB_FILE, own_config, snakemake
from reruns import Finished, install, jobs

CONFIG = own_config(experiments={"base": {"bundle": "mine", "method": "svm", "feature": "flow"}})
BASE = {"experiments/base", "reports/experiments/base"}
ENDS = {"bundles/mine", "reports/bundles/mine"} | BASE


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, pristine_videos):
    done = Finished(tmp_path_factory.mktemp("first"), CONFIG)
    install(done.code)
    shutil.copytree(pristine_videos, done.folder / "videos")
    (done.folder / "weights").mkdir()
    (done.folder / "weights" / DLIB_FILE.name).symlink_to(DLIB_FILE)
    # s01 brings its landmarks; s02 needs dlib and its weights.
    done.edit_rows(lambda rows: [row.update(landmarks="") for row in rows if row["subject"] == "s02"])
    assert done.rerun() == jobs("landmarks faces apex flow") | ENDS
    return done


@pytest.fixture
def done(first_run, tmp_path):
    shutil.copytree(first_run.folder, tmp_path / "copy", symlinks=True)
    return Finished(tmp_path / "copy", copy.deepcopy(CONFIG))


def test_nothing(done):
    assert done.rerun() == set()


def test_comment_and_docstring(done):
    done.edit_code("mer_prep/flow/subpixel.py", "CELL = 4", "# A remark.\nCELL = (\n    4\n)")
    done.edit_code("mer_prep/face/head/tracker.py", '"""Keep up with the head', '"""Track the head')
    done.edit_code("mer_prep/face/crop.py", "    left, right =", '    """A second docstring."""\n    left, right =')
    assert done.rerun() == set()


def test_reinstalling_elsewhere(done):
    shutil.rmtree(done.code)
    install(done.folder / "elsewhere")
    assert "Nothing to be done" in snakemake(done.folder, done.config, code=done.folder / "elsewhere")


def test_another_device(done):
    done.config["device"] = "cuda"
    assert done.rerun() == set()


def test_moving_the_raw_data_and_the_weights(done):
    (done.folder / "videos").rename(done.folder / "moved")
    (done.folder / "weights").rename(done.folder / "models")
    done.config["datasets"]["mine"] |= {"root": "moved", "sheet": "moved/clips.csv"}
    done.config["weights"] = "models"
    assert done.rerun() == set()


def test_a_label(done):
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    assert done.rerun() == ENDS
    assert done.bundle().clips[0]["label"] == "contempt"


def test_an_apex(done):
    before = done.bundle()["flow"].array()
    done.edit_rows(lambda rows: rows[0].update(apex=rows[0]["offset"]))
    assert done.rerun() == jobs("apex flow", "s01") | ENDS
    changed = [not np.array_equal(*pair) for pair in zip(before, done.bundle()["flow"], strict=True)]
    assert changed == [True, False, False, False, False, False]


def test_a_raw_frame_even_of_the_same_size_and_time(done):
    frame = done.frames("s01/clip02")[2]
    assert done.rerun() == set()
    status, data = frame.stat(), bytearray(frame.read_bytes())
    data[30] += 1  # an entry of the JPEG's quantisation table
    frame.write_bytes(data)
    os.utime(frame, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert done.rerun() == jobs("faces apex flow", "s01") | ENDS


def test_an_onset_frame(done):
    frame = str(done.frames("s02/clip01")[0])
    cv2.imwrite(frame, cv2.imread(frame))
    assert done.rerun() == jobs("landmarks faces apex flow", "s02") | ENDS


def test_a_landmark_file(done):
    file = done.folder / "videos/landmarks/s01/clip01.npy"
    np.save(file, np.load(file) + 1)
    assert done.rerun() == jobs("landmarks faces apex flow", "s01") | ENDS


@pytest.mark.parametrize(
    ("feature", "settings", "expected"),
    [("flow", {"method": "dis"}, "flow"), ("faces", {"size": 128}, "faces apex flow")],
)
def test_settings(done, feature, settings, expected):
    done.config["features"][feature] = settings
    assert done.rerun() == jobs(expected) | ENDS


def test_weights(done):
    file = done.folder / "weights" / DLIB_FILE.name
    file.unlink()
    file.write_bytes(DLIB_FILE.read_bytes() + b"\0")
    assert done.rerun() == jobs("landmarks faces apex flow", "s02") | ENDS


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("mer_prep/face/head/tracker.py", "MOMENTUM = ", "MOMENTUM = 0.1 + ", jobs("faces apex flow") | ENDS),
        ("mer_prep/stages/flow.py", "NETWORK_BATCH = ", "NETWORK_BATCH = 1 + ", jobs("flow") | ENDS),
        ("mer_prep/face/detectors/choice.py", "= 1.5", "= 1.6", jobs("landmarks faces apex flow", "s02") | ENDS),
        ("mer_prep/flow/opencv.py", "winsize=15", "winsize=17", set()),
        ("mer_train/data/transforms.py", "1e-6", "1e-5", BASE),
    ],
)
def test_code(done, module, old, new, expected):
    done.edit_code(module, old, new)
    assert done.rerun() == expected


def test_a_new_feature(done):
    done.config["features"]["dis"] = {"stage": "flow", "from": "apex", "method": "dis"}
    done.config["bundles"]["other"] = {"datasets": ["mine"], "features": ["dis"]}
    assert done.rerun() == jobs("dis") | {"bundles/other", "reports/bundles/other"}


def test_a_change_after_losing_snakemakes_records(done):
    shutil.rmtree(done.folder / ".snakemake")
    done.config["features"]["flow"] = {"method": "farneback"}
    assert done.rerun() == jobs("flow") | ENDS


def test_a_dry_run_changes_nothing(done):
    changed = own_config(features={"landmarks": {"method": "dlib"}, "faces": {"size": 64}})
    assert "rule crop" in snakemake(done.folder, changed, "--dry-run", code=done.code)
    assert done.rerun() == set()


def test_a_working_file_that_was_cut_off(done):
    file = done.folder / "results/mine/flow/s02.h5"
    status = file.stat()
    os.truncate(file, status.st_size // 2)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert done.rerun() == jobs("flow", "s02") | ENDS


def test_leaving_a_stale_rule_out_is_refused(done):
    done.config["features"]["faces"] = {"size": 128}
    target = "results/mine/flow/s01.h5"
    done.edit_code("mer_prep/stages/flow.py", "NETWORK_BATCH = ", "NETWORK_BATCH = 1 + ")
    printed = snakemake(done.folder, done.config, target, "--allowed-rules", "flow", code=done.code, succeeds=False)
    assert "results/mine/apex/s01.h5, which is out of date" in printed.splitlines()[-1]


def test_a_users_file_among_the_results_is_never_deleted(done):
    figure = done.folder / "results/experiments/base/figure.pdf"
    figure.touch()
    assert done.rerun() == set()
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    assert "figure.pdf would be deleted" in snakemake(done.folder, done.config, code=done.code, succeeds=False)
    figure.rename(done.folder / "figure.pdf")
    assert done.rerun() == ENDS


@pytest.mark.parametrize("lost", ["results/.state/weights", "results/weights"])
def test_hashing_the_same_weights_again_hides_no_change_and_makes_none(done, lost):
    shutil.rmtree(done.folder / lost)
    assert done.rerun() == set()
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    assert done.rerun() == ENDS
    assert done.rerun("--forcerun", "landmarks") == jobs("landmarks faces apex flow") | ENDS


def test_touching_does_not_pass_old_results_off_as_new(done):
    done.config["features"]["flow"] = {"method": "dis"}
    assert "still out of date" in snakemake(done.folder, done.config, "--touch", code=done.code, succeeds=False)
    assert done.rerun() == jobs("flow") | ENDS
