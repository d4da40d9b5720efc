"""A user's own stage, flow or model, named as `module:name`."""

import inspect
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError, suggest

AFFECTS_RESULTS = False


def is_plugin(name: str) -> bool:
    return ":" in name


def module_of(plugin: str) -> str:
    module, _, name = plugin.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in [*module.split("."), name]):
        raise InputError(f"{plugin!r} is not an import path. For Net in models/mine.py, write models.mine:Net.")
    return module


def load_plugin(plugin: str) -> Any:
    """The class or function. An error in its module keeps its traceback, unless it is a missing import."""
    module, name = module_of(plugin), plugin.partition(":")[2]
    try:
        found = import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{plugin} cannot be imported: {error}. A module must be installed, or be a file in {Path.cwd()}."
        ) from error
    if not callable(getattr(found, name, None)):
        defined = [key for key, value in vars(found).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{module} has no class or function {name!r}. {suggest(name, defined)}")
    return getattr(found, name)


def check_call(plugin: str, settings: Sequence[str], pair: str) -> None:
    """Check that a user's function exists, and accepts these settings after the two arguments that `pair` names."""
    try:
        signature = inspect.signature(load_plugin(plugin))
    except InputError as error:
        # A library that it imports may be only in the job's environment.
        missing = getattr(error.__cause__, "name", None)
        if missing and missing.partition(".")[0] != module_of(plugin).partition(".")[0]:
            return
        raise
    try:
        signature.bind(None, None, **dict.fromkeys(settings))
    except TypeError as error:
        raise InputError(f"{plugin}{signature} cannot be called with {pair} and these settings: {error}.") from None


def allow_working_folder() -> None:
    """For entry points only. The folder comes last, so that a stray file in it cannot shadow a library."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
