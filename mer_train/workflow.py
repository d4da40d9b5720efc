"""What the workflow needs to know about an experiment in order to plan it. Nothing heavy is imported."""

from pathlib import Path
from typing import Any, NamedTuple

from mer_cache._shared.code_hash import Code
from mer_cache._shared.weights import Weights
from mer_train.methods.requirements import code_with_method, weights_of
from mer_train.request import check_request

AFFECTS_RESULTS = False

# The function that an experiment's job calls. A task's map of labels and the values to search are passed as JSON.
COMMAND = "mer_train.cli:main"
COMPARISON = "mer_train.evaluation.comparison_tables"  # the module that makes a grid's table


class Description(NamedTuple):
    """The result depends on `identity`, `code` and the contents of `weights`, beside the features and the seeds.

    A `network` needs torch, and uses a GPU if it has one.
    """

    identity: dict[str, Any]
    code: Code
    network: bool
    weights: list[Weights]


def describe(weights_folder: str | Path, **asked: Any) -> Description:
    """`asked` are the arguments of `check_request`. A plug-in's code is looked for on `sys.path`, and is not run."""
    request = check_request(**asked)
    return Description(
        request.identity,
        code_with_method("mer_train.experiment", request.method),
        request.network,
        weights_of(request.method, request.candidates, Path(weights_folder)),
    )
