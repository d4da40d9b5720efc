"""One description for a feature that several bundles hold, if they all made it in the same way."""

from collections.abc import Sequence
from typing import Any

from mer_cache.documents import face_risk
from mer_cache.layout import BundleError
from mer_cache.read import Feature

Step = dict[str, Any]


class _Differs(Exception):
    """Its arguments are what differs, and the two values."""


def merge_descriptions(parts: Sequence[Feature]) -> dict[str, Any]:
    """`rows` and `step_extras` are left to the caller."""
    merged = dict(parts[0].description)
    for index, part in enumerate(parts[1:], 1):
        try:
            merged = _merge(merged, part.description)
        except _Differs as error:
            what, one, other = error.args
            earlier = " and ".join(str(feature.path.parent) for feature in parts[:index])
            raise BundleError(
                f"The feature {part.path.stem} differs: its {what} is {one!r} in {earlier}, but {other!r} "
                f"in {part.path.parent}. Make it in the same way for both, or give one of them another name."
            ) from None
    return merged


def _merge(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    recipes = one["recipe"] or [], other["recipe"] or []
    _same("recipe", *([step.get("stage") for step in recipe] or None for recipe in recipes))
    merged = one | {"recipe": [_merge_steps(*steps) for steps in zip(*recipes, strict=True)] or None}
    for key in {**one, **other}:
        if key not in ("rows", "recipe", "shows_face", "step_extras"):
            merged[key] = _same(key, one.get(key), other.get(key))
    if one.get("shows_face") != other.get("shows_face"):  # keep the more cautious of the two
        merged["shows_face"] = max(one, other, key=_caution).get("shows_face")
    return merged


def _caution(description: dict[str, Any]) -> tuple[bool, bool]:
    return face_risk(description) is not None, description.get("shows_face") is not None


def _merge_steps(one: Step, other: Step) -> Step:
    """What a config called the step's feature does not change its values, so the first name is kept."""
    merged, stage = other | one, one.get("stage")
    for key in merged:
        first, second = one.get(key), other.get(key)
        if first == second or key == "feature":
            continue
        if key == "code":
            merged[key] = _both(first, second)
        elif isinstance(first, dict | None) and isinstance(second, dict | None):
            merged[key] = _merge_mappings(stage, key, first or {}, second or {})
        else:
            raise _Differs(f"recipe's {stage} {key}", first, second)
    return merged


def _merge_mappings(stage: object, key: str, one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    if key == "libraries":
        return {library: _both(one.get(library), other.get(library)) for library in one | other}
    if key == "weights":
        # A dataset that comes with landmarks loads no weights. The workflow also lets it share a bundle with others.
        if stage == "landmarks" and not (one and other):
            return one | other
        _same(f"recipe's {stage} weights", *(sorted(map(str, files.values())) for files in (one, other)))
        return one
    for name in one | other:
        _same(f"recipe's {stage} {key.removesuffix('s')} {name}", one.get(name), other.get(name))
    return one


def _same(what: str, one: Any, other: Any) -> Any:
    if one != other:
        raise _Differs(what, one, other)
    return one


def _both(*values: object) -> str:
    """Versions or hashes as one text, in the form that the workflow gives subjects computed at different times."""
    return ", ".join(sorted({part for value in values if value is not None for part in str(value).split(", ")}))
