"""The jobs of bundles and experiments."""

import json
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError
from mer_cache._shared.hashes import digest
from mer_prep.config.load import lineage
from mer_prep.config.schema import Experiment
from mer_prep.datasets.overview import problems
from mer_prep.pipeline import store
from mer_prep.pipeline.bundle_config import rebuilding_config
from mer_prep.pipeline.fingerprinting import fingerprinted
from mer_prep.pipeline.jobs import Result
from mer_prep.pipeline.paths import RESULTS, SPOTTED
from mer_prep.pipeline.plan import Plan, once
from mer_prep.spotting.request import described
from mer_prep.spotting.results.stored import read_found


@once
def working_file(plan: Plan, dataset: str, name: str, subject: str) -> Result:
    task, path = plan.feature(dataset, name, subject), RESULTS / dataset / name / f"{subject}.h5"
    function = "mer_prep.pipeline.bundling:copy_working_file"
    return plan.result("working_file", path, function, {"file": task}, task.digest, {"feature": [task]})


@once
def events(plan: Plan, dataset: str) -> Result:
    """The folder of a spotted dataset. Its digest covers the events themselves, since --forcerun can change them."""
    failed = problems([clip for clip in plan.clips(dataset) if not clip.own_columns])  # the whole recordings
    spots = [(r, plan.spots[dataset, r.name]) for r in plan.recordings[dataset] if (dataset, r.name) in plan.spots]
    if not (spots or failed):
        raise InputError(f"datasets.{dataset}: all of its recordings are excluded.")
    arguments: dict[str, Any] = {"recordings": [described(r, job.output) for r, job in spots], "problems": failed}
    annotated = [[(event.onset, event.offset, event.type) for event in recording.events] for recording, _ in spots]
    arguments |= {"dataset": dataset, "annotated": annotated}
    identity = [arguments, plan.templates(), [read_found(job.output) for _, job in spots]]
    function, inputs = "mer_prep.pipeline.events:write_events", {"spots": [job for _, job in spots]}
    return plan.result("events", RESULTS / dataset / SPOTTED, function, arguments, identity, inputs)


@once
def bundle(plan: Plan, name: str) -> Result:
    asked = plan.config.bundles[name]
    clips = [clip for dataset in asked.datasets for clip in plan.clips(dataset)]
    if clips and all(clip.excluded for clip in clips):
        raise InputError(f"bundles.{name}: all of its clips are excluded.")
    for feature in lineage(plan.config, *asked.features):
        varied = plan.config.features[feature].stage == "landmarks" and asked.name_of(feature) != feature
        if varied and clips and all(clip.landmarks for clip in clips if clip.usable):
            raise InputError(
                f"a grid's {asked.name_of(feature)}.method has no effect on {', '.join(asked.datasets)}, since every "
                "clip comes with its own landmarks. Remove it from the grid."
            )
    files = {asked.name_of(feature): plan.bundled(name, feature) for feature in asked.features}
    located = [f for f in lineage(plan.config, *asked.features) if plan.config.features[f].stage == "landmarks"]
    landmarks = plan.bundled(name, located[0]) if located else []
    arguments = {
        "clips": [clip.row() for dataset in asked.datasets for clip in fingerprinted(plan, dataset)],
        "problems": problems(clips) if clips else [f"bundles.{name}: it has no clips, because no event was spotted."],
        "config": rebuilding_config(plan.config, name, plan.datasets),
        "features": [_feature_description(plan, name, feature) for feature in asked.features],
    }
    identity = [arguments, [[task.digest for task in tasks] for tasks in files.values()]]
    inputs = {"features": [job for tasks in (*files.values(), landmarks) for task in tasks for job in task.to_read()]}
    function, path = "mer_prep.pipeline.bundling:build_bundle", RESULTS / "bundles" / name
    return plan.result("bundle", path, function, arguments | {"files": files, "landmarks": landmarks}, identity, inputs)


