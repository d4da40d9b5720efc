"""What an experiment asks for, checked, and apart from that the means that it may use."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mer_train.catalog import Settings, resolve_settings
from mer_train.errors import ExperimentError, check_choice
from mer_train.protocols import PROTOCOLS
from mer_train.tasks import TASKS


@dataclass(frozen=True)
class Request:
    """With the bundle and the code, this is all that the predictions depend on."""

    method: str
    feature: str
    task: str | None
    protocol: str
    seeds: int
    settings: Settings


@dataclass(frozen=True)
class Means:
    """`workers` is None for as many as suit the device. `weights` is a folder to look in before a download."""

    device: str = "cpu"
    workers: int | None = 1
    threads: int = 1
    scratch: Path | None = None
    weights: Path | None = None


def check_request(
    method: str, feature: str, task: str | None, protocol: str, seeds: int, given: Mapping[str, Any]
) -> Request:
    settings = resolve_settings(method, given)
    if task is not None:
        check_choice("task", task, TASKS)
    check_choice("protocol", protocol, PROTOCOLS)
    if seeds < 1:
        raise ExperimentError("an experiment takes at least one seed.")
    return Request(method, feature, task, protocol, seeds, settings)
