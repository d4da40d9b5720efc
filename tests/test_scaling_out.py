"""Several GPUs, and a cluster's profile."""

import os

from helpers import own_config, snakemake

from mer_prep.planning.gpus import VISIBLE, list_gpus, using_one_of


def test_jobs_take_the_gpu_that_the_fewest_hold(tmp_path, monkeypatch):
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


def test_networks_run_side_by_side_on_different_gpus(project):
    config = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["shape"]}})
    config["features"]["faces"] = {"size": 64}
    printed = snakemake(project, config, "--cores", "2", env={VISIBLE: "4,7"})
    logs = [(project / f"results/logs/mine/shape/{subject}.log").read_text() for subject in ("s01", "s02")]
    assert {log.splitlines()[0] for log in logs} == {f"Using {VISIBLE}=4", f"Using {VISIBLE}=7"}
    assert "shape of 6 clips" in printed.splitlines()[-1]
