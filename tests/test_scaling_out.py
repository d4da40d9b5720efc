"""Several GPUs, and a cluster's profile."""

import os
import re
from pathlib import Path

import yaml
from helpers import REPO, own_config, snakemake
from reruns import BUNDLE, ending

from mer_prep.pipeline.gpus import VISIBLE, list_gpus, using_one_of
from mer_prep.pipeline.notes import write_spec


def test_a_job_takes_the_gpu_with_the_fewest_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv(VISIBLE, "4, 7")
    gpus = list_gpus()
    with using_one_of(gpus):
        assert os.environ[VISIBLE] == "4"
        with using_one_of(gpus):
            assert os.environ[VISIBLE] == "7"
            with using_one_of(gpus):
                assert os.environ[VISIBLE] == "4"
        with using_one_of(gpus):
            assert os.environ[VISIBLE] == "7"


def test_networks_run_side_by_side_on_different_gpus(project, monkeypatch):
    monkeypatch.setenv(VISIBLE, "4,7")
    config = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["shape"]}})
    config["features"]["faces"] = {"size": 64}
    config["datasets"]["mine"]["exclude"] = ["s01/clip02", "s01/clip03", "s02/clip02", "s02/clip03"]
    printed = snakemake(project, config, BUNDLE, "--cores", "2")
    logs = [log.read_text() for log in project.glob("results/logs/shape/*/*.log")]
    assert {log.splitlines()[0] for log in logs} == {f"Using {VISIBLE}=4", f"Using {VISIBLE}=7"}
    assert "shape of 2 clips" in ending(printed)


def test_a_node_needs_only_its_own_jobs_spec(tmp_path, monkeypatch):
    """The job that made its input may be from an earlier run, and have the same rule."""
    monkeypatch.chdir(tmp_path)
    output, requests = Path("results/.store/evm/abc/s01.h5"), {"threads": 1, "gpu": 0, "mem_mb": 1, "runtime": 1}
    write_spec(
        output, {"title": "a job that only touches its output", "download": None, "environment": "light"} | requests
    )
    options = "--target-jobs evm:digest=abc,subject=s01 --allowed-rules evm --force --nolock --no-hooks --mode remote"
    snakemake(tmp_path, {"datasets": "which a node never reads"}, *options.split(), "--cores=1")
    assert output.exists()


def test_the_slurm_profile_asks_for_gpus_only_for_networks(project):
    profile, default = (yaml.safe_load((REPO / f"profiles/{n}/config.yaml").read_text()) for n in ("slurm", "default"))
    assert all(profile[key] == value for key, value in default.items() if key != "cores")

    # A dry run needs no executor, and the plug-in for Slurm may not be installed.
    (project / "profile").mkdir()
    (project / "profile/config.yaml").write_text(yaml.safe_dump({k: v for k, v in profile.items() if k != "executor"}))
    config = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["raft"]}})
    config["features"]["raft"] = {"stage": "flow", "method": "raft"}
    options = [
        "--set-resources",
        "crop:runtime=1440",
        "--default-resources",
        "slurm_partition='g' if threads > 1 else 'c'",
    ]
    printed = snakemake(project, config, "--workflow-profile", "profile", "--dry-run", *options)
    requests = dict(re.findall(r"^rule (\w+):.*?resources: (.*?)$", printed, re.DOTALL | re.MULTILINE))
    assert {"landmarks", "crop", "apex", "flow", "bundle"} <= requests.keys()
    assert [name for name, text in requests.items() if "gpu=1" in text] == ["flow"]
    assert [name for name, text in requests.items() if "mem_mb=6000" in text] == ["flow"]
    assert [name for name, text in requests.items() if "slurm_partition=g" in text] == ["flow"]
    assert {"runtime=1440", "mem_mb=2500", "slurm_partition=c"} <= set(requests["crop"].split(", "))
