"""The job of an experiment: a command line for the trainer, and a digest of what its scores depend on."""

from typing import NamedTuple

from mer_prep.config import Config
from mer_prep.hashing import digest
from mer_prep.paths import RESULTS
from mer_prep.planning.code import code_digest
from mer_prep.planning.contents import Contents
from mer_prep.planning.job import Job


class Trainer(NamedTuple):
    """How an experiment is run: the command's function, the modules that it loads, and their environment."""

    function: str
    modules: list[str]
    environment: str


def experiment_job(name: str, config: Config, trainer: Trainer, bundle: Job, contents: Contents) -> Job:
    experiment, output = config.experiments[name], RESULTS / "experiments" / name
    options = experiment.model_dump(include={"method", "feature", "task", "seeds"}, exclude_none=True)
    words = [f"--{key}={value}" for key, value in options.items()]
    words += [f"--set={key}={value}" for key, value in sorted(experiment.set.items())]
    command = ["loso", bundle.output, *words, f"--out={output}", f"--device={config.device}"]
    identity = digest([words, bundle.digest, code_digest(trainer.modules)])
    return Job(output, identity, trainer.function, {"argv": command}, [bundle], environment=trainer.environment)
