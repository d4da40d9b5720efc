"""The checked description of an experiment, and the device, processes and folders that it runs with."""

import json
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.plugins import is_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.tasks import Task, check_task
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.methods.registry import METHODS, PASSED, find_method, resolve_settings
from mer_train.methods.requirements import is_network

AFFECTS_RESULTS = False

MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Request:
    """With the bundle and the code, this is all that the predictions depend on.

    `settings` leaves out the settings in `search`. `factory` is a user's class or function that was passed from Python.
    """

    method: str
    features: list[str]
    task: Task
    protocol: str
    seeds: int
    settings: dict[str, Any]
    search: dict[str, list[Any]]
    train: list[str]
    test: list[str]
    fold: str | None
    factory: Callable[..., Any] | None

    @property
    def identity(self) -> dict[str, Any]:
        """What a fold depends on. The features count by their contents, and each seed has folds of its own."""
        keys = ("method", "task", "protocol", "settings", "search", "train", "test")
        return {key: getattr(self, key) for key in keys}

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """The full settings, for each combination of the values that are searched."""
        return [self.settings | chosen for chosen in _combinations(self.search)]

    @property
    def network(self) -> bool:
        """Whether it may use a GPU."""
        return "torch" in sys.modules if self.factory else is_network(self.method)


@dataclass(frozen=True)
class Resources:
    """With `workers` None, the number depends on the device. `weights` is the folder for pretrained weights."""

    device: str = "cpu"
    workers: int | None = 1
    threads: int = 1
    scratch: Path | None = None
    weights: Path = DEFAULT_FOLDER


def check_request(
    method: str,
    feature: str | Sequence[str],
    task: str | Mapping[Any, Any] | None = None,
    protocol: str = "loso",
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    search: Mapping[str, Any] | None = None,
    train: str | Sequence[str] = (),
    test: str | Sequence[str] = (),
    fold: str | None = None,
    factory: Callable[..., Any] | None = None,
) -> Request:
    """Names come as a list, or as text with commas. So do the values that are searched."""
    fixed, searched = _check_settings(method, settings or {}, search or {})
    if not (features := _names("feature", feature)):
        raise InputError("an experiment needs a feature. Give the name of one in the bundle, such as flow.")
    if len(features) > 1 and not find_method(method).several_features:
        able = ", ".join(name for name, entry in METHODS.items() if entry.several_features)
        raise InputError(
            f"{method} accepts only one feature, but was given {' and '.join(features)}. "
            f"The methods that accept several are {able} and your own models."
        )
    check_choice("protocol", protocol, PROTOCOLS)
    if seeds < 1:
        raise InputError("an experiment needs at least one seed.")
    datasets = sorted(_names("dataset", train)), sorted(_names("dataset", test))
    return Request(method, features, check_task(task), protocol, seeds, fixed, searched, *datasets, fold, factory)


def check_trust(method: str, trusted: str | None, origin: Path) -> None:
    """A file may come from anyone, and must not choose the code that is run."""
    if is_plugin(method) and method != trusted:
        raise InputError(
            f"{origin} was made with {method!r}. Using it imports that code and calls it with the saved settings. "
            "If you trust the code and the file, add --trust followed by that name."
        )


def as_saved(method: str, settings: dict[str, Any], network: bool) -> dict[str, Any]:
    """The saved settings, such that a plug-in is built with the same arguments as when it was saved.

    Files from before version 0.5 list the user's `SHARED_SETTINGS` under `_stated`, and networks did not get them.
    """
    if not is_plugin(method) or PASSED in settings:
        return settings
    kept = dict(settings)
    stated = kept.pop("_stated", [])
    return kept | {PASSED: [] if network else stated}


def _names(kind: str, given: str | Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    names = [name.strip() for text in texts for name in text.split(",") if name.strip()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the {kind} {repeated[0]} is given twice. Keep one.")
    return names


def _check_settings(
    method: str, given: Mapping[str, Any], search: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    if both := given.keys() & search.keys():
        raise InputError(f"{min(both)} is both set and searched. Keep one of the two.")
    listed = {key: _values(key, search[key]) for key in sorted(search)}
    if math.prod(map(len, listed.values())) > MAX_CANDIDATES:
        raise InputError(f"a search may have at most {MAX_CANDIDATES:,} combinations of values. Give fewer values.")
    candidates = [resolve_settings(method, {**given, **chosen}) for chosen in _combinations(listed)]
    values = {key: list({repr(each[key]): each[key] for each in candidates}.values()) for key in listed}
    return {key: value for key, value in candidates[0].items() if key not in listed}, values


def _values(key: str, given: Any) -> Sequence[Any]:
    """From a list, or from text such as `a,b,c`, `(8, 8),(16, 16)` or `1..50`."""
    if isinstance(given, str):
        if ends := re.fullmatch(r"([0-9]{1,9})\.\.([0-9]{1,9})", given.strip()):
            given = range(int(ends[1]), int(ends[2]) + 1)
        else:
            given = _listed(given)
    values = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(values, list | tuple | range) or not values:
        raise InputError(f"the search needs values for {key}, such as {key}=1,2,4 or {key}=1..10.")
    return values


def _listed(text: str) -> list[Any]:
    try:
        if isinstance(values := json.loads(text), list):
            return values
    except ValueError:
        pass
    return [value.strip() for value in re.split(r",(?![^\[({]*[\])}])", text) if value.strip()]


def _combinations(search: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(search, values, strict=True)) for values in product(*search.values())]
