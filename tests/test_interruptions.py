"""After a real run is killed or runs out of room, the next one ends with the arrays of a clean run."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
import yaml
from helpers import REPO, own_config, snakemake

from mer_cache import open_bundle, verify_bundle
from mer_cache.diff import differences

CONFIG = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["faces", "flow"]}})
CONFIG["datasets"]["mine"]["exclude"] = ["s02"]
FACES, BUNDLE = "results/mine/faces/s01.h5", "results/bundles/mine"


@pytest.fixture(scope="module")
def clean(tmp_path_factory, pristine_videos):
    folder = tmp_path_factory.mktemp("clean")
    shutil.copytree(pristine_videos, folder / "videos")
    snakemake(folder, CONFIG, "--cores", "1")
    return folder


@contextmanager
def running(folder, config, **options):
    """A run in a process group of its own, of which nothing is left afterwards."""
    (folder / "my.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "-s", REPO / "Snakefile", "--cores", "1", "--configfile", "my.yaml"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(process, happened):
    while not happened():
        assert process.poll() is None, "the run ended before the moment to kill it"
        time.sleep(0.002)


def finish(folder, clean):
    snakemake(folder, CONFIG, "--cores", "1")
    assert verify_bundle(folder / BUNDLE) == []
    assert differences(open_bundle(clean / BUNDLE), open_bundle(folder / BUNDLE)) == []
    assert [path.name for path in (folder / BUNDLE).parent.iterdir()] == ["mine"]


def test_killed_while_writing_a_feature_and_again_while_writing_the_bundle(project, clean):
    with running(project, CONFIG) as process:
        wait_for(process, (project / FACES).exists)
    snakemake(project, CONFIG, "--unlock")
    with running(project, CONFIG) as process:
        wait_for(process, lambda: any(project.glob("results/bundles/*mine*/faces.h5")))
    shutil.rmtree(project / ".snakemake")
    finish(project, clean)


def test_a_job_of_other_settings_that_outlives_its_run_spoils_nothing(tmp_path, clean):
    folder = shutil.copytree(clean, tmp_path / "copy")
    shutil.rmtree(folder / BUNDLE)
    receipt = folder / "results/.state/mine/faces/s01.h5.receipt"
    with running(folder, CONFIG | {"features": {"landmarks": {"method": "dlib"}, "faces": {"size": 64}}}) as process:
        wait_for(process, lambda: not receipt.exists())
        os.killpg(process.pid, signal.SIGSTOP)
        process.kill()
        shutil.rmtree(folder / ".snakemake")
        log = folder / "results/logs/mine/faces/s01.log"
        log.unlink()
        with running(folder, CONFIG) as second:
            wait_for(second, log.exists)
            os.killpg(process.pid, signal.SIGCONT)
            assert second.wait() == 0
    finish(folder, clean)


def test_a_write_that_finds_no_room(project, clean):
    room = (clean / FACES).stat().st_size // 2
    with running(
        project, CONFIG, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    ) as process:
        assert process.wait() != 0
    assert (project / "results/mine/landmarks/s01.h5").exists()
    assert not (project / BUNDLE).exists()
    finish(project, clean)


def test_raw_data_is_only_read(clean, pristine_videos):
    def state(root):
        return {path.relative_to(root): path.stat().st_mtime_ns for path in root.rglob("*")}

    assert state(clean / "videos") == state(pristine_videos)
