"""A grid's experiments, the work that they share, and its table."""

import re
from collections import Counter

import pytest
import yaml
from helpers import snakemake
from reruns import computed_in

import mer_train.workflow
from mer_cache import open_bundle
from mer_cache._shared.errors import InputError
from mer_prep.cli.check import check
from mer_prep.cli.clean import clean
from mer_prep.config.load import lineage, load_config
from mer_prep.pipeline.jobs import Result, Task
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.targets import default_targets

GRID = "{flow.method: [subpixel, dis], faces.size: [128, 64], ridge: [0.1, 0.3]}"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(grid, **keys):
    experiment = {"bundle": "b", "method": "default", "feature": "flow", "grid": yaml.safe_load(grid)} | keys
    return {
        "datasets": {"demo": {"subjects": 2, "clips": 3, "frames": 5}},
        "bundles": {"b": {"datasets": ["demo"], "features": ["flow", "apex_face", "apex_landmarks", "graph"]}},
        "experiments": {"g": experiment},
        "targets": ["g"],
    }


def planned(config):
    plan = Plan(load_config(config))
    default_targets(plan, mer_train.workflow)
    return list(plan.jobs.values())


def digests(grid):
    return {job.path: job.digest for job in planned(written(grid)) if isinstance(job, Result)}


def test_each_combination_is_an_experiment_on_its_own_features():
    config = load_config(written(GRID, set={"falloff": 2}))
    found = []
    for name in config.grids["g"]:
        _, faces, _, flow = (config.features[step] for step in lineage(config, *config.inputs(name)))
        found.append((flow.method, faces.size[0], config.experiments[name].set))
    assert found == [
        (method, size, {"falloff": 2, "ridge": ridge})
        for method in ("subpixel", "dis")
        for size in (128, 64)
        for ridge in (0.1, 0.3)
    ]
    assert config.grids["g"][-1] == "g--faces.size-64--flow.method-dis--ridge-0.3"
    assert config.features["faces"].size == (256, 256)


def test_shared_features_are_planned_once_and_unused_features_are_not_planned():
    jobs = planned(written(GRID))
    tasks = Counter(job.rule for job in jobs if isinstance(job, Task) and job.output.stem == "s01")
    assert tasks == {"landmarks": 1, "crop": 2, "apex": 2, "flow": 4, "preview": 6}
    results = Counter(job.rule for job in jobs)
    assert (results["bundle"], results["experiment"], results["table"]) == (4, 8, 1)


def test_more_values_in_another_order_change_only_the_table():
    before = digests(GRID)
    after = digests("{ridge: [1, 0.3, 0.1], faces.size: [64, 96, 128], flow.method: [dis, subpixel]}")
    assert [str(path) for path in before if before[path] != after[path]] == ["results/reports/grids/g.md"]


def test_a_list_of_grids_and_the_experiments_own_keys():
    config = load_config(written("[{}, {method: svm, set.c: [1, 10]}, {feature: [[flow, graph]], seeds: 2}]"))
    base, *svms, both = (config.experiments[name] for name in config.grids["g"])
    assert config.grids["g"][:2] == ["g", "g--method-svm--set.c-1"]
    assert [(e.method, e.set) for e in (base, *svms)] == [("default", {}), ("svm", {"c": 1}), ("svm", {"c": 10})]
    assert (both.features, both.seeds, both.bundle) == (["flow", "graph"], 2, "b")


def test_a_grid_may_choose_a_features_input():
    user = written("{flow.from: [apex, big], big.factor: [2]}") | {"features": {"big": {"stage": "magnify"}}}
    with pytest.raises(InputError, match=r"big\.factor has no effect on flow"):
        load_config(user)
    user["experiments"]["g"]["grid"]["flow.from"] = "big"
    config = load_config(user)
    assert config.features[lineage(config, *config.inputs(config.grids["g"][0]))[-2]].factor == 2


