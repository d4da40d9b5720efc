"""Tasks: which clips count, and in which class."""

from collections.abc import Mapping, Sequence
from typing import Any

from mer_train.errors import ExperimentError


def _kept(*labels: str) -> dict[str, str]:
    return {label: label for label in labels}


def _valence(*negative: str) -> dict[str, str]:
    return {"happiness": "positive", "surprise": "surprise"} | dict.fromkeys(negative, "negative")


_SAMM_THREE = _valence("anger", "contempt", "disgust", "fear", "sadness")

# task -> corpus -> label -> class. A label that is not listed leaves the task.
TASKS = {
    "three": {
        "casme2": _valence("disgust", "repression"),
        "samm": _SAMM_THREE,
        "smic": _kept("negative", "positive", "surprise"),
    },
    "four": {
        "casme": _kept("disgust", "repression", "surprise", "tense"),
        "casme2": _valence("disgust", "sadness", "fear") | {"others": "others", "repression": "others"},
        "samm": _SAMM_THREE | {"other": "others"},
    },
    "five": {
        "casme2": _kept("happiness", "disgust", "repression", "surprise", "others"),
        "samm": _kept("anger", "happiness", "contempt", "surprise") | {"other": "others"},
    },
}


def assign_classes(clips: Sequence[Mapping[str, Any]], task: str | None) -> dict[str, str]:
    """The class of each clip that takes part, by `clip_id`. With no task, it is the label as it is."""
    classes = {}
    for clip in clips:
        if (label := clip["label"]) and task:
            corpus = clip["corpus"] or clip["dataset"]
            if corpus not in TASKS[task]:
                raise ExperimentError(
                    f"the task {task} is defined for {', '.join(TASKS[task])}, but not for {corpus}. "
                    "Leave the task out to use the labels as they are."
                )
            label = TASKS[task][corpus].get(label.lower())
        if label:
            classes[clip["clip_id"]] = label
    return classes
