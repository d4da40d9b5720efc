"""Each kind of change reruns exactly the jobs that depend on it."""

import copy
import os
import re
import shutil

import cv2
import numpy as np
import pytest
from helpers import DLIB_FILE, own_config, snakemake
from reruns import Finished, install, jobs, stored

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


def test_comments_messages_and_new_methods(done):
    done.edit_code("mer_prep/flow/subpixel.py", "CELL = 4", "# A remark.\nCELL = (\n    4\n)")
    done.edit_code("mer_prep/face/crop.py", "    left, right =", '    """A second docstring."""\n    left, right =')
    done.edit_code("mer_cache/_shared/errors.py", "Did you mean", "Perhaps you meant")
    done.edit_code("mer_cache/_shared/weights.py", "TIMEOUT_SECONDS = ", "TIMEOUT_SECONDS = 2 * ")
    done.edit_code("mer_prep/stages/apex.py", "but the video ends at frame {numbers[-1]}", "which is past the end")
    for table in ("mer_prep/flow", "mer_prep/apex", "mer_prep/face/detectors", "mer_train/methods"):
        with (done.code / table / "registry.py").open("a") as file:
            file.write('METHODS["new"] = next(iter(METHODS.values()))\n')
    done.edit_code("mer_prep/stages/registry.py", "STAGES = {", 'STAGES = {"new": "mer_prep.stages.flow:Flow",')
    assert done.rerun() == set()


def test_a_preview_redraws_only_the_report(done):
    done.edit_code("mer_prep/stages/flow.py", "flow_picture(flow, landmarks)", "flow_picture(flow, landmarks, 50)")
    assert done.rerun() == {"reports/bundles/mine"}
    assert "50 px" in (done.folder / "results/reports/bundles/mine.html").read_text()


def trained(done):
    """Whether the experiment's last job trained a fold."""
    return "resuming: 2 of 2" not in (done.folder / "results/logs/experiments/base.log").read_text()


def test_renaming_a_feature_or_naming_it_twice_computes_nothing(done):
    before = done.bundle()["flow"].array()
    done.config["features"] |= {"peak": {"stage": "apex"}, "one": {"stage": "flow", "from": "peak"}}
    done.config["features"]["two"] = {"stage": "flow"}
    done.config["bundles"]["mine"]["features"] = ["one", "two"]
    done.config["experiments"]["base"]["feature"] = "one"
    assert done.rerun() == ENDS
    assert not trained(done)
    assert [step["feature"] for step in done.bundle()["one"].description["recipe"][2:]] == ["peak", "one"]
    for name in ("one", "two"):
        np.testing.assert_array_equal(done.bundle()[name].array(), before)


def test_going_back_computes_nothing(done):
    files = {
        path: path.read_bytes()
        for name in ("bundles", "experiments")
        for path in done.folder.glob(f"results/{name}/*/*")
    }
    done.config["features"]["flow"] = {"method": "dis"}
    assert done.rerun() == jobs("flow") | ENDS
    assert trained(done)
    del done.config["features"]["flow"]
    assert done.rerun() == ENDS
    assert not trained(done)
    assert {path: path.read_bytes() for path in files} == files


def test_forcing(done):
    assert done.rerun("--forcerun", "flow") == jobs("flow") | ENDS
    assert done.rerun("--forcerun", "experiment") == BASE
    assert trained(done)
    assert done.rerun("results/bundles/mine", "--force") == {"bundles/mine"}
    assert done.rerun("results/mine/flow/s02.h5", "--force") == jobs("flow", "s02")
    assert done.rerun() == set()


def test_a_result_can_be_asked_for_by_its_path_in_any_spelling(done):
    done.config["features"]["flow"] = {"method": "dis"}
    assert done.rerun("results/mine/flow/s01.h5") == jobs("flow", "s01")
    assert (done.folder / "results/mine/flow/s01.h5").is_file()
    assert done.rerun("./results/bundles/mine/", "--no-hooks") == jobs("flow", "s02") | {"bundles/mine"}
    assert done.bundle()["flow"].description["recipe"][-1]["settings"]["method"] == "dis"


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
    assert done.planned() == done.rerun() == jobs("apex flow", "s01") | ENDS
    changed = [not np.array_equal(*pair) for pair in zip(before, done.bundle()["flow"], strict=True)]
    assert changed == [True, False, False, False, False, False]