def test_awkward_values_get_names_that_are_plain_and_distinct():
    values = ["a/b", "a b", "a-b", "a--b", "../b", -1, 1, [1, 2], "1-2", "", None, "é" * 200, "é" * 201, "x" * 300]
    names = load_config(written(yaml.safe_dump({"words": values}), method="mine:Net")).grids["g"]
    assert len(set(names)) == len(values)
    assert all(re.fullmatch(r"g--[\w.-]+", name) and len(name.encode()) <= 150 for name in names)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (str({key: list(range(50)) for key in "abcdef"}), "it has 15,625,000,000 experiments, and a grid may have 256"),
        ("[ridge]", "this must be keys, each with its values"),
        ("{}", "this must be keys, each with its values"),
        ("{ridge: []}", "ridge has no values"),
        ("{ridge: [0.1, 0.2, 0.1]}", '{"ridge": 0.1} and {"ridge": 0.1} are the same experiment'),
        ("{ridge: [0.001, 1e-3]}", "are the same experiment"),
        ("{faces.size: [128, [128, 128]]}", "are the same experiment"),
        ("[{}, {flow.method: subpixel}]", "are the same experiment"),
        ("[{}, {views: all}]", "g and g--views-all are the same experiment"),
        ("{ridge: 1, set.ridge: 2}", "are the same setting"),
        ("{shape.factor: [2, 3]}", "shape.factor has no effect on flow, whose steps are landmarks, faces, apex, flow"),
        ("{method: [default, svm], ridge: [1, 2]}", "g--method-svm--ridge-1: svm.ridge: unknown key"),
        ("{falloff: [1, 2]}", "falloff has no effect, since `search` chooses it"),
        ("{landmarks.method: [mesh, dlib]}", "landmarks.method has no effect on demo"),
        ("{flwo.method: [dis]}", "Did you mean 'flow'?"),
        ("{flow.metod: [dis]}", "Did you mean 'method'?"),
        ("{flow: {method: [dis]}}", "as in `ridge` or `flow.method`"),
        ("{flow.stage: [strain]}", "vary `feature`"),
        ("{flow.from: [faces]}", "follows apex or magnify"),
        ("{faces.size: [128, 5000]}", "features.faces.size"),
        ("{feature: [flow, shape]}", "no bundled feature 'shape'"),
        ("{seeds: [1, 0]}", "seeds: 0 is invalid"),
        ("{ridge: [7]}", "it needs the name 'g--ridge-7', which another entry has"),
    ],
)
def test_a_fault_is_refused_before_any_work(grid, message):
    user = written(grid, **{"search": {"falloff": [1, 3]}} if "falloff" in grid else {})
    user["experiments"]["g--ridge-7"] = {"bundle": "b", "method": "svm", "feature": "flow"}
    with pytest.raises(InputError, match=re.escape(message)):
        planned(user)


def test_only_a_network_needs_the_torch_environment():
    jobs = planned(written("{method: [default, 'sklearn.svm:SVC', ststnet]}"))
    assert [job.environment for job in jobs if job.rule == "experiment"] == ["light", "light", "torch"]


def test_a_run_makes_the_table_and_check_and_clean_know_the_grid(tmp_path, capsys):
    user = written("{flow.method: [subpixel, dis], faces.size: 64}")
    printed = snakemake(tmp_path, user, "results/reports/grids/g.md", "--cores=1")
    names = ["g--faces.size-64--flow.method-subpixel", "g--faces.size-64--flow.method-dis"]
    assert "table: results/reports/grids/g.md" in printed
    assert (
        re.findall(r"g--[\w.-]+", (tmp_path / "results/reports/grids/g.md").read_text().replace("\\", ""))[:2] == names
    )
    assert len([job for job in computed_in(tmp_path) if job.endswith("s01") and "/flow" not in job]) == 3

    folder = tmp_path / "results/bundles/b--flow--faces.size-64--flow.method-dis"
    bundle = open_bundle(folder)
    recipe = {step["feature"]: step["settings"] for step in bundle.manifest["features"]["flow"]["recipe"]}
    assert bundle.features == ["flow"]
    assert (recipe["faces"]["size"], recipe["flow"]["method"]) == ([64, 64], "dis")
    rebuilt = planned(yaml.safe_load((folder / "config.yaml").read_text()))
    assert [job.is_done for job in rebuilt if job.rule == "flow"] == [True, True]

    check(tmp_path / "my.yaml", None)
    assert "\n  ".join(["grid g:", *names]) in capsys.readouterr().out
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(user | {"targets": []}))
    assert clean([tmp_path / "my.yaml"], delete=False) == ["There is nothing to free."]
    user["experiments"]["g"]["grid"]["flow.method"] = "dis"
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(user))
    freed = dict(re.findall(r"store/(\w+): (\d+)", "".join(clean([tmp_path / "my.yaml"], delete=False))))
    assert freed == {"flow": "2", "folds": "1"}
