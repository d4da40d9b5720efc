"""Whether a feature was made as the one that a model was trained on."""

from typing import Any

from mer_train.errors import ExperimentError

DESCRIBED = ("shape", "dtype", "axes", "units", "recipe")


def check_recipe(trained: dict[str, Any], offered: dict[str, Any], where: str) -> list[str]:
    """Refuses other stages, settings or weights. Returns remarks on what an upgrade alone would change."""

    def same(what: str, then: Any, now: Any) -> None:
        if then != now:
            raise ExperimentError(
                f"{where} was made by a different recipe: its {what} is {now!r}, and the model's was {then!r}. "
                "Make the feature as the model's was made, or train a model on this one."
            )

    steps = trained["recipe"] or [], offered["recipe"] or []
    same("list of stages", *([step.get("stage") for step in recipe] for recipe in steps))
    remarks = []
    for then, now in zip(*steps, strict=True):
        stage, upgraded = then.get("stage"), then.get("code") != now.get("code")
        before, after = _settings(then), _settings(now)
        # A later release may have added a setting.
        for key in sorted(before.keys() & after.keys() if upgraded else before.keys() | after.keys()):
            same(f"{stage} setting {key}", before.get(key), after.get(key))
        # A dataset that brings its own landmarks needs no detector's weights.
        if then.get("weights") and now.get("weights"):
            same(f"{stage} weights' hash", *(sorted(step["weights"].values()) for step in (then, now)))
        if upgraded:
            remarks.append(f"The {stage} stage has the model's settings, but was run by another version of its code.")
    for key in ("shape", "dtype", "axes", "units"):
        same(key, trained[key], offered[key])
    if not steps[0]:
        remarks.append("The feature has no recipe, so only its shape and type were checked against the model's.")
    return remarks


def _settings(step: dict[str, Any]) -> dict[str, Any]:
    """Without those that only add training views."""
    settings = step.get("settings", {})
    return {key: value for key, value in settings.items() if not key.startswith("training_") and key != "dual_terminal"}