def test_a_raw_frame_even_of_the_same_size_and_time(done):
    frame = done.frames("s01/clip02")[2]
    assert done.rerun() == set()
    status, data = frame.stat(), bytearray(frame.read_bytes())
    data[30] += 1  # an entry of the JPEG's quantisation table
    frame.write_bytes(data)
    os.utime(frame, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert done.planned() == jobs("faces apex flow", "s01") | ENDS


def test_an_onset_frame(done):
    frame = str(done.frames("s02/clip01")[0])
    cv2.imwrite(frame, cv2.imread(frame))
    assert done.planned() == jobs("landmarks faces apex flow", "s02") | ENDS


def test_a_landmark_file(done):
    file = done.folder / "videos/landmarks/s01/clip01.npy"
    np.save(file, np.load(file) + 1)
    assert done.planned() == jobs("landmarks faces apex flow", "s01") | ENDS


def test_settings(done):
    done.config["features"]["faces"] = {"size": 128}
    assert done.planned() == jobs("faces apex flow") | ENDS


def test_weights(done):
    file = done.folder / "weights" / DLIB_FILE.name
    file.unlink()
    file.write_bytes(DLIB_FILE.read_bytes() + b"\0")
    assert done.planned() == jobs("landmarks faces apex flow", "s02") | ENDS


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        (
            "mer_prep/face/head/shape.py",
            "CAMERA_DISTANCE = ",
            "CAMERA_DISTANCE = 0.1 + ",
            jobs("faces apex flow") | ENDS,
        ),
        ("mer_prep/stages/flow.py", "weights > 0", "weights > 0.01", jobs("flow") | ENDS),
        ("mer_prep/face/detectors/dlib68.py", "sure=0.6", "sure=0.7", jobs("landmarks faces apex flow", "s02") | ENDS),
        ("mer_prep/flow/opencv.py", "winsize=15", "winsize=17", set()),
        ("mer_train/data/transforms.py", "1e-6", "1e-5", BASE),
    ],
)
def test_code(done, module, old, new, expected):
    done.edit_code(module, old, new)
    assert done.planned() == expected


def test_a_new_feature(done):
    done.config["features"]["dis"] = {"stage": "flow", "from": "apex", "method": "dis"}
    done.config["bundles"]["other"] = {"datasets": ["mine"], "features": ["dis"]}
    assert done.rerun() == jobs("dis") | {"bundles/other", "reports/bundles/other"}


def test_a_change_after_losing_snakemakes_records(done):
    shutil.rmtree(done.folder / ".snakemake")
    done.config["features"]["flow"] = {"method": "farneback"}
    assert done.planned() == jobs("flow") | ENDS


def test_a_dry_run_shows_all_the_work_and_changes_nothing(done):
    changed = copy.deepcopy(done.config)
    changed["features"]["faces"] = {"size": 64}
    printed = snakemake(done.folder, changed, "--dry-run", code=done.code)
    rules = {"crop", "apex", "flow", "preview", "bundle", "experiment", "bundle_report", "experiment_report", "all"}
    assert set(re.findall(r"^rule (\w+):", printed, re.MULTILINE)) == rules
    assert "  faces of mine: 2 subjects\n" in printed
    assert done.rerun() == set()


def test_working_files_that_were_deleted_or_cut_off_are_made_again_when_they_are_needed(done):
    before, [file] = done.bundle()["flow"].array(), stored(done.folder, "flow", "s02")
    os.truncate(file, file.stat().st_size // 2)
    shutil.rmtree(done.folder / "results/.store/apex")
    assert done.rerun() == set()
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    assert done.rerun() == jobs("apex flow", "s02") | ENDS
    np.testing.assert_array_equal(done.bundle()["flow"].array(), before)


def test_leaving_a_stale_rule_out_is_refused(done):
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    only = ["results/.state/experiments/base.done", "--allowed-rules", "experiment"]
    printed = snakemake(done.folder, done.config, *only, code=done.code, succeeds=False)
    assert "results/bundles/mine, which is out of date" in printed.splitlines()[-1]


def test_touching_does_not_pass_old_results_off_as_new(done):
    done.config["features"]["flow"] = {"method": "dis"}
    assert "still out of date" in snakemake(done.folder, done.config, "--touch", code=done.code, succeeds=False)
    assert done.planned() == jobs("flow") | ENDS
