from mer_prep.config.features import STAGES
from mer_prep.pipeline.experiments import Trainer
from mer_prep.pipeline.wiring import Pipeline
from mer_train.catalog import METHODS, find_method, method_sources
from mer_train.request import check_request


def trainer(asked):
    request = check_request(asked.method, asked.feature, asked.task, asked.protocol, asked.seeds, asked.set)
    method = find_method(request.method)
    environment = "torch" if method.network else "light"
    identity = [vars(request), method_sources(request.method)]
    pretrained = request.method in METHODS and request.settings.get("init") == "imagenet"
    downloads = ("mer_train.resnet:provide",) if pretrained else ()
    return Trainer("mer_train.cli:main", ["mer_train.experiment", method.module], environment, identity, downloads)


pipeline = Pipeline(workflow, config, trainer)


wildcard_constraints:
    dataset=pipeline.names("datasets"),
    bundle=pipeline.names("bundles"),
    experiment=pipeline.names("experiments"),
    subject=r"[\w.-]+",
