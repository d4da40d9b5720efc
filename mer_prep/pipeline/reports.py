"""The jobs of the reports. They read only features that their bundle needs anyway."""

from pathlib import Path
from typing import Any

from mer_prep.config.load import lineage
from mer_prep.pipeline import results
from mer_prep.pipeline.jobs import Result, Task
from mer_prep.pipeline.paths import RESULTS
from mer_prep.pipeline.plan import Plan, once
from mer_prep.stages.base import Stage
from mer_prep.stages.registry import find_stage

PREVIEWS = "mer_prep.report.previews"


@once
def bundle_report(plan: Plan, name: str) -> Result:
    features, asked = plan.config.features, plan.config.bundles[name]
    used = lineage(plan.config, *asked.features)
    # The checks show the crops, and an apex that was taken from one.
    checked, shown = _checked(plan, used), _of_stage(plan, used, "crop")
    shown += [checked] if checked and set(features[checked].parents().values()) <= set(shown) else []
    pictured = [
        feature for feature in used if feature not in shown and type(features[feature]).preview != Stage.preview
    ]
    tiles = {asked.name_of(f): [_tile(plan, task) for task in plan.bundled(name, f)] for f in pictured}
    bundle, checks = results.bundle(plan, name), _checks(plan, name, used)
    arguments = {"bundle": bundle.path, "checks": checks, "tiles": tiles, "version": bundle.digest}
    previews = [*checks, *(task for tasks in tiles.values() for task in tasks)]
    return _report(plan, bundle, "mer_prep.report.bundle:write_bundle_report", arguments, previews, pictured)


@once
def experiment_report(plan: Plan, name: str, trainer: Any) -> Result:
    asked, result = plan.config.experiments[name], results.experiment(plan, name, trainer)
    checks, version = experiment_previews(plan, name), results.bundle(plan, asked.bundle).digest
    arguments = {"experiment": result.path, "bundle": asked.bundle, "checks": checks, "version": version}
    function = "mer_prep.report.experiment:write_experiment_report"
    report = _report(plan, result, function, arguments, checks, asked.bundle)
    report.inputs["linked"] = [bundle_report(plan, asked.bundle)]
    return report


def experiment_previews(plan: Plan, name: str) -> list[Task]:
    return _checks(plan, plan.config.experiments[name].bundle, lineage(plan.config, *plan.config.inputs(name)))


def _report(plan: Plan, of: Result, function: str, arguments: Any, previews: list[Task], names: Any) -> Result:
    path = Path(f"{RESULTS / 'reports' / of.path.relative_to(RESULTS)}.html")
    identity = [of.digest, plan.templates(), names, [task.digest for task in previews]]
    return plan.result(f"{of.rule}_report", path, function, arguments, identity, {of.rule: [of], "previews": previews})


def _checks(plan: Plan, bundle: str, features: list[str]) -> list[Task]:
    if not (name := _checked(plan, features)):
        return []
    line = lineage(plan.config, name)
    found = {stage: _of_stage(plan, line, stage) for stage in ("apex", "crop")}
    inputs = {stage: names[-1] for stage, names in found.items() if names} or {"landmarks": name}
    tasks = zip(*(plan.bundled(bundle, feature) for feature in inputs.values()), strict=True)
    stage = _stage("Onset" if "landmarks" in inputs else "Checks")
    return [_preview(plan, stage, dict(zip(inputs, parents, strict=True))) for parents in tasks]


def _tile(plan: Plan, task: Task) -> Task:
    of = task.stage.model_dump(mode="json", by_alias=True, exclude={"sources"})
    return _preview(plan, _stage("Tile", of=of), {"feature": task})


def _stage(name: str, **settings: Any) -> Stage:
    return find_stage(f"{PREVIEWS}:{name}")(stage=f"{PREVIEWS}:{name}", **settings)


def _preview(plan: Plan, stage: Stage, parents: dict[str, Task]) -> Task:
    first = next(iter(parents.values()))
    return plan.task("preview", f"the preview of {first.name}", stage, first.dataset, first.output.stem, parents)


def _of_stage(plan: Plan, features: list[str], stage: str) -> list[str]:
    return [name for name in features if plan.config.features[name].stage == stage]


def _checked(plan: Plan, features: list[str]) -> str | None:
    """The feature whose frames are checked: the first apex, or failing that the first crop or landmarks."""
    return next((name for stage in ("apex", "crop", "landmarks") for name in _of_stage(plan, features, stage)), None)