def _feature_description(plan: Plan, bundle: str, name: str) -> dict[str, Any]:
    """A feature's description in the manifest. The weights and libraries of its `steps` are added later."""
    recipe, last, name_of = [], None, plan.config.bundles[bundle].name_of
    for feature in lineage(plan.config, name):
        stage, tasks = plan.config.features[feature], plan.bundled(bundle, feature)
        code = ", ".join(sorted({task.code for task in tasks}))
        step = {"feature": name_of(feature), "stage": stage.stage, "settings": stage.settings(), "code": code}
        if [*stage.parents().values()] not in ([], [last]):
            step["from"] = {key: name_of(parent) for key, parent in stage.parents().items()}
        recipe.append(step | {"steps": sorted({task.step for task in tasks})})
        last = feature
    keys = ("units", "shows_face", "extras", "step_extras")
    return {"name": name_of(name), "recipe": recipe} | {key: getattr(plan.config.features[name], key) for key in keys}


def folds(plan: Plan, experiment: str) -> Path:
    """The folder of its finished folds, shared by experiments with the same method, clips and features."""
    asked = plan.config.experiments[experiment]
    files = [task.digest for name in plan.config.inputs(experiment) for task in plan.bundled(asked.bundle, name)]
    return store.entry("folds", digest([asked.method, bundle(plan, asked.bundle).arguments["clips"], files]))


@once
def experiment(plan: Plan, name: str, trainer: Any) -> Result:
    """`trainer` is the module `mer_train.workflow`, which is passed in because this package does not import it."""
    asked, described = plan.config.experiments[name], description(plan, name, trainer)
    source = bundle(plan, asked.bundle)
    options = _request(asked)
    settings = {"set": options.pop("settings"), "search": options.pop("search")}
    options |= {"scratch": str(folds(plan, name)), "device": plan.config.device, "weights": str(plan.config.weights)}
    words = ["loso", str(source.path), *(f"--{key}={_word(value)}" for key, value in options.items() if value)]
    words += [f"--{option}={key}={_word(value)}" for option, given in settings.items() for key, value in given.items()]
    identity = [described.identity, described.code.digest, asked.feature, asked.seeds, source.digest]
    identity += map(plan.identity, described.weights)
    function, arguments = "mer_prep.pipeline.training:train", {"command": trainer.COMMAND, "words": words}
    path, environment = RESULTS / "experiments" / name, "torch" if described.network else "light"
    inputs = {"bundle": [source], "weights": plan.missing(described.weights)}
    result = plan.result("experiment", path, function, arguments, identity, inputs, environment)
    result.watched |= plan.states(*described.code.files)
    return result


@once
def grid_table(plan: Plan, name: str, trainer: Any) -> Result:
    rows: dict[str, Result] = {}
    for row in (experiment(plan, variant, trainer) for variant in plan.config.grids[name]):
        # Only the trainer knows a method's defaults, and that "1e-3" is 0.001.
        if (first := rows.setdefault(row.digest, row)) is not row:
            raise InputError(
                f"experiments.{name}.grid: {first.path.name} and {row.path.name} are the same experiment. Keep one."
            )
    folders, code = [str(row.path) for row in rows.values()], plan.code((trainer.COMPARISON,), "")
    function = "mer_prep.pipeline.training:tabulate"
    arguments = {"command": trainer.COMMAND, "words": ["compare", *folders]}
    path, identity = RESULTS / "reports" / "grids" / f"{name}.md", [folders, [*rows], code.digest]
    result = plan.result("table", path, function, arguments, identity, {"experiments": [*rows.values()]})
    result.watched |= plan.states(*code.files)
    return result


@once
def description(plan: Plan, experiment: str, trainer: Any) -> Any:
    try:
        return trainer.describe(plan.config.weights, **_request(plan.config.experiments[experiment]))
    except InputError as error:
        raise InputError(f"experiments.{experiment}: {error}") from error


def _request(asked: Experiment) -> dict[str, Any]:
    """The arguments of the trainer's `describe`."""
    request = asked.model_dump(mode="json", exclude={"bundle", "of"})
    request["settings"] = request.pop("set")
    return request


def _word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
