"""What the workflow needs to know about an experiment in order to plan it. Nothing heavy is imported."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mer_cache._shared.code_hash import Code
from mer_cache._shared.weights import Weights
from mer_train.methods.requirements import code_with_method, is_network, weights_of
from mer_train.request import check_request

AFFECTS_RESULTS = False

COMMAND = "mer_train.cli:main"  # which an experiment's job calls
COMPARISON = "mer_train.evaluation.compare"  # the module that makes a grid's table


class Description(NamedTuple):
    """The result depends on `identity`, `code` and the contents of `weights`, beside the feature and the seeds.

    `identity` has the method, task, protocol and full settings. A `network` needs torch, and uses a GPU if it has one.
    """

    identity: dict[str, Any]
    code: Code
    network: bool
    weights: list[Weights]


def describe(
    method: str,
    feature: str,
    task: str | None,
    protocol: str,
    seeds: int,
    settings: Mapping[str, Any],
    weights_folder: str | Path,
) -> Description:
    """Raises `InputError` for a bad request. A plug-in's code is looked for on `sys.path`, and is not run."""
    request = check_request(method, feature, task, protocol, seeds, settings)
    return Description(
        request.identity,
        code_with_method("mer_train.experiment", method),
        is_network(method),
        weights_of(method, request.settings, Path(weights_folder)),
    )
