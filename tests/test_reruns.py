"""Each kind of change reruns exactly the jobs that depend on it."""

import copy
import os
import re
import shutil

import cv2
import numpy as np
import pytest
from helpers import DLIB_FILE, own_config, snakemake
from reruns import BUNDLE, EXPERIMENT, NEW_PROCESS, Finished, errors, install, jobs, stored, to_make

CONFIG = own_config(experiments={"base": {"bundle": "mine", "method": "svm", "feature": "flow"}})
CONFIG["features"]["faces"] = {"size": 64}
RESULTS = {"bundles/mine", "experiments/base"}
REPORTS = {"reports/bundles/mine", "reports/experiments/base"}
BASE = {"experiments/base", "reports/experiments/base"}
ENDS = RESULTS | REPORTS


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, pristine_videos):
    done = Finished(tmp_path_factory.mktemp("first"), CONFIG)
    install(done.code)
    shutil.copytree(pristine_videos, done.folder / "videos")
    (done.folder / "weights").mkdir()
    (done.folder / "weights" / DLIB_FILE.name).symlink_to(DLIB_FILE)
    # s01 brings its landmarks; s02 needs dlib and its weights.
    done.edit_rows(lambda rows: [row.update(landmarks="") for row in rows if row["subject"] == "s02"])
    assert done.rerun(env=NEW_PROCESS) == jobs("landmarks faces apex flow") | ENDS
    return done


@pytest.fixture
def done(first_run, tmp_path):
    shutil.copytree(first_run.folder, tmp_path / "copy", symlinks=True)
    return Finished(tmp_path / "copy", copy.deepcopy(CONFIG))


def test_comments_messages_and_new_methods_rerun_nothing(done):
    done.edit_code("mer_prep/flow/subpixel.py", "CELL = 4", "# A remark.\nCELL = (\n    4\n)")
    done.edit_code("mer_prep/face/crop.py", "    left, right =", '    """A second docstring."""\n    left, right =')
    done.edit_code("mer_cache/_shared/errors.py", "Did you mean", "Perhaps you meant")
    done.edit_code("mer_cache/_shared/weights.py", "TIMEOUT_SECONDS = ", "TIMEOUT_SECONDS = 2 * ")
    error = re.search(r'raise InputError\(\s*f"', (done.code / "mer_prep/stages/apex.py").read_text())[0]
    done.edit_code("mer_prep/stages/apex.py", error, f"{error}Sorry, ")
    for table in ("mer_prep/flow", "mer_prep/apex", "mer_prep/face/detectors", "mer_train/methods"):
        with (done.code / table / "registry.py").open("a") as file:
            file.write('METHODS["new"] = next(iter(METHODS.values()))\n')
    done.edit_code("mer_prep/stages/registry.py", "STAGES = {", 'STAGES = {"new": "mer_prep.stages.flow:Flow",')
    assert done.rerun() == set()


def test_a_change_to_a_preview_redraws_only_the_report(done):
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
    assert done.rerun(EXPERIMENT) == RESULTS
    assert not trained(done)
    assert [step["feature"] for step in done.bundle()["one"].description["recipe"][2:]] == ["peak", "one"]
    for name in ("one", "two"):
        np.testing.assert_array_equal(done.bundle()[name].array(), before)


def test_going_back_to_earlier_settings_computes_nothing(done):
    files = {
        path: path.read_bytes()
        for name in ("bundles", "experiments")
        for path in done.folder.glob(f"results/{name}/*/*")
    }
    done.config["features"]["flow"] = {"method": "dis"}
    assert done.rerun(EXPERIMENT) == jobs("flow") | RESULTS
    assert trained(done)
    del done.config["features"]["flow"]
    assert done.rerun(EXPERIMENT) == RESULTS
    assert not trained(done)
    assert {path: path.read_bytes() for path in files} == files


def test_a_rule_or_a_result_can_be_forced(done):
    assert done.planned("--forcerun", "flow") == jobs("flow") | ENDS
    assert done.rerun(BUNDLE, "--forcerun", "flow") == jobs("flow") | {"bundles/mine"}
    assert done.rerun("--forcerun", "experiment") == BASE
    assert trained(done)
    assert done.rerun(BUNDLE, "--force") == {"bundles/mine"}
    assert done.rerun("results/mine/flow/s02.h5", "--force") == jobs("flow", "s02")
    assert done.rerun() == set()


def test_a_result_can_be_asked_for_by_its_path_in_any_spelling(done):
    done.config["features"]["flow"] = {"method": "dis"}
    assert done.rerun("results/mine/flow/s01.h5") == jobs("flow", "s01")
    assert (done.folder / "results/mine/flow/s01.h5").is_file()
    assert done.rerun("./results/bundles/mine/", "--no-hooks") == jobs("flow", "s02") | {"bundles/mine"}
    assert done.bundle()["flow"].description["recipe"][-1]["settings"]["method"] == "dis"


def test_reinstalling_elsewhere_reruns_nothing(done):
    shutil.rmtree(done.code)
    install(done.folder / "elsewhere", copy=shutil.copyfile)
    assert "Nothing to be done" in snakemake(done.folder, done.config, code=done.folder / "elsewhere")


