"""From a configuration to jobs. A job's digest includes its inputs' digests, so a change flows downstream."""

import json
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

from mer_cache._shared.code_hash import Code, code_of
from mer_cache._shared.errors import InputError, suggest
from mer_cache._shared.hashes import digest
from mer_cache._shared.weights import Weights
from mer_prep.config.load import lineage
from mer_prep.config.schema import Config, Synthetic
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.overview import problems
from mer_prep.pipeline import store
from mer_prep.pipeline.bundle_config import rebuilding_config
from mer_prep.pipeline.file_hashes import FileHashes, state_of
from mer_prep.pipeline.jobs import Download, Job, Result, Task, Watched, marker
from mer_prep.pipeline.paths import RESULTS, STATE, file_name, raw_folder, workflow_folder
from mer_prep.stages.base import Stage
from mer_prep.stages.registry import rule_name


def once(build: Callable[..., Any]) -> Callable[..., Any]:
    """Remember a function's results for the life of its plan."""

    @wraps(build)
    def remembered(plan: "Plan", *key: Any) -> Any:
        if (build, key) not in plan.built:
            plan.built[build, key] = build(plan, *key)
        return plan.built[build, key]

    return remembered


class Plan:
    """`jobs` has those that were asked for so far, by their outputs. With `conda`, environments count in digests."""

    def __init__(self, config: Config, conda: bool = False) -> None:
        self.config, self.conda = config, conda
        self.built: dict[tuple[Any, ...], Any] = {}
        self.jobs: dict[str, Any] = {}
        self.datasets: dict[str, list[Clip]] = {}
        self.hashes = FileHashes(STATE / "contents.json")

    def clips(self, dataset: str) -> list[Clip]:
        if dataset not in self.datasets:
            try:
                self.datasets[dataset] = self.config.datasets[dataset].read(dataset)
            except (InputError, OSError) as error:
                raise InputError(f"datasets.{dataset}: {error}") from error
        return self.datasets[dataset]

    @once
    def subjects(self, dataset: str) -> dict[str, list[Clip]]:
        """The usable clips, by their subject's file name. Sorting the sheet does not change them."""
        subjects: dict[str, list[Clip]] = {}
        for clip in sorted(self.clips(dataset), key=lambda clip: clip.name):
            if clip.usable:
                subjects.setdefault(file_name(clip.subject), []).append(clip)
        return subjects

    def bundled(self, bundle: str, feature: str) -> list[Task]:
        """A feature's task for each subject of a bundle."""
        datasets = self.config.bundles[bundle].datasets
        return [self.feature(dataset, feature, subject) for dataset in datasets for subject in self.subjects(dataset)]

    @once
    def feature(self, dataset: str, name: str, subject: str) -> Task:
        if subject not in self.subjects(dataset):
            raise InputError(f"{dataset} has no subject {subject!r}. {suggest(subject, self.subjects(dataset))}")
        stage = self.config.features[name]
        parents = {key: self.feature(dataset, parent, subject) for key, parent in stage.parents().items()}
        return self.task(rule_name(stage.stage), name, stage, dataset, subject, parents)

    def task(self, rule: str, name: str, stage: Stage, dataset: str, subject: str, parents: dict[str, Task]) -> Task:
        """No name of a feature is in its digest, so equal work is done once."""
        clips, watched = self.subjects(dataset)[subject], Watched()
        needs = stage.needs(clips, self.config.weights)
        modules = ("mer_prep.stages.runner", type(stage).__module__, *needs.modules)
        code = self.code(modules, "" if rule == "preview" else "preview")
        environment = needs.environment or ("torch" if "torch" in code.libraries else "light")
        weights = {str(file.path): self._identity(file) for file in needs.weights}
        inputs: dict[str, list[Job]] = {key: parent.to_read() for key, parent in parents.items()}
        inputs["weights"] = self._missing(needs.weights)

        given = {clip.clip_id: stage.given(clip) for clip in clips}
        if not isinstance(self.config.datasets[dataset], Synthetic):
            contents = self.hashes.identify(given, watched)
        elif (contents := json.dumps(given, default=str)).count(str(raw_folder(dataset))):
            # Its files may not exist yet, and the job that makes them vouches for their contents.
            inputs["raw"] = [raw := self.synthesis(dataset, subject)]
            contents += raw.digest
        how = [type(stage).__name__, stage.settings(), code.digest, [*weights.values()], self._pinned(environment)]
        step = digest([how, {key: parent.step for key, parent in parents.items()}])
        whole = digest([step, contents, {key: parent.digest for key, parent in parents.items()}])
        task = Task(
            rule=rule,
            output=store.entry(rule, whole) / f"{subject}.h5",
            environment=environment,
            inputs=inputs,
            name=name,
            dataset=dataset,
            digest=whole,
            step=step,
            code=code.digest,
            stage=stage,
            clips=given,
            parents=parents,
            weights=weights,
            watched=watched | self._states(*code.files),
            quick=needs.quick and environment == "light",
        )
        return self.jobs.setdefault(str(task.output), task)

    @once
    def download(self, weights: Weights | None, environment: str = "light") -> Download:
        name = f"{file_name(weights.path.name)}-{digest(str(weights.path))[:8]}" if weights else environment
        job = Download(rule="weights", output=STATE / f"weights/{name}.done", environment=environment, weights=weights)
        return self.jobs.setdefault(str(job.output), job)

    @once
    def synthesis(self, dataset: str, subject: str) -> Result:
        settings = self.config.datasets[dataset].model_dump(include={"clips", "frames", "seed"})
        settings["subject"] = int(subject.removeprefix("s"))
        function = "mer_prep.datasets.synthetic.layouts:write_subject"
        return self.result("synthesize", raw_folder(dataset) / subject, function, settings, settings, {})

    @once
    def working_file(self, dataset: str, name: str, subject: str) -> Result:
        task, path = self.feature(dataset, name, subject), RESULTS / dataset / name / f"{subject}.h5"
        function = "mer_prep.pipeline.bundling:copy_working_file"
        return self.result("working_file", path, function, {"file": task}, task.digest, {"feature": [task]})

    @once
    def bundle(self, name: str) -> Result:
        bundle = self.config.bundles[name]
        clips = [clip for dataset in bundle.datasets for clip in self.clips(dataset)]
        if all(clip.excluded for clip in clips):
            raise InputError(f"bundles.{name}: all of its clips are excluded.")
        files = {feature: self.bundled(name, feature) for feature in bundle.features}
        arguments = {
            "clips": [clip.row() for clip in clips],
            "problems": problems(clips),
            "config": rebuilding_config(self.config, name, self.datasets),
            "features": [self._described(name, feature) for feature in bundle.features],
        }
        identity = [arguments, [[task.digest for task in tasks] for tasks in files.values()]]
        inputs = {"features": [job for tasks in files.values() for task in tasks for job in task.to_read()]}
        function, path = "mer_prep.pipeline.bundling:build_bundle", RESULTS / "bundles" / name
        return self.result("bundle", path, function, arguments | {"files": files}, identity, inputs)

    def _described(self, bundle: str, name: str) -> dict[str, Any]:
        """What a bundle says of a feature. The working files add the weights and libraries of each of its `steps`."""
        recipe, last = [], None
        for feature in lineage(self.config, name):
            stage, tasks = self.config.features[feature], self.bundled(bundle, feature)
            code = ", ".join(sorted({task.code for task in tasks}))
            step = {"feature": feature, "stage": stage.stage, "settings": stage.settings(), "code": code}
            step |= {"from": stage.parents()} if [*stage.parents().values()] not in ([], [last]) else {}
            recipe.append(step | {"steps": sorted({task.step for task in tasks})})
            last = feature
        keys = ("units", "shows_face", "extras", "step_extras")
        return {"name": name, "recipe": recipe} | {key: getattr(self.config.features[name], key) for key in keys}

    def folds(self, experiment: str) -> Path:
        """The folder of its finished folds, which experiments of one method on the same clips and feature share."""
        asked = self.config.experiments[experiment]
        files = [task.digest for task in self.bundled(asked.bundle, asked.feature)]
        return store.entry("folds", digest([asked.method, self.bundle(asked.bundle).arguments["clips"], files]))

    @once
    def experiment(self, name: str, trainer: Any) -> Result:
        """`trainer` is the module `mer_train.workflow`, which is passed in because this package does not import it."""
        asked, described = self.config.experiments[name], self.described(name, trainer)
        bundle = self.bundle(asked.bundle)
        options = asked.model_dump(include={"method", "feature", "task", "protocol", "seeds"}, exclude_none=True)
        options |= {"scratch": self.folds(name), "device": self.config.device, "weights": self.config.weights}
        words = ["loso", str(bundle.path), *(f"--{key}={value}" for key, value in options.items())]
        words += [f"--set={k}={v if isinstance(v, str) else json.dumps(v, default=str)}" for k, v in asked.set.items()]
        # Its scores do not depend on the bundle's config, which names the sheet.
        contents = [bundle.arguments[key] for key in ("clips", "features")], self.folds(name).name
        identity = [described.identity, described.code.digest, asked.feature, asked.seeds, contents]
        identity += [[task.digest for task in tasks] for tasks in bundle.arguments["files"].values()]
        identity += map(self._identity, described.weights)
        function, arguments = "mer_prep.pipeline.training:train", {"command": trainer.COMMAND, "words": words}
        path, environment = RESULTS / "experiments" / name, "torch" if described.network else "light"
        inputs = {"bundle": [bundle], "weights": self._missing(described.weights)}
        result = self.result("experiment", path, function, arguments, identity, inputs, environment)
        result.watched |= self._states(*described.code.files)
        return result

    @once
    def described(self, experiment: str, trainer: Any) -> Any:
        asked = self.config.experiments[experiment]
        try:
            request = asked.method, asked.feature, asked.task, asked.protocol, asked.seeds, asked.set
            return trainer.describe(*request, self.config.weights)
        except InputError as error:
            raise InputError(f"experiments.{experiment}: {error}") from error

    def result(
        self,
        rule: str,
        path: Path,
        function: str,
        arguments: dict[str, Any],
        identity: Any,
        inputs: dict[str, Any],
        environment: str = "light",
    ) -> Result:
        """What `function` makes at `path`, which depends on `identity` and on that function's code."""
        code = self.code((function.partition(":")[0],), "preview")
        self.jobs[str(marker(path))] = result = Result(
            rule=rule,
            output=marker(path),
            environment=environment,
            inputs=inputs,
            path=path,
            digest=digest([identity, code.digest, self._pinned(environment)]),
            function=function,
            arguments=arguments,
            watched=dict(self._states(*code.files)),
        )
        return result

    @once
    def code(self, modules: Sequence[str], without: str) -> Code:
        return code_of(modules, without)

    @once
    def _states(self, *files: Path) -> Watched:
        return {str(file): state_of(file) for file in files}

    def _missing(self, weights: Sequence[Weights]) -> list[Job]:
        return [self.download(file) for file in weights if not file.path.is_file()]

    @once
    def _identity(self, weights: Weights) -> str:
        """The start of its SHA-256, which for a published file is the same before and after its download."""
        found = self.hashes.identify(weights.path, {}) or weights.pin
        return weights.pin if weights.pin and found.startswith(weights.pin) else found

    @once
    def _pinned(self, environment: str) -> Any:
        files = sorted((workflow_folder() / "envs").glob(f"{environment}.*")) if self.conda else []
        return self.hashes.identify(files, {})
