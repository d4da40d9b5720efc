"""What a method needs in order to run: code, libraries and weights. None of them is imported to find out."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import packages_distributions, requires
from pathlib import Path
from typing import Any

from mer_cache._shared.code_hash import Code, code_of
from mer_cache._shared.plugins import is_plugin, module_of
from mer_cache._shared.weights import Weights
from mer_train.methods.registry import find_method
from mer_train.nn.pretrained import resnet18_weights

AFFECTS_RESULTS = False

# These are known by name, since with --use-conda they need not be installed where a run is planned.
TORCH_LIBRARIES = {"torch", "torchvision", "timm"}


def code_with_method(module: str, method: str) -> Code:
    """The code of `module` and of the method that it runs, which it finds by name and so does not import."""
    return code_of([module, find_method(method).module, *([module_of(method)] if is_plugin(method) else [])])


def is_network(method: str) -> bool:
    """A plug-in is a network if its code imports torch, or a library that requires torch."""
    if not is_plugin(method):
        return find_method(method).network
    libraries = code_of([module_of(method)]).libraries
    return bool(libraries & TORCH_LIBRARIES) or any(map(_requires_torch, distributions_of(libraries)))


def weights_of(method: str, candidates: Iterable[Mapping[str, Any]], folder: Path) -> list[Weights]:
    wanted = not is_plugin(method) and any(settings.get("init") == "imagenet" for settings in candidates)
    return [resnet18_weights(folder)] if wanted else []


def distributions_of(libraries: Iterable[str]) -> set[str]:
    """The distribution names, as pip knows them, of the `libraries` that are installed."""
    return {name for library in libraries for name in _installed().get(library, ()) if name}


@cache
def _installed() -> Mapping[str, list[str]]:
    return packages_distributions()


def _requires_torch(distribution: str) -> bool:
    needed = [line for line in requires(distribution) or () if "extra" not in line.partition(";")[2]]
    return any(re.split(r"[^\w.-]", line)[0].lower() in TORCH_LIBRARIES for line in needed)
