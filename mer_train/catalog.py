"""The methods and their settings. It imports no model, so a config can be checked at once."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from mer_train.errors import ExperimentError, check_choice
from mer_train.tasks import TASKS

Settings = dict[str, Any]


class Method(NamedTuple):
    """`module` has two functions.

    `prepare(array, settings)` turns one clip's feature into the model's input. It sees no other clip and no label.
    `fit(inputs, labels, classes, settings, seed, device)` returns a function from inputs to probabilities.
    """

    module: str
    defaults: Settings
    network: bool


METHODS = {
    "svm": Method("mer_train.methods.svm", {"size": 28, "c": 10.0}, network=False),
    "ststnet": Method("mer_train.methods.ststnet", {"epochs": 800, "rate": 5e-5, "batch": 256}, network=True),
}


def resolve_settings(method: str, given: Mapping[str, Any]) -> Settings:
    """The method's defaults with `given` over them, each as its default's type."""
    settings = dict(METHODS[method].defaults)
    for key, value in given.items():
        check_choice(f"{method} setting", key, settings)
        kind = type(settings[key])
        try:
            settings[key] = kind(str(value))
        except ValueError:
            settings[key] = math.nan
        if not 0 < settings[key] < math.inf:
            raise ExperimentError(f"{key} must be a {'whole ' * (kind is int)}number above 0, not {value!r}.")
    return settings


def check_experiment(method: str, task: str | None, given: Mapping[str, Any]) -> Method:
    check_choice("method", method, METHODS)
    if task is not None:
        check_choice("task", task, TASKS)
    resolve_settings(method, given)
    return METHODS[method]
