"""A package's public names, imported on first use, so that a job loads only the libraries that it needs."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

AFFECTS_RESULTS = False


def lazy_names(package: str, modules: Mapping[str, list[str]]) -> tuple[list[str], Callable[[str], Any]]:
    """The package's `__all__` and `__getattr__`, from the names that each of its modules provides."""
    homes = {name: f"{package}.{module}" for module, names in modules.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    return sorted(homes), find
