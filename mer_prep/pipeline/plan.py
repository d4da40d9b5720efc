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
from mer_prep.config.schema import Config, Spotted, Synthetic
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.recordings import Recording
from mer_prep.datasets.spotted import to_spot
from mer_prep.pipeline import store
from mer_prep.pipeline.file_hashes import FileHashes, state_of
from mer_prep.pipeline.jobs import Download, Job, Result, Spot, Task, Watched, marker
from mer_prep.pipeline.paths import STATE, file_name, raw_folder, workflow_folder
from mer_prep.report import TEMPLATES
from mer_prep.spotting.results.stored import NAME, Found, read_found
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
    """`jobs` has the jobs that were requested so far, by output. With `conda`, digests include the environments.

    While any recording is `unspotted`, the plan is only an outline. The plan that is made after spotting is `final`.
    """

    def __init__(self, config: Config, conda: bool = False, final: bool = False) -> None:
        self.config, self.conda, self.final = config, conda, final
        self.built: dict[tuple[Any, ...], Any] = {}
        self.jobs: dict[str, Any] = {}
        self.datasets: dict[str, list[Clip]] = {}
        self.recordings: dict[str, list[Recording]] = {}
        self.spots: dict[tuple[str, str], Spot] = {}  # by dataset and recording
        self.hashes = FileHashes(STATE / "contents.json")

    def clips(self, dataset: str) -> list[Clip]:
        if dataset not in self.datasets:
            try:
                self.datasets[dataset] = self._read(dataset)
            except (InputError, OSError) as error:
                raise InputError(f"datasets.{dataset}: {error}") from error
        return self.datasets[dataset]

    def _read(self, name: str) -> list[Clip]:
        if not isinstance(dataset := self.config.datasets[name], Spotted):
            return dataset.read(name)
        self.recordings[name] = recordings = dataset.recordings()
        found: dict[str, Found | None] = {}
        for recording in to_spot(name, recordings, dataset.exclude):
            try:
                self.spots[name, recording.name] = job = self._spot(name, dataset, recording)
                found[recording.name] = read_found(job.output) if job.is_done else None
            except (InputError, OSError) as error:
                found[recording.name] = Found(str(error))
        return dataset.clips(name, recordings, found)

    def _spot(self, name: str, dataset: Spotted, recording: Recording) -> Spot:
        spotting = dataset.spotting(self.config.weights)
        code = self.code(("mer_prep.stages.spot", *spotting.own_modules), "")
        environment = "torch" if "torch" in code.libraries else "light"
        how = [code.digest, [*map(self.identity, spotting.weights)], self._pinned(environment)]
        whole, arguments = spotting.request(recording, self.hashes, how)
        arguments["watched"] |= self.states(*code.files)
        job = Spot(
            rule="spot",
            output=store.entry("spot", whole) / NAME,
            environment=environment,
            inputs={"weights": self.missing(spotting.weights)},
            name=recording.name,
            dataset=name,
            arguments=arguments,
            tried=self.final,
        )
        return self.jobs.setdefault(str(job.output), job)

    @property
    def unspotted(self) -> list[Spot]:
        return [job for job in dict.fromkeys(self.spots.values()) if not job.is_done]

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
        """The digest does not include the feature's name, so equal work is done only once."""
        clips, watched = self.subjects(dataset)[subject], Watched()
        needs = stage.requirements(clips, self.config.weights)
        modules = ("mer_prep.stages.runner", type(stage).__module__, *needs.modules)
        code = self.code(modules, "" if rule == "preview" else "preview")
        environment = needs.environment or ("torch" if "torch" in code.libraries else "light")
        weights = {str(file.path): self.identity(file) for file in needs.weights}
        inputs: dict[str, list[Job]] = {key: parent.to_read() for key, parent in parents.items()}
        inputs["weights"] = self.missing(needs.weights)

        given = {clip.clip_id: stage.clip_inputs(clip) for clip in clips}
        if isinstance(self.config.datasets[dataset], Synthetic):
            # Its files may not exist yet, so the digest of the job that makes them stands for their contents.
            contents = json.dumps(given, default=str)
            if str(raw_folder(dataset)) in contents:
                inputs["raw"] = [raw := self.synthesis(dataset, subject)]
                contents += raw.digest
            if not stage.inputs:  # A correction's landmarks are the user's own file.
                corrected = [clip.landmarks for clip in clips if clip.landmarks and "landmarks" in clip.corrected]
                contents += "".join(map(str, self.hashes.identify(corrected, watched)))
        else:
            contents = self.hashes.identify(given, watched)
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
            watched=watched | self.states(*code.files),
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
        """The job in which `function` writes `path`. Its digest covers `identity` and the function's code."""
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
            watched=dict(self.states(*code.files)),
        )
        return result

    @once
    def code(self, modules: Sequence[str], without: str) -> Code:
        return code_of(modules, without, self.hashes.scans)

    @once
    def states(self, *files: Path) -> Watched:
        return {str(file): state_of(file) for file in files}

    def templates(self) -> Any:
        return self.hashes.identify(sorted(TEMPLATES.iterdir()), {})

    def missing(self, weights: Sequence[Weights]) -> list[Job]:
        return [self.download(file) for file in weights if not file.path.is_file()]

    @once
    def identity(self, weights: Weights) -> str:
        """The start of the file's SHA-256. For a published file, it is the same before and after the download."""
        found = self.hashes.identify(weights.path, {}) or weights.pin
        return weights.pin if weights.pin and found.startswith(weights.pin) else found

    @once
    def _pinned(self, environment: str) -> Any:
        files = sorted((workflow_folder() / "envs").glob(f"{environment}.*")) if self.conda else []
        return self.hashes.identify(files, {})
