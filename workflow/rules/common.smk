from mer_prep.config.features import STAGES
from mer_prep.planning.experiments import Trainer
from mer_prep.planning.wiring import Pipeline
from mer_train.catalog import check_experiment


def trainer(experiment):
    method = check_experiment(experiment.method, experiment.task, experiment.set)
    environment = "torch" if method.network else "light"
    return Trainer("mer_train.cli:main", ["mer_train.cli", method.module], environment)


pipeline = Pipeline(workflow, config, trainer)


wildcard_constraints:
    dataset=pipeline.names("datasets"),
    bundle=pipeline.names("bundles"),
    experiment=pipeline.names("experiments"),
    subject=r"[\w.-]+",
