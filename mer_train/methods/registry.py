"""The methods and their settings. It imports no model, so a config can be checked at once."""

import ast
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.plugins import is_plugin, module_of

AFFECTS_RESULTS = False  # an experiment's full settings and its method's code count by themselves

Settings = dict[str, Any]


class Method(NamedTuple):
    """`mer_train.methods.base` says what `module` provides."""

    module: str
    defaults: Settings
    network: bool


def _classical(module: str, **defaults: Any) -> Method:
    return Method(f"mer_train.methods.{module}", defaults | {"views": "all"}, network=False)


def _network(module: str, epochs: int, rate: float, batch: int, **more: Any) -> Method:
    defaults = {"epochs": epochs, "rate": rate, "batch": batch, **more, "views": "all"}
    return Method(f"mer_train.methods.{module}", defaults, network=True)


_STRCN: Settings = {
    "epochs": 15,
    "rate": 1e-3,
    "batch": 10,
    "decay": 1e-4,
    "rate_factor": 1.0,
    "width": 512,
    "kernel": 3,
    "layers": 3,
    "steps": 2,
    "balance": True,
    "gamma": 0.0,
}

METHODS = {
    "default": _classical("default", falloff=3.0, ridge=0.3),
    "svm": _classical("svm", size=28, c=10.0),
    "bi-woof": _classical("bi_woof", blocks=5, bins=8, c=10.0),
    "lbp-top": _classical("lbp_top", blocks=5, radius=1, time_radius=4, neighbours=4, c=10.0),
    "ststnet": _network("ststnet", epochs=800, rate=5e-5, batch=256),
    "rcn-a": _network("rcn_a", epochs=20, rate=5e-4, batch=64, size=60, width=32, pool=5, attention=True),
    "strcn-a": _network("strcn_a", **_STRCN, mask=0.25, relative=False),
    "strcn-g": _network("strcn_g", **_STRCN, shrink=1),
    "supcon": _network(
        "supcon",
        epochs=70,
        rate=1e-4,
        batch=20,
        decay=1e-4,
        size=224,
        init="imagenet",
        contrastive=True,
        temperature=0.07,
        erasing=True,
        normalize=True,
        balance=True,
        linear_epochs=20,
        linear_rate=1e-3,
    ),
    "graph-tcn": _network(
        "graph_tcn",
        epochs=100,
        rate=2e-4,
        batch=64,
        width=25,
        kernel=7,
        node_layers=4,
        edge_layers=1,
        regions="both",
        dropout=0.5,
        balance=True,
    ),
    "stanet": _network(
        "stanet",
        epochs=30,
        rate=1e-5,
        batch=8,
        decay=1e-4,
        l1=1e-8,
        size=192,
        init="imagenet",
        spatial=True,
        temporal=True,
        crops=True,
        scales=True,
        flips=False,
    ),
}
# Whether a plug-in is a network depends on its code: see `requirements.is_network`.
PLUGIN = _network("custom", epochs=100, rate=1e-3, batch=32, size=28)
SHARED_SETTINGS = ("size", "epochs", "rate", "batch")  # which a plug-in may have as its own arguments too
STATED = "_stated"  # the key of a plug-in's settings that lists those of them that were not left to their defaults

# A setting has one meaning in every method. Numbers that are not listed here are above 0.
CHOICES: dict[str, tuple[Any, ...]] = {
    "init": ("imagenet", "random"),
    "regions": ("both", "brows", "mouth"),
    "neighbours": (4, 8),
}
MAY_BE_ZERO = {"decay", "l1", "gamma", "steps", "node_layers", "edge_layers", "dropout"}
AT_MOST_ONE = {"mask", "rate_factor"}
BELOW_ONE = {"dropout"}


def find_method(name: str) -> Method:
    if is_plugin(name):
        module_of(name)
        return PLUGIN
    check_choice("method", name, METHODS)
    return METHODS[name]


def as_saved(method: str, settings: Settings) -> Settings:
    """Saved settings have every default written out, which must not make those count as stated."""
    return {STATED: []} | settings if is_plugin(method) else settings


def resolve_settings(method: str, given: Mapping[str, Any]) -> Settings:
    """The method's defaults with `given` over them, each as its default's type. A plug-in takes any others."""
    settings = dict(find_method(method).defaults)
    for key, value in given.items():
        if key not in settings and is_plugin(method):
            settings[key] = _parse_argument(value)
        else:
            check_choice(f"{method} setting", key, settings)
            settings[key] = _convert(key, value, type(settings[key]))
    if is_plugin(method) and (stated := given.get(STATED, [key for key in SHARED_SETTINGS if key in given])):
        settings[STATED] = stated
    else:
        settings.pop(STATED, None)
    if method == "graph-tcn" and not settings["node_layers"] + settings["edge_layers"]:
        raise InputError("node_layers and edge_layers cannot both be 0.")
    if method in METHODS and method != "ststnet" and settings.get("batch") == 1:
        raise InputError(f"the batch of {method} must be 2 or more, for its batch norm.")
    return settings


def _convert(key: str, value: Any, kind: type) -> Any:
    text = str(value)
    if kind is bool:
        if text.lower() not in ("true", "false"):
            raise InputError(f"{key} must be true or false, not {value!r}.")
        return text.lower() == "true"
    if key in CHOICES:
        check_choice(key, text, [str(choice) for choice in CHOICES[key]])
    if kind is str:
        return text
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    zero, closed, limited = key in MAY_BE_ZERO, key in AT_MOST_ONE, key in AT_MOST_ONE | BELOW_ONE
    if not (0 < number < (1 if limited else math.inf) or (zero and number == 0) or (closed and number == 1)):
        bounds = ("of 0 or more" if zero else "above 0") + (" and at most 1" if closed else " and below 1") * limited
        raise InputError(f"{key} must be a {'whole ' * (kind is int)}number {bounds}, not {value!r}.")
    return number


def _parse_argument(value: Any) -> Any:
    """A setting for a plug-in's constructor: text is read as JSON or a Python literal, or else stays text."""
    if not isinstance(value, str):
        # As the workflow passes it on the command line, where a YAML date is text.
        return json.loads(json.dumps(value, default=str))
    for parse in (json.loads, ast.literal_eval):
        try:
            return json.loads(json.dumps(parse(value), allow_nan=False))  # as it will be saved
        except (ValueError, SyntaxError, TypeError):
            continue
    return value
