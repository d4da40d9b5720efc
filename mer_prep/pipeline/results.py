"""The jobs of bundles and experiments."""

import json
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError
from mer_cache._shared.hashes import digest
from mer_prep.config.load import lineage
from mer_prep.datasets.overview import problems
from mer_prep.pipeline import store
from mer_prep.pipeline.bundle_config import rebuilding_config
from mer_prep.pipeline.jobs import Result
from mer_prep.pipeline.paths import RESULTS
from mer_prep.pipeline.plan import Plan, once


@once
def working_file(plan: Plan, dataset: str, name: str, subject: str) -> Result:
    task, path = plan.feature(dataset, name, subject), RESULTS / dataset / name / f"{subject}.h5"
    function = "mer_prep.pipeline.bundling:copy_working_file"
    return plan.result("working_file", path, function, {"file": task}, task.digest, {"feature": [task]})


@once
def bundle(plan: Plan, name: str) -> Result:
    asked = plan.config.bundles[name]
    clips = [clip for dataset in asked.datasets for clip in plan.clips(dataset)]
    if all(clip.excluded for clip in clips):
        raise InputError(f"bundles.{name}: all of its clips are excluded.")
    files = {feature: plan.bundled(name, feature) for feature in asked.features}
    arguments = {
        "clips": [clip.row() for clip in clips],
        "problems": problems(clips),
        "config": rebuilding_config(plan.config, name, plan.datasets),
        "features": [_feature_description(plan, name, feature) for feature in asked.features],
    }
    identity = [arguments, [[task.digest for task in tasks] for tasks in files.values()]]
    inputs = {"features": [job for tasks in files.values() for task in tasks for job in task.to_read()]}
    function, path = "mer_prep.pipeline.bundling:build_bundle", RESULTS / "bundles" / name
    return plan.result("bundle", path, function, arguments | {"files": files}, identity, inputs)


def _feature_description(plan: Plan, bundle: str, name: str) -> dict[str, Any]:
    """What a bundle says of a feature. The working files add the weights and libraries of each of its `steps`."""
    recipe, last = [], None
    for feature in lineage(plan.config, name):
        stage, tasks = plan.config.features[feature], plan.bundled(bundle, feature)
        code = ", ".join(sorted({task.code for task in tasks}))
        step = {"feature": feature, "stage": stage.stage, "settings": stage.settings(), "code": code}
        step |= {"from": stage.parents()} if [*stage.parents().values()] not in ([], [last]) else {}
        recipe.append(step | {"steps": sorted({task.step for task in tasks})})
        last = feature
    keys = ("units", "shows_face", "extras", "step_extras")
    return {"name": name, "recipe": recipe} | {key: getattr(plan.config.features[name], key) for key in keys}


def folds(plan: Plan, experiment: str) -> Path:
    """The folder of its finished folds, which experiments of one method on the same clips and feature share."""
    asked = plan.config.experiments[experiment]
    files = [task.digest for task in plan.bundled(asked.bundle, asked.feature)]
    return store.entry("folds", digest([asked.method, bundle(plan, asked.bundle).arguments["clips"], files]))


@once
def experiment(plan: Plan, name: str, trainer: Any) -> Result:
    """`trainer` is the module `mer_train.workflow`, which is passed in because this package does not import it."""
    asked, described = plan.config.experiments[name], description(plan, name, trainer)
    source = bundle(plan, asked.bundle)
    options = asked.model_dump(include={"method", "feature", "task", "protocol", "seeds"}, exclude_none=True)
    options |= {"scratch": folds(plan, name), "device": plan.config.device, "weights": plan.config.weights}
    words = ["loso", str(source.path), *(f"--{key}={value}" for key, value in options.items())]
    words += [f"--set={k}={v if isinstance(v, str) else json.dumps(v, default=str)}" for k, v in asked.set.items()]
    identity = [described.identity, described.code.digest, asked.feature, asked.seeds, source.digest]
    identity += map(plan.identity, described.weights)
    function, arguments = "mer_prep.pipeline.training:train", {"command": trainer.COMMAND, "words": words}
    path, environment = RESULTS / "experiments" / name, "torch" if described.network else "light"
    inputs = {"bundle": [source], "weights": plan.missing(described.weights)}
    result = plan.result("experiment", path, function, arguments, identity, inputs, environment)
    result.watched |= plan.states(*described.code.files)
    return result


@once
def description(plan: Plan, experiment: str, trainer: Any) -> Any:
    asked = plan.config.experiments[experiment]
    try:
        request = asked.model_dump(mode="json", exclude={"bundle"})
        return trainer.describe(plan.config.weights, settings=request.pop("set"), **request)
    except InputError as error:
        raise InputError(f"experiments.{experiment}: {error}") from error
