"""What an experiment asks for, and the resources that it may use."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.plugins import is_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.tasks import TASKS
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.methods.registry import Settings, resolve_settings

AFFECTS_RESULTS = False


@dataclass(frozen=True)
class Request:
    """With the bundle and the code, this is all that the predictions depend on."""

    method: str
    feature: str
    task: str | None
    protocol: str
    seeds: int
    settings: Settings

    @property
    def identity(self) -> dict[str, Any]:
        """What a fold depends on. The feature counts by its contents, and each seed has folds of its own."""
        return {"method": self.method, "task": self.task, "protocol": self.protocol, "settings": self.settings}


@dataclass(frozen=True)
class Resources:
    """`workers` is None for as many as suit the device. `weights` is the folder that holds or receives them."""

    device: str = "cpu"
    workers: int | None = 1
    threads: int = 1
    scratch: Path | None = None
    weights: Path = DEFAULT_FOLDER


def check_request(
    method: str, feature: str, task: str | None, protocol: str, seeds: int, given: Mapping[str, Any]
) -> Request:
    settings = resolve_settings(method, given)
    if task is not None:
        check_choice("task", task, TASKS)
    check_choice("protocol", protocol, PROTOCOLS)
    if seeds < 1:
        raise InputError("an experiment takes at least one seed.")
    return Request(method, feature, task, protocol, seeds, settings)


def check_trust(method: str, trusted: str | None, origin: Path) -> None:
    """A file may come from anyone, and must not choose the code that is run."""
    if is_plugin(method) and method != trusted:
        raise InputError(
            f"{origin} was made with {method!r}, which would be imported and called with the settings saved there. "
            "If you trust both, give that name with --trust."
        )
