"""GPUs that torch can and cannot use. A script replaces nvidia-smi, and mocks replace what torch would find."""

import json
import os
import shutil
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
import yaml
from experiments import LABELS, bundle, flows, loso, options, train
from helpers import REPO, own_config, snakemake
from reruns import errors

from mer_cache._shared.devices import torch_device
from mer_cache._shared.errors import InputError
from mer_cache._shared.nvidia import ALLOCATIONS, GRANTS, VISIBLE
from mer_cache._shared.torch_builds import BUILDS, RELEASE
from mer_cache._shared.weights import loading
from mer_prep.pipeline.gpus import list_gpus
from mer_prep.pipeline.wiring import Wiring
from mer_train.nn.layers import AveragePool
from mer_train.process import restoring_state
from mer_train.storage.model_file import load_model

CUDA_13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"
CUDA_12 = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Adds one fake GPU. `found` says whether torch finds it, and `script` replaces the output of nvidia-smi."""
    for name in (*ALLOCATIONS, *GRANTS):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(driver="580.65.06", capability=(7, 0), cuda="13.0", found=False, built=CUDA_13, script=None):
        line = f"GPU-5ca1ab1e, Card X, {driver}"
        full = "echo '{}, {}.{}'".format(line, *capability) if capability else "echo 'Not a valid field'; exit 2"
        script = script or f"case \"$1\" in *compute_cap*) {full};; *) echo '{line}';; esac"
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setattr("torch.version.cuda", cuda)
        answers = {"is_available": found, "device_count": 1, "get_arch_list": built.split()}
        for name, answer in (answers | {"get_device_capability": capability, "get_device_name": "Card X"}).items():
            monkeypatch.setattr(torch.cuda, name, Mock(return_value=answer))
        monkeypatch.setattr(torch.cuda, "init", Mock(side_effect=RuntimeError("CUDA unknown error")))

    return install


@pytest.mark.parametrize(
    ("gpu", "message"),
    [
        ({"driver": "535.183.01", "capability": (8, 0)}, r"needs driver 580 .* 535.183.01\. To use it, run .*/cu126`"),
        ({"found": True}, r"no code for compute capability 7\.0\. .*torch==2.14.1\+cu126 .*`torch_build: cu126`"),
        ({"cuda": None, "capability": (8, 6)}, "built without CUDA.*/cu130`"),
        ({"cuda": None, "capability": (6, 1)}, "built without CUDA.*/cu126`"),
        ({"driver": "470.57", "capability": None}, "update the driver to 525 or later, and run .*/cu126`"),
        ({"driver": "570.86", "capability": (12, 0)}, "update the driver to 580"),
        ({"cuda": "12.6", "built": CUDA_12, "found": True, "capability": (12, 0)}, "no code for .*/cu130`"),
        ({"driver": "470.57", "capability": (3, 7)}, "No build that mer-pipeline knows of"),
        ({"capability": (9, 0)}, r"\(CUDA unknown error\), although nvidia-smi lists it"),
        ({"script": "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18"}, "Restart"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_an_error_with_its_remedy(machine, gpu, message):
    machine(**gpu)
    for wanted in ("auto", "cuda", "cuda:0"):
        with pytest.raises(InputError, match=f"{message}.*`device: cpu`"):
            torch_device(wanted)
    assert torch_device("cpu") == "cpu"


@pytest.mark.parametrize(
    ("capability", "built"),
    [((7, 5), CUDA_13), ((8, 9), CUDA_13), ((13, 0), CUDA_13), ((6, 1), CUDA_12), ((9, 0), "gfx90a")],
)
def test_a_gpu_that_torch_has_code_for_is_used(machine, capability, built):
    machine(capability=capability, built=built, found=True)
    assert torch_device("auto") == "cuda"
    assert list_gpus() == ["GPU-5ca1ab1e"]
    with pytest.raises(InputError, match="torch finds 1 GPU"):
        torch_device("cuda:1")


@pytest.mark.parametrize(
    ("environment", "offered"),
    [
        ({VISIBLE: ""}, False),
        ({VISIBLE: "-1"}, False),
        ({VISIBLE: "NoDevFiles"}, False),
        ({VISIBLE: "3"}, False),
        ({"SLURM_JOB_ID": "7"}, False),
        ({"SLURM_JOB_ID": "7", VISIBLE: "0"}, True),
        ({"SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "2"}, True),
        ({VISIBLE: "GPU-5ca1"}, True),
    ],
)
def test_an_unusable_gpu_is_an_error_only_if_the_job_was_given_it(machine, monkeypatch, environment, offered):
    machine(driver="535.183.01")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match="needs driver 580") if offered else nullcontext():
        assert torch_device("auto") == "cpu"


def test_a_node_with_the_drivers_tools_and_no_gpu_uses_its_cpu(machine):
    machine(script="echo 'NVIDIA-SMI has failed because it could not communicate with the NVIDIA driver.'; exit 9")
    assert torch_device("auto") == "cpu"


def test_an_unusable_gpu_stops_a_network_but_not_an_svm(machine, tmp_path):
    machine(driver="535.183.01")
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    with pytest.raises(SystemExit, match=r"needs driver 580.*--device cpu"):
        loso(path, "ststnet", "--device=auto")
    assert loso(path, "svm", "--device=auto")[0]["devices"] == {"cpu": 3}


@pytest.mark.skipif(torch.cuda.is_available(), reason="the job's own torch must find no GPU")
def test_the_summary_of_a_run_explains_an_unusable_gpu(machine, project):
    machine(driver="390.157", capability=(6, 1))
    config = own_config(bundles={"mine": {"datasets": ["mine"], "features": ["shape"]}})
    config["features"]["faces"] = {"size": 64}
    [last] = errors(snakemake(project, config, "results/mine/shape/s01.h5", succeeds=False))
    assert last.startswith("torch ")
    assert "`torch_build: cu126`" in last


def test_conda_gets_the_build_that_the_config_names(tmp_path, monkeypatch):
    def environment(name, **config):
        wiring = Wiring(SimpleNamespace(conda=True, workflow=SimpleNamespace(config=config)), "")
        wiring._directives = lambda _: {"environment": name}
        return tmp_path / wiring.environment({})

    monkeypatch.chdir(tmp_path)
    assert environment("light", torch_build="cu126") == REPO / "envs/light.yaml"
    shipped, chosen = environment("torch"), environment("torch", torch_build="cu126")
    before, after = (set(yaml.safe_load(file.read_text())["dependencies"][-1]["pip"]) for file in (shipped, chosen))
    assert before - after == set(RELEASE)
    index = "--extra-index-url https://download.pytorch.org/whl/cu126"
    assert after - before == {index, *(f"{pin}+cu126" for pin in RELEASE)}
    assert chosen.with_suffix(".post-deploy.sh").read_text() == shipped.with_suffix(".post-deploy.sh").read_text()


@pytest.mark.skipif(f"torch=={torch.__version__.partition('+')[0]}" not in RELEASE, reason="another release of torch")
def test_the_table_of_builds_agrees_with_torch():
    for name, build in BUILDS.items():
        known = [divmod(code, 10) for code in torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{name[2:4]}.{name[4:]}"]["x86_64"]]
        assert (build.oldest, build.newest[0]) == (min(known), max(known)[0])


def test_results_name_the_device_of_each_fold(tmp_path, monkeypatch, capsys):
    path, scratch = bundle(tmp_path / "b", LABELS, flows(LABELS)), f"--scratch={tmp_path / 'folds'}"
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("mer_train.evaluation.cross_validation.device_name", lambda _: "Card X")
        loso(path, "ststnet", scratch, settings="epochs=1")
    next(tmp_path.glob("folds/.folds-*/0-2.npz")).unlink()
    metrics = loso(path, "ststnet", scratch, settings="epochs=1")[0]
    assert metrics["devices"] == {"Card X": 2, "cpu": 1}
    assert "trained on: Card X (2 folds), cpu (1 fold)\n" in (tmp_path / "out/summary.txt").read_text()

    def repeated(saved):
        (tmp_path / "out/metrics.json").write_text(json.dumps(saved | {"seeds": [{}]}))
        train("repeat", tmp_path / "out", path, scratch, "--out", tmp_path / "again", "--device=cpu", "--workers=1")
        return capsys.readouterr().out.splitlines()[-1]

    shutil.rmtree(tmp_path / "folds")
    assert "trained on Card X (2 folds), cpu (1 fold), and this run on cpu." in repeated(metrics)
    del metrics["devices"]  # as in older results
    assert repeated(metrics).startswith("The scores differ")


def test_a_saved_model_names_its_device(tmp_path, capsys):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    train("fit", path, *options("ststnet", "epochs=1"), "--out", tmp_path / "model.npz")
    assert "trained on cpu" in capsys.readouterr().out
    assert load_model(tmp_path / "model.npz")[0].libraries["device"] == "cpu"


def test_algorithms_are_deterministic_while_a_gpu_trains_and_not_afterwards(monkeypatch):
    def flags():
        return torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.benchmark

    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    with restoring_state("cuda"):
        assert flags() == (True, False)
        assert torch.is_deterministic_algorithms_warn_only_enabled()
    assert flags() == (False, True)


@pytest.mark.parametrize("shape", [(14, 9), (2, 3)])
def test_a_gpus_pooling_equals_the_cpus(shape):
    maps, pool = torch.rand(2, 3, *shape, generator=torch.Generator().manual_seed(0)), AveragePool(5)
    torch.testing.assert_close(pool.by_products(maps), pool(maps))


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB."),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes."),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes."),
        RuntimeError("std::bad_alloc"),
        OSError(12, "Cannot allocate memory"),
        MemoryError(),
    ],
)
def test_a_lack_of_memory_is_not_blamed_on_the_weights(error, tmp_path):
    with pytest.raises(type(error)), loading(tmp_path, "RAFT"):
        raise error
    with pytest.raises(KeyError), loading(tmp_path, "RAFT"):
        raise KeyError("wrapped by a library") from error
