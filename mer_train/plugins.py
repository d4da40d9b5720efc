"""A user's own model, named as `module:name`. Its source can be found without running it."""

import ast
import json
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from mer_train.errors import ExperimentError


def is_plugin(method: str) -> bool:
    return ":" in method


def check_trust(method: str, trusted: str | None, origin: Path) -> None:
    """A file may come from anyone, and must not choose the code that is run."""
    if is_plugin(method) and method != trusted:
        raise ExperimentError(
            f"{origin} was made with {method!r}, which would be imported and called with the settings saved there. "
            "If you trust both, give that name with --trust."
        )


def parse_argument(value: Any) -> Any:
    """A setting for a plug-in's constructor: text is read as JSON or a Python literal, or else stays text."""
    if not isinstance(value, str):
        return value
    for parse in (json.loads, ast.literal_eval):
        try:
            return json.loads(json.dumps(parse(value), allow_nan=False))  # as it will be saved
        except (ValueError, SyntaxError, TypeError):
            continue
    return value


def load_plugin(method: str) -> Any:
    module, name = _split(method)
    # Installed commands and the workflow's jobs do not have the working folder on their path.
    sys.path[:] = _search_path()
    try:
        found = import_module(module)
    except ImportError as error:
        raise ExperimentError(
            f"{method} cannot be imported: {error}. Modules must be installed, or lie in {Path.cwd()}."
        ) from error
    if not callable(getattr(found, name, None)):
        raise ExperimentError(f"{module} has no class or function {name!r}.")
    return getattr(found, name)


def plugin_sources(method: str) -> dict[str, str]:
    """By module, the code of the plug-in and of all that it imports, other than installed libraries."""
    root = _split(method)[0]
    sources: dict[str, str] = {}
    waiting = [root]
    while waiting:
        name = waiting.pop()
        path = None if name in sources else _locate(name)
        if path is None or (name != root and _is_library(name, path)):
            continue
        try:
            tree = ast.parse(path.read_bytes(), path)
        except SyntaxError as error:
            raise ExperimentError(f"{path} is not valid Python: {error}.") from error
        sources[name] = ast.unparse(tree)
        if not _is_library(name, path):
            waiting += _imports(tree, name.split(".")[: None if path.stem == "__init__" else -1])
    return sources


def _split(method: str) -> tuple[str, str]:
    module, _, name = method.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in [*module.split("."), name]):
        raise ExperimentError(f"{method!r} is not an import path. For Net in models/mine.py, write models.mine:Net.")
    return module, name


def _search_path() -> list[str]:
    """The working folder comes last, so that a stray file in it cannot stand in for a library."""
    return list(dict.fromkeys([*sys.path, str(Path.cwd())]))


def _locate(module: str) -> Path | None:
    places, origin = _search_path(), None
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, places)) is None:
            return None
        # A folder with no __init__.py would look its parent up in sys.modules, were it asked for by its full name.
        origin = spec.origin
        places = [str(Path(origin).parent)] if origin else [str(Path(place, part)) for place in places]
        if spec.submodule_search_locations is None:
            places = []
    return Path(origin) if origin and origin.endswith(".py") else None


def _is_library(module: str, path: Path) -> bool:
    top = module.partition(".")[0]
    ours = top in ("mer_cache", "mer_prep", "mer_train")
    return ours or top in sys.stdlib_module_names or bool({"site-packages", "dist-packages"} & set(path.parts))


def _imports(tree: ast.AST, package: list[str]) -> list[str]:
    """Every module that `tree` may import, with the packages that hold them."""
    names = [package]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = package[: len(package) + 1 - node.level] if node.level else []
            names += [[*origin, *(node.module.split(".") if node.module else []), alias.name] for alias in node.names]
    return [".".join(name[:end]) for name in names for end in range(1, len(name) + 1)]
