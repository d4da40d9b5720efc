import re

import pytest
import yaml
from helpers import PAGES, REPO, code_blocks

from mer_cache._shared.errors import InputError
from mer_prep.config.load import load_config
from mer_prep.config.schema import DATASETS, Bundle, Config, Experiment
from mer_prep.stages.registry import STAGES, find_stage
from mer_train.methods.registry import METHODS, resolve_settings

RUN_ELSEWHERE = ("README.md", "own-features.md")  # pages whose configs need files that their own tests make


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/inside.csv").touch()
    (tmp_path / "clips.csv").touch()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target: [demo]", "target: unknown key. Did you mean 'targets'?"),
        ("targets: [dmeo]", "Did you mean 'demo'?"),
        ("targets: demo", "targets: 'demo' is invalid"),
        ("device: gpu", "device: 'gpu' is invalid"),
        ("features: {flow: {metod: dis}}", "features.flow.metod: unknown key. Did you mean 'method'?"),
        ("features: {flow: {method: rafft}}", "Did you mean 'raft'?"),
        ("features: {flow: {method: raft, checkpoint: sintl}}", "Did you mean 'sintel'?"),
        ("features: {flow: {method: raft, weights: no.ckpt}}", "features.flow.weights: there is no file"),
        ("features: {flow: {weights: a.ckpt}}", "subpixel has no weights"),
        ("features: {x: {stage: flow, from: apx}}", "features.x.from: there is no feature 'apx'. Did you mean 'apex'?"),
        ("features: {x: {stage: flow, from: faces}}", "follows apex or magnify, but 'faces' is of the crop stage"),
        ("features: {x: {stage: flows}}", "Did you mean 'flow'?"),
        ("features: {x: {method: dis}}", "features.x.stage: this key is missing"),
        ("features: {x: dis}", "features.x: this must be a mapping of settings"),
        ("features: {faces: {size: 5000}}", "features.faces.size"),
        ("features: {../x: {stage: flow}}", "a name may contain only"),
        ("datasets: [a]", "datasets: this must be a mapping of names"),
        ("datasets: {bundles: {reader: synthetic}}", "is reserved for a folder"),
        ("datasets: {a: {reader: casmeii, root: videos}}", "Did you mean 'casme"),
        ("datasets: {a: {reader: samm, rot: videos}}", "Did you mean 'root'?"),
        ("datasets: {a: {reader: samm, root: video}}", "there is no folder video. Did you mean 'videos'?"),
        ("datasets: {a: {reader: manifest, root: videos, sheet: inside.csv}}", "Did you mean 'videos/inside.csv'?"),
        ("bundles: {a: {datasets: [demo], features: [flwo]}}", "Did you mean 'flow'?"),
        ("bundles: {a: {datasets: [demo, demo], features: [flow]}}", "listed twice"),
        ("experiments: {a: {bundle: demo, method: svm, feature: faces}}", "no bundled feature 'faces'"),
        ("experiments: {demo-svm: {feature: [flow, shape]}}", "no bundled feature 'shape'"),
        ("experiments: {demo-svm: {test: [samm]}}", "demo-svm.test: there is no bundled dataset 'samm'"),
        ("experiments: {demo-svm: {task: {fear: no}}}", "demo-svm.task: 'fear': False is invalid"),
    ],
)
def test_a_fault_is_one_line_with_advice(text, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load_config(yaml.safe_load(text))
    assert "\n" not in str(caught.value)


def test_a_users_file_is_merged_over_the_shipped_one():
    config = load_config(
        {
            "features": {"faces": {"size": 128}},
            "bundles": {"mine": {"datasets": ["demo"], "features": ["flow"]}},
            "experiments": {"demo-ststnet": {"set": {"epochs": 3}}},
        }
    )
    assert (config.features["faces"].size, config.features["faces"].sources) == ((128, 128), "landmarks")
    assert config.experiments["demo-ststnet"].set == {"epochs": 3, "rate": 0.001}
    assert config.targets == ["mine", "demo-ststnet"]


def test_every_config_in_the_docs_loads():
    examples = code_blocks("yaml", *(page for page in PAGES if page.name not in RUN_ELSEWHERE))
    assert len(examples) >= 3
    for _, example in examples:
        assert load_config(yaml.safe_load(re.sub(r"/data/\w+", "videos", example))).targets


def test_the_docs_list_the_shipped_features():
    section = (REPO / "docs/configuration.md").read_text().partition("\n## Features")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| `(\w+)` \| `(\w+)` \| (?:`(\w+)` )?\|", section)
    shipped = yaml.safe_load((REPO / "config.yaml").read_text())["features"]
    assert set(rows) == {(name, entry["stage"], entry.get("from", "")) for name, entry in shipped.items()}


def test_the_docs_name_every_key():
    text = "".join(page.read_text() for page in (REPO / "docs").rglob("*.md"))
    models = [Config, Bundle, Experiment, *DATASETS.values(), *map(find_stage, STAGES)]
    keys = {field.alias or name for model in models for name, field in model.model_fields.items()}
    keys |= {*DATASETS, *STAGES, *METHODS, *(key for method in METHODS for key in resolve_settings(method, {}))}
    assert {key for key in keys if f"`{key}`" not in text} == set()