def test_another_device_reruns_nothing(done):
    done.config["device"] = "cuda"
    assert done.rerun() == set()


def test_moving_the_raw_data_and_the_weights_reruns_nothing(done):
    (done.folder / "videos").rename(done.folder / "moved")
    (done.folder / "weights").rename(done.folder / "models")
    done.config["datasets"]["mine"] |= {"root": "moved", "sheet": "moved/clips.csv"}
    done.config["weights"] = "models"
    assert done.rerun() == set()


def test_a_new_label_recomputes_no_feature(done):
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    assert done.planned() == ENDS


def test_a_new_apex_changes_only_its_clip_and_the_dry_run_agrees(done):
    before = done.bundle()["flow"].array()
    done.edit_rows(lambda rows: rows[0].update(apex=rows[0]["offset"]))
    assert done.planned() == done.rerun() == jobs("apex flow", "s01") | ENDS
    changed = [not np.array_equal(*pair) for pair in zip(before, done.bundle()["flow"], strict=True)]
    assert changed == [True, False, False, False, False, False]


def test_an_edited_frame_is_noticed_even_with_the_same_size_and_time(done):
    frame = done.frames("s01/clip02")[2]
    assert done.rerun() == set()
    status, data = frame.stat(), bytearray(frame.read_bytes())
    data[30] += 1  # an entry of the JPEG's quantisation table
    frame.write_bytes(data)
    os.utime(frame, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert done.planned() == jobs("faces apex flow", "s01") | ENDS


def test_an_edited_onset_frame_reruns_the_landmark_detector(done):
    frame = str(done.frames("s02/clip01")[0])
    cv2.imwrite(frame, cv2.imread(frame))
    assert done.planned() == jobs("landmarks faces apex flow", "s02") | ENDS


def test_an_edited_landmark_file_reruns_its_subject(done):
    file = done.folder / "videos/landmarks/s01/clip01.npy"
    np.save(file, np.load(file) + 1)
    assert done.planned() == jobs("landmarks faces apex flow", "s01") | ENDS


def test_a_new_setting_reruns_its_stage_and_the_later_ones(done):
    done.config["features"]["faces"] = {"size": 128}
    assert done.planned() == jobs("faces apex flow") | ENDS


def test_new_weights_rerun_the_subject_that_uses_them(done):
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
def test_an_edit_of_the_code_reruns_the_jobs_that_use_it(done, module, old, new, expected):
    done.edit_code(module, old, new)
    assert done.planned() == expected


def test_a_new_feature_reuses_its_inputs(done):
    done.config["features"]["dis"] = {"stage": "flow", "from": "apex", "method": "dis"}
    done.config["bundles"]["other"] = {"datasets": ["mine"], "features": ["dis"]}
    assert done.planned() == jobs("flow") | {"bundles/other", "reports/bundles/other"}


def test_a_change_is_noticed_without_snakemakes_records(done):
    shutil.rmtree(done.folder / ".snakemake")
    done.config["features"]["flow"] = {"method": "farneback"}
    assert done.planned() == jobs("flow") | ENDS


def test_a_dry_run_shows_all_the_work_and_changes_nothing(done):
    changed = copy.deepcopy(done.config)
    changed["features"]["faces"] = {"size": 96}
    printed = snakemake(done.folder, changed, "--dry-run", code=done.code)
    rules = {"crop", "apex", "flow", "preview", "bundle", "experiment", "bundle_report", "experiment_report", "all"}
    assert set(re.findall(r"^rule (\w+):", printed, re.MULTILINE)) == rules
    assert "faces of mine: 2 subjects" in to_make(printed)
    assert done.rerun() == set()


def test_working_files_that_were_deleted_or_cut_off_are_made_again_when_they_are_needed(done):
    before, [file] = done.bundle()["flow"].array(), stored(done.folder, "flow", "s02")
    os.truncate(file, file.stat().st_size // 2)
    shutil.rmtree(done.folder / "results/.store/apex")
    assert done.rerun() == set()
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    assert done.rerun(BUNDLE) == jobs("apex flow", "s02") | {"bundles/mine"}
    assert done.bundle().clips[0]["label"] == "contempt"
    np.testing.assert_array_equal(done.bundle()["flow"].array(), before)


def test_leaving_out_a_rule_with_an_outdated_result_is_refused(done):
    done.edit_rows(lambda rows: rows[0].update(label="contempt"))
    only = ["results/.state/experiments/base.done", "--allowed-rules", "experiment"]
    printed = snakemake(done.folder, done.config, *only, code=done.code, succeeds=False)
    [error] = errors(printed)
    assert "results/bundles/mine, which is out of date" in error


def test_touch_does_not_make_old_results_count_as_new(done):
    done.config["features"]["flow"] = {"method": "dis"}
    assert "still out of date" in snakemake(done.folder, done.config, "--touch", code=done.code, succeeds=False)
    assert done.planned() == jobs("flow") | ENDS
