from mer_cache._shared.plugins import allow_working_folder
from mer_prep.config.features import STAGES
from mer_prep.pipeline.experiments import Trainer
from mer_prep.pipeline.wiring import Pipeline
from mer_train.workflow import describe

allow_working_folder()


def trainer(asked):
    found = describe(asked.method, asked.feature, asked.task, asked.protocol, asked.seeds, asked.set, ".")
    identity = [found.identity, asked.feature, asked.seeds, found.code.digest]
    return Trainer("mer_train.cli:main", [], "torch" if found.network else "light", identity)


pipeline = Pipeline(workflow, config, trainer)


wildcard_constraints:
    dataset=pipeline.names("datasets"),
    bundle=pipeline.names("bundles"),
    experiment=pipeline.names("experiments"),
    subject=r"[\w.-]+",
