"""The table of methods. It imports no model, so a config can be checked at once and where torch is not installed."""

import ast
import json
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from mer_cache._shared.errors import InputError, suggest
from mer_cache._shared.plugins import is_plugin, module_of

if TYPE_CHECKING:  # comparing results needs no pydantic
    from mer_train.methods.settings import MethodSettings

AFFECTS_RESULTS = False  # an experiment's settings and its method's code are hashed separately


class Method(NamedTuple):
    """`file` is in this folder, and `base.py` says what it provides."""

    file: str
    network: bool = False
    several_features: bool = False

    @property
    def module(self) -> str:
        return f"mer_train.methods.{self.file}"


METHODS = {
    "default": Method("default", several_features=True),
    "svm": Method("svm", several_features=True),
    "bi-woof": Method("bi_woof"),
    "lbp-top": Method("lbp_top"),
    "ststnet": Method("ststnet", network=True),
    "rcn-a": Method("rcn_a", network=True),
    "strcn-a": Method("strcn_a", network=True),
    "strcn-g": Method("strcn_g", network=True),
    "supcon": Method("supcon", network=True),
    "graph-tcn": Method("graph_tcn", network=True),
    "stanet": Method("stanet", network=True),
}
# Whether a plug-in is a network depends on its code: see `requirements.is_network`.
PLUGIN = Method("custom", several_features=True)
SHARED_SETTINGS = ("size", "epochs", "rate", "batch")  # which a plug-in may have as its own arguments too
PASSED = "_passed"  # the key of a plug-in's settings that lists the shared settings that the user gave
LIGHT_MODULES = ("typing", "pydantic", "mer_train.methods.settings")


def find_method(name: str) -> Method:
    if is_plugin(name):
        module_of(name)
        return PLUGIN
    if name not in METHODS:
        own = " Name your own model as module:name, such as mine:Net for the class Net in mine.py."
        misspelt = get_close_matches(name, METHODS)
        raise InputError(f"there is no method {name!r}. {suggest(name, METHODS)}{'' if misspelt else own}")
    return METHODS[name]


@cache
def settings_model(file: str) -> type["MethodSettings"]:
    """The class `Settings` in one of this folder's files. It is run by itself, without the file's heavy imports."""
    path = Path(__file__).with_name(f"{file}.py")
    lines = ast.parse(path.read_bytes()).body
    imports = [line for line in lines if isinstance(line, ast.ImportFrom) and line.module in LIGHT_MODULES]
    [model] = (line for line in lines if isinstance(line, ast.ClassDef) and line.name == "Settings")
    parents = (ast.unparse(base.value) for base in model.bases if isinstance(base, ast.Attribute))  # as strcn.Settings
    names: dict[str, Any] = {parent: SimpleNamespace(Settings=settings_model(parent)) for parent in parents}
    exec(compile(ast.Module([*imports, model], []), path, "exec"), names)
    return names["Settings"]


def resolve_settings(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The method's defaults, updated with `given`. For a plug-in, unknown keys are arguments of its constructor."""
    model = settings_model(find_method(method).file)
    own = {key: _parse_argument(given[key]) for key in given if is_plugin(method) and key not in model.model_fields}
    if is_plugin(method):
        own.setdefault(PASSED, [key for key in SHARED_SETTINGS if key in given])
    # They are checked as text, as the command line gives them. Otherwise True would be a valid number of epochs.
    return model.parse({key: str(given[key]) for key in given if key not in own}, method).model_dump() | own


def _parse_argument(value: Any) -> Any:
    """A setting for a plug-in's constructor: text is read as JSON or a Python literal, or else stays text."""
    if not isinstance(value, str):
        return value
    for parse in (json.loads, ast.literal_eval):
        try:
            return json.loads(json.dumps(parse(value), allow_nan=False))  # as it will be saved
        except (ValueError, SyntaxError, TypeError):
            continue
    return value
