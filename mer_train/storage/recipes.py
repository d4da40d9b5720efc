"""Check that a feature has the recipe that a model was trained on, and print the config for one that does."""

import json
import re
from typing import Any

from mer_cache._shared.errors import InputError
from mer_cache._shared.units import with_current_units

DESCRIBED = ("shape", "dtype", "axes", "units", "recipe")
# What a stage did before it had these settings. Models and bundles from then do not state them.
UNSTATED: dict[str, dict[str, Any]] = {"crop": {"head": "flat"}, "flow": {"mask": False}, "sequence": {"mask": False}}

# A step takes the one before it, unless it has `from`: a feature's name, or one for each of several named inputs.
Step = dict[str, Any]


def check_recipe(trained: dict[str, Any], offered: dict[str, Any], where: str) -> list[str]:
    """Refuses other stages, settings or weights. Returns remarks on what an upgrade alone would change."""
    steps = trained["recipe"] or [], offered["recipe"] or []

    def same(what: str, then: Any, now: Any) -> None:
        if then != now:
            raise InputError(
                f"{where} was made by a different recipe: its {what} is {now!r}, and the model's was {then!r}. "
                + _remedy(steps[0])
            )

    same("list of stages", *([step.get("stage") for step in recipe] for recipe in steps))
    same("order of inputs", *map(_wiring, steps))
    remarks = []
    for then, now in zip(*steps, strict=True):
        stage, upgraded = then.get("stage"), then.get("code") != now.get("code")
        if not (_supplied(then) or _supplied(now)):
            before, after = _settings(then), _settings(now)
            for key in sorted(before.keys() | after.keys()):
                same(f"{stage} setting {key}", before.get(key), after.get(key))
            same(f"{stage} weights' hash", *(sorted(step.get("weights", {}).values()) for step in (then, now)))
        if upgraded:
            remarks.append(f"The {stage} stage has the model's settings, but was run by another version of its code.")
    for key in ("shape", "dtype", "axes", "units"):
        same(key, with_current_units(trained)[key], offered[key])
    if not steps[0]:
        remarks.append("The feature has no recipe, so only its shape and type were checked against the model's.")
    return remarks


def stage_settings(features: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """The settings that made these features, by `stage.setting`. A stage that is used twice may have two values."""
    found: dict[str, list[Any]] = {}
    for step in (step for feature in features for step in feature["recipe"] or []):
        for key, value in step.get("settings", {}).items():
            values = found.setdefault(f"{step.get('stage')}.{key}", [])
            values += [value] * (value not in values)
    return found


def _remedy(recipe: list[Step]) -> str:
    if not recipe or not all("feature" in step for step in recipe):
        return "Make the feature with the model's settings, or train a new model on this feature."
    lines = [
        "Train a model on this feature, or make a matching one: put these settings in your config, "
        f"list {_yaml(recipe[-1]['feature'])} among the bundle's features, and run it again.",
        "",
        "features:",
    ]
    for step, previous in zip(recipe, [None, *recipe], strict=False):
        parent = step.get("from") or (previous and previous["feature"])
        entry = {"stage": step.get("stage")} | ({"from": parent} if parent else {})
        entry |= {} if _supplied(step) else _settings(step)
        line = f"  {_yaml(step['feature'])}: {{{', '.join(f'{_yaml(k)}: {_yaml(v)}' for k, v in entry.items())}}}"
        # A recipe knows weights by their files, and not by the setting that chose them.
        files = ", ".join(map(_yaml, step.get("weights", {}) if parent else ()))
        lines.append(line + (f"  # with the weights {files}" if files else ""))
    return "\n".join(lines)


def _wiring(recipe: list[Step]) -> list[Any]:
    """For each step, the positions of the steps that it takes, since features' names do not count."""
    positions = {str(step.get("feature")): position for position, step in enumerate(recipe)}

    def taken(position: int, parents: Any) -> Any:
        if isinstance(parents, dict):
            return {name: positions.get(str(feature)) for name, feature in parents.items()}
        return positions.get(str(parents)) if parents else position - 1

    return [taken(position, step.get("from")) for position, step in enumerate(recipe)]


def _supplied(step: Step) -> bool:
    """Whether the landmarks came with the dataset, so that no detector ran."""
    return step.get("stage") == "landmarks" and not step.get("weights")


def _settings(step: Step) -> dict[str, Any]:
    """Without those that only add training views, or have no effect."""
    settings = step.get("settings", {})
    settings = settings | {k: v for k, v in UNSTATED.get(str(step.get("stage")), {}).items() if k not in settings}
    idle = {"dual_terminal", *["head"] * (settings.get("stabilize") is False)}
    return {key: value for key, value in settings.items() if not key.startswith("training_") and key not in idle}


def _yaml(value: Any) -> str:
    """JSON is YAML too. A plain word goes without its quotes, unless YAML would take it for something else."""
    plain = isinstance(value, str) and re.fullmatch(r"(?!(?i:yes|no|true|false|on|off|null)$)[A-Za-z][\w.-]*", value)
    return value if plain else json.dumps(value)
