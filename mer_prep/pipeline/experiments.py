"""The job of an experiment: a command line for the trainer, and a digest of what its scores depend on."""

import json
from typing import Any, NamedTuple

from mer_cache._shared.hashes import digest
from mer_prep.config import Config
from mer_prep.pipeline.code import code_digest
from mer_prep.pipeline.job import Job
from mer_prep.pipeline.paths import RESULTS, STATE


class Trainer(NamedTuple):
    """How an experiment is run: the command's function, the modules that make its result, and their environment.

    `identity` is all else that the scores depend on, apart from the bundle: the full settings, and a plug-in's code.
    """

    function: str
    modules: list[str]
    environment: str
    identity: Any
    downloads: tuple[str, ...] = ()  # each a `module:function` that leaves weights in the folder that it is given


def experiment_job(name: str, config: Config, trainer: Trainer, bundle: Job) -> Job:
    experiment, output = config.experiments[name], RESULTS / "experiments" / name
    options = experiment.model_dump(include={"method", "feature", "task", "protocol", "seeds"}, exclude_none=True)
    # Snakemake empties the output folder before a run, so finished folds are kept elsewhere.
    options |= {"out": output, "scratch": STATE / "folds", "device": config.device, "weights": config.weights}
    words = [f"--{key}={value}" for key, value in options.items()]
    words += [f"--set={key}={_word(value)}" for key, value in experiment.set.items()]
    identity = digest([trainer.identity, bundle.digest, code_digest(trainer.modules)])
    arguments = {"argv": ["loso", bundle.output, *words]}
    return Job(output, identity, trainer.function, arguments, [bundle], environment=trainer.environment)


def _word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
