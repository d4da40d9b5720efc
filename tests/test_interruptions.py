"""After a real run is killed or runs out of disk space, the next one ends with the arrays of a clean run."""

import os
import resource
import shutil
import signal
from base64 import urlsafe_b64encode
from functools import partial

import pytest
from helpers import own_config, snakemake
from reruns import BUNDLE, running, stored, wait_for

from mer_cache import open_bundle, verify_bundle
from mer_cache.diff import differences

CONFIG = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["faces", "flow"]}})
CONFIG["datasets"]["mine"]["exclude"] = ["s02"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory, pristine_videos):
    folder = tmp_path_factory.mktemp("clean")
    shutil.copytree(pristine_videos, folder / "videos")
    snakemake(folder, CONFIG, "--cores", "1")
    return folder


def finish(folder, clean):
    snakemake(folder, CONFIG, BUNDLE, "--cores", "1")
    assert verify_bundle(folder / BUNDLE) == []
    assert differences(open_bundle(clean / BUNDLE), open_bundle(folder / BUNDLE)) == []
    assert [path.name for path in (folder / BUNDLE).parent.iterdir()] == ["mine"]


def test_killed_while_writing_a_feature_and_again_while_writing_the_bundle(project, clean):
    with running(project, CONFIG, BUNDLE) as process:
        wait_for(process, lambda: any(project.glob("results/.store/crop/*/.*.partial")))
    snakemake(project, CONFIG, "--unlock")
    with running(project, CONFIG, BUNDLE) as process:
        wait_for(process, lambda: any(project.glob("results/bundles/.mine.staging/new/*/faces.h5")))
    shutil.rmtree(project / ".snakemake")
    finish(project, clean)


def test_a_job_with_other_settings_that_outlives_its_run_does_no_damage(tmp_path, clean):
    folder = shutil.copytree(clean, tmp_path / "copy")
    other = CONFIG | {"features": {"landmarks": {"method": "dlib"}, "faces": {"size": 512}}}
    with running(folder, other, BUNDLE) as process:
        wait_for(process, (folder / "results/bundles/.mine.staging").exists)
        os.killpg(process.pid, signal.SIGSTOP)
        process.kill()
        shutil.rmtree(folder / ".snakemake")
        (log := folder / "results/logs/bundles/mine.log").unlink()
        with running(folder, CONFIG, BUNDLE) as second:
            wait_for(second, log.exists)
            os.killpg(process.pid, signal.SIGCONT)
            assert second.wait() == 0
    assert differences(open_bundle(clean / BUNDLE), open_bundle(folder / BUNDLE)) == []
    finish(folder, clean)


def test_a_write_fails_for_lack_of_disk_space(project, clean):
    room = stored(clean, "apex", "s01")[0].stat().st_size // 2
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    with running(project, CONFIG, BUNDLE, preexec_fn=limit) as run:
        assert run.wait() != 0
    assert stored(project, "crop", "s01")
    assert not (project / BUNDLE).exists()
    finish(project, clean)


def test_a_frame_that_changes_during_a_run_and_back_again_does_no_damage(project, clean):
    first, *_, last = sorted((project / "videos/s01/clip01").glob("*.jpg"), key=lambda path: int(path.stem))
    original = last.read_bytes()
    with running(project, CONFIG, BUNDLE) as process:
        wait_for(process, (project / "results/logs/landmarks").exists)
        last.write_bytes(first.read_bytes())
        assert process.wait() != 0
    last.write_bytes(original)
    finish(project, clean)


def test_raw_data_is_only_read(clean, pristine_videos):
    def state(root):
        return {path.relative_to(root): path.stat().st_mtime_ns for path in root.rglob("*")}

    assert state(clean / "videos") == state(pristine_videos)


def test_a_job_that_was_done_just_before_a_kill_may_be_run_again(tmp_path, clean):
    folder = shutil.copytree(clean, tmp_path / "copy")
    output = stored(folder, "apex", "s01")[0].relative_to(folder)
    (folder / ".snakemake/incomplete").mkdir(exist_ok=True)
    (folder / ".snakemake/incomplete" / urlsafe_b64encode(bytes(output)).decode()).write_text("{}")
    assert "rule apex" in snakemake(folder, CONFIG, BUNDLE, "--cores", "1")
    finish(folder, clean)
