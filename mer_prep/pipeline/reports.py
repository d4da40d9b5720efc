"""The jobs of the reports. They read only features that their bundle needs anyway."""

from pathlib import Path
from typing import Any

from mer_cache._shared.errors import check_choice
from mer_prep.config.load import lineage
from mer_prep.pipeline.job import Job
from mer_prep.pipeline.paths import RESULTS
from mer_prep.pipeline.plan import Plan, make_job, once
from mer_prep.report import TEMPLATES
from mer_prep.report.shelf import is_fresh

REPORTS = RESULTS / "reports"


def target_reports(plan: Plan) -> list[Job]:
    """One for each target, and one for the bundle of each experiment among them."""
    config = plan.config
    experiments = [name for name in config.targets if name in config.experiments]
    bundles = [name for name in config.targets if name in config.bundles]
    bundles += [config.experiments[name].bundle for name in experiments]
    reports = [bundle_report(plan, name) for name in dict.fromkeys(bundles)]
    return reports + [experiment_report(plan, name) for name in experiments]


@once
def bundle_report(plan: Plan, name: str) -> Job:
    bundle, features = plan.config.bundles[name], plan.config.features
    used = _ancestry(plan, bundle.features)
    checked = _checked(plan, used)
    # The checks show the crop, and an apex that was taken from it.
    shown = {checked} if features[checked].parent_name() in _of_stage(plan, used, "crop") else set()
    pictured = [feature for feature in used if features[feature].stage not in ("landmarks", "crop")]
    subjects = _subjects(plan, name)
    checks = [_checks(plan, *subject, checked) for subject in subjects]
    tiles = {f: [_tiles(plan, *subject, f) for subject in subjects] for f in pictured if f not in shown}
    arguments = {
        "bundle": plan.bundle(name).output,
        "checks": [job.order for job in checks],
        "tiles": {feature: [job.order for job in jobs] for feature, jobs in tiles.items()},
        "flows": _of_stage(plan, used, "flow"),
    }
    previews = checks + [job for jobs in tiles.values() for job in jobs]
    return _report(plan, plan.bundle(name), "mer_prep.report.bundle:write_bundle_report", arguments, previews)


@once
def experiment_report(plan: Plan, name: str) -> Job:
    experiment = plan.config.experiments[name]
    check_choice("feature", experiment.feature, plan.config.features, f"experiments.{name}.feature")
    checked = _checked(plan, _ancestry(plan, [experiment.feature]))
    checks = [_checks(plan, *subject, checked) for subject in _subjects(plan, experiment.bundle)]
    arguments = {
        "experiment": plan.experiment(name).output,
        "bundle": experiment.bundle,
        "checks": [job.order for job in checks],
    }
    return _report(plan, plan.experiment(name), "mer_prep.report.experiment:write_experiment_report", arguments, checks)


def _report(plan: Plan, result: Job, function: str, arguments: dict[str, Any], previews: list[Job]) -> Job:
    output = REPORTS / f"{result.output.relative_to(RESULTS)}.html"
    templates = plan.contents.identify(sorted(TEMPLATES.iterdir()))
    job = make_job(output, function, arguments, [templates, [preview.digest for preview in previews]], [result])
    # Working files that were deleted are not made again for the sake of a preview that is still good.
    job.inputs += [feature for preview in previews if not is_fresh(preview) for feature in preview.inputs]
    return job


@once
def _checks(plan: Plan, dataset: str, subject: str, name: str) -> Job:
    output, line = _preview(dataset, name, "checks", subject), lineage(plan.config, name)
    inputs = {
        stage: plan.feature(dataset, feature, subject)
        for stage in ("crop", "apex")
        for feature in _of_stage(plan, line, stage)
    }
    if inputs:
        arguments = {"apex": None} | {stage: job.output for stage, job in inputs.items()}
        return make_job(output, "mer_prep.report.previews:write_checks", arguments, [], list(inputs.values()))
    landmarks = plan.feature(dataset, name, subject)
    given = {"feature": landmarks.output, "clips": landmarks.arguments["clips"]}
    return make_job(output, "mer_prep.report.previews:write_landmarks", given, [], [landmarks])


@once
def _tiles(plan: Plan, dataset: str, subject: str, name: str) -> Job:
    feature = plan.feature(dataset, name, subject)
    arguments = {"feature": feature.output, "stage": plan.config.features[name].stage}
    output = _preview(dataset, name, "tiles", subject)
    return make_job(output, "mer_prep.report.previews:write_tiles", arguments, [], [feature])


def _preview(dataset: str, feature: str, kind: str, subject: str) -> Path:
    return REPORTS / "previews" / dataset / feature / kind / f"{subject}.jsonl"


def _subjects(plan: Plan, bundle: str) -> list[tuple[str, str]]:
    return [
        (dataset, subject) for dataset in plan.config.bundles[bundle].datasets for subject in plan.subjects(dataset)
    ]


def _ancestry(plan: Plan, features: list[str]) -> list[str]:
    return list(dict.fromkeys(ancestor for name in features for ancestor in lineage(plan.config, name)))


def _of_stage(plan: Plan, features: list[str], stage: str) -> list[str]:
    return [name for name in features if plan.config.features[name].stage == stage]


def _checked(plan: Plan, features: list[str]) -> str:
    """The feature whose frames are checked: the first apex, or failing that the first crop or landmarks."""
    return next(name for stage in ("apex", "crop", "landmarks") for name in _of_stage(plan, features, stage))
