"""From a configuration to jobs. A job's digest includes its inputs' digests, so a change flows downstream."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError, suggest
from mer_cache._shared.hashes import digest
from mer_cache._shared.weights import Weights
from mer_prep.config import Config
from mer_prep.config.experiments import Experiment
from mer_prep.config.models import Synthetic
from mer_prep.datasets.clips import Clip
from mer_prep.pipeline.code import code_digest
from mer_prep.pipeline.contents import Contents
from mer_prep.pipeline.datasets import problems, read_clips
from mer_prep.pipeline.experiments import Trainer, experiment_job
from mer_prep.pipeline.job import Job
from mer_prep.pipeline.paths import RESULTS, STATE, file_name, raw_folder
from mer_prep.pipeline.rebuilding import rebuilding_config


def once(build: Callable[..., Any]) -> Callable[..., Any]:
    """Remember a method's results for the life of its plan."""

    @wraps(build)
    def remembered(plan: "Plan", *key: Any) -> Any:
        if (build, key) not in plan.built:
            plan.built[build, key] = build(plan, *key)
        return plan.built[build, key]

    return remembered


class Plan:
    """`trainer` checks an experiment. It is passed in because this package does not know the models."""

    def __init__(self, config: Config, trainer: Callable[[Experiment], Trainer]) -> None:
        self.config = config
        self.built: dict[tuple[Any, ...], Any] = {}
        self.datasets: dict[str, list[Clip]] = {}  # those that the jobs so far have needed
        self.contents = Contents(STATE / "contents.json")
        self.trainers = {}
        for name, experiment in config.experiments.items():
            try:
                self.trainers[name] = trainer(experiment)
            except ValueError as error:
                raise InputError(f"experiments.{name}: {error}") from error
        if not config.targets:
            raise InputError("targets: there is nothing to make. Add a bundle with your dataset and its features.")

    def targets(self) -> list[Job]:
        names = self.config.targets
        bundles = [self.bundle(name) for name in names if name in self.config.bundles]
        return bundles + [self.experiment(name) for name in names if name in self.config.experiments]

    def jobs(self) -> list[Job]:
        return [job for job in self.built.values() if isinstance(job, Job)]

    def clips(self, dataset: str) -> list[Clip]:
        if dataset not in self.datasets:
            self.datasets[dataset] = read_clips(self.config, dataset)
        return self.datasets[dataset]

    @once
    def subjects(self, dataset: str) -> dict[str, list[Clip]]:
        """The usable clips, by their subject's file name. Sorting the sheet does not change them."""
        subjects: dict[str, list[Clip]] = {}
        for clip in sorted(self.clips(dataset), key=lambda clip: clip.name):
            if clip.usable:
                subjects.setdefault(file_name(clip.subject), []).append(clip)
        return subjects

    @once
    def synthesis(self, dataset: str, subject: str) -> Job:
        settings = self.config.datasets[dataset].model_dump(include={"clips", "frames", "seed"})
        settings["subject"] = int(subject.removeprefix("s"))
        return make_job(
            raw_folder(dataset) / subject, "mer_prep.datasets.synthetic.layouts:write_subject", settings, settings
        )

    def weights(self, name: str) -> Job:
        return next(job for job in self.jobs() if job.output == weights_note(name))

    @once
    def _weights(self, weights: Weights) -> Job:
        # The published file has the same identity before and after its download.
        found = self.contents.sha256(weights.path) if weights.path.is_file() else weights.pin
        identity = weights.pin if weights.pin and found.startswith(weights.pin) else found
        output = weights_note(f"{file_name(weights.path.name)}-{identity[:12]}")
        arguments = asdict(weights) | {"output": output}
        return Job(output, identity, "mer_cache._shared.weights:provide", arguments, needs_file=weights.path)

    @once
    def feature(self, dataset: str, name: str, subject: str) -> Job:
        subjects, feature = self.subjects(dataset), self.config.features[name]
        if subject not in subjects:
            raise InputError(f"{dataset} has no subject {subject!r}. {suggest(subject, subjects)}")
        needs = feature.needs(subjects[subject], self.config.weights)
        weights = [self._weights(file) for file in needs.weights]
        parent_name = feature.parent_name()
        parent = self.feature(dataset, parent_name, subject) if parent_name else None
        inputs = [parent] if parent else []

        given = {clip.clip_id: feature.given(clip) for clip in subjects[subject]}
        if isinstance(self.config.datasets[dataset], Synthetic):
            # Its files may not exist yet, and the job that makes them vouches for their contents.
            inputs.append(self.synthesis(dataset, subject))
            identity = json.dumps(given, default=str)
        else:
            identity = self.contents.identify(given)

        function = "mer_prep.stages.run:run_stage"
        code = code_digest([_module(function), _module(feature.implementation), *needs.modules])
        step = {"feature": name, "stage": feature.stage, "settings": feature.settings(), "code": code}
        arguments = {
            "stage": feature.implementation,
            "step": step,
            "clips": given,
            "parent": parent and parent.output,
            "weights": {str(job.needs_file): job.output for job in weights},
            "device": self.config.device,
        }
        output = RESULTS / dataset / name / f"{subject}.h5"
        job = make_job(output, function, arguments, [step, identity, [job.digest for job in weights]], inputs)
        job.weights, job.environment, job.tolerant = weights, needs.environment, True
        job.kind = digest([step, [file.digest for file in weights], self.config.device])[:16]
        return job

    @once
    def bundle(self, name: str) -> Job:
        bundle = self.config.bundles[name]
        clips = [clip for dataset in bundle.datasets for clip in self.clips(dataset)]
        if all(clip.excluded for clip in clips):
            raise InputError(f"bundles.{name}: all of its clips are excluded.")
        parts = {
            feature: [self.feature(d, feature, subject) for d in bundle.datasets for subject in self.subjects(d)]
            for feature in bundle.features
        }
        arguments = {
            "clips": [clip.row() for clip in clips],
            "features": {feature: [str(job.output) for job in jobs] for feature, jobs in parts.items()},
            "problems": problems(clips),
        }
        # The settings in it are in the inputs' digests already, and renaming a sheet is no reason to train again.
        config = {"config": rebuilding_config(self.config, name, self.datasets)}
        inputs = [job for jobs in parts.values() for job in jobs]
        return make_job(
            RESULTS / "bundles" / name, "mer_prep.pipeline.bundling:build_bundle", arguments | config, arguments, inputs
        )

    @once
    def experiment(self, name: str) -> Job:
        bundle = self.bundle(self.config.experiments[name].bundle)
        return experiment_job(name, self.config, self.trainers[name], bundle)


def make_job(
    output: Path, function: str, arguments: dict[str, Any], identity: Any, inputs: list[Job] | None = None
) -> Job:
    """A job whose result depends on `identity`, its inputs and its function's code."""
    inputs = inputs or []
    whole = digest([identity, [job.digest for job in inputs], code_digest([_module(function)])])
    return Job(output, whole, function, arguments | {"output": output}, inputs)


def _module(function: str) -> str:
    return function.partition(":")[0]


def weights_note(name: str) -> Path:
    return RESULTS / "weights" / f"{name}.json"
