"""Tasks: which clips count, and with which label."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mer_cache._shared.action_units import UNITS, parse_units
from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.people import SMIC, ClipRow, corpus
from mer_train.data.targets import ACTION_UNITS

Task = str | dict[str, str] | None  # a name, a map from labels to classes, or None for the labels as they are


def _kept(*labels: str) -> dict[str, str]:
    return {label: label for label in labels}


def _valence(*negative: str) -> dict[str, str]:
    """The three classes also map to themselves, since a sheet such as MEGC2019's uses them as labels."""
    return _VALENCES | {"happiness": "positive"} | dict.fromkeys(negative, "negative")


_VALENCES = _kept("negative", "positive", "surprise")
_SAMM_THREE = _valence("anger", "contempt", "disgust", "fear", "sadness")
_OTHERS = _kept("others")
_THREE = {
    "casme2": _valence("disgust", "repression"),
    "samm": _SAMM_THREE,
    **dict.fromkeys(SMIC, _VALENCES),
    "casme_sq": _VALENCES,
    "casme3": _valence("anger", "disgust", "fear", "sad") | {"happy": "positive"},
    "mmew": _valence("anger", "disgust", "fear", "sadness"),
    "dfme": _SAMM_THREE,
    "4dme": _VALENCES,
}
_MEGC = {name: _THREE[name] for name in ("casme2", "samm", "smic")}
# The challenge lacks the first two. The others were relabelled as surprise in a later sheet.
_NOT_IN_MEGC = {
    f"casme2/{clip}"
    for clip in ("sub04/EP12_01f", "sub05/EP09_05f", "sub24/EP07_01", "sub24/EP07_04f", "sub24/EP10_03")
}
_MEGC_TASKS = ("megc2019", "megc2019-part")
_MEGC_COUNTS = {"casme2": [88, 32, 25], "samm": [92, 26, 15], "smic": [70, 51, 43]}
# The objective classes are defined by action units. The sixth is almost empty, and the seventh holds all other clips.
_OBJECTIVE = {name: {"1": "I", "2": "II", "3": "III", "4": "IV", "5": "V"} for name in ("casme2", "samm", "casme3")}

# task -> corpus -> label -> class. A clip whose label is not listed is left out.
_TABLES = {
    "three": _THREE,
    "four": {
        "casme": _kept("disgust", "repression", "surprise", "tense"),
        "casme2": _valence("disgust", "sadness", "fear") | {"others": "others", "repression": "others"},
        "samm": _SAMM_THREE | _OTHERS | {"other": "others"},
        **{name: _THREE[name] | _OTHERS for name in ("casme_sq", "casme3", "mmew", "4dme")},
    },
    "five": {
        "casme2": _kept("happiness", "disgust", "repression", "surprise", "others"),
        "samm": _kept("anger", "happiness", "contempt", "surprise", "others") | {"other": "others"},
        "4dme": _VALENCES | _kept("repression", "others"),
    },
    "objective": _OBJECTIVE,
    **dict.fromkeys(_MEGC_TASKS, _MEGC),
}
TASKS = (*_TABLES, ACTION_UNITS)


def check_task(task: str | Mapping[Any, Any] | None) -> Task:
    """A map may come as text: JSON, or `label=class,label=class`."""
    if isinstance(task, str) and task.startswith("{"):
        try:
            return check_task(json.loads(task))
        except json.JSONDecodeError as error:
            raise InputError(f"the task {task!r} is not valid JSON: {error}.") from error
    if task is None:
        return None
    if isinstance(task, str) and "=" not in task:
        check_choice("task", task, TASKS)
        return task
    pairs = [part.partition("=")[::2] for part in task.split(",")] if isinstance(task, str) else task.items()
    classes: dict[str, str] = {}
    for label, name in pairs:
        if not (isinstance(name, str | int) and str(name).strip()):
            raise InputError(f"the task gives the label {label!r} no class. Write label=class, or leave the label out.")
        if classes.setdefault(str(label).strip().lower(), str(name).strip()) != str(name).strip():
            raise InputError(f"the task gives the label {label!r} two classes. Keep one.")
    return classes


def tasks_for(corpora: Iterable[str]) -> list[str]:
    """The standard sets of emotion classes that all of these datasets have."""
    names = set(corpora)
    return [task for task in ("three", "four", "five") if names <= _TABLES[task].keys()]


def given_label(clip: ClipRow, task: Task) -> str:
    """The cell that the task reads."""
    cell = clip.get("aus" if task == ACTION_UNITS else "objective" if task == "objective" else "label")
    return "" if cell is None else str(cell)


def class_of(clip: ClipRow, task: Task) -> str | None:
    """None for a clip that takes no part. A clip that is coded with none of the twelve units has an empty label."""
    label = given_label(clip, task)
    if task is None:
        return label or None
    if isinstance(task, dict):
        return task.get(label.strip().lower())
    if task == ACTION_UNITS:
        units = parse_units(label)
        return None if units is None else "+".join(str(unit) for unit in UNITS if unit in units)
    if task in _MEGC_TASKS and f"{corpus(clip)}/{clip['subject']}/{clip['clip']}" in _NOT_IN_MEGC:
        return None
    return _TABLES[task].get(corpus(clip), {}).get(label.strip().lower())


def assign_classes(clips: Sequence[ClipRow], task: Task) -> dict[str, str]:
    """The label of each clip that takes part, by `clip_id`."""
    classes = {clip["clip_id"]: name for clip in clips if (name := class_of(clip, task)) is not None}
    if isinstance(task, dict):
        labels = sorted({given_label(clip, task).strip().lower() for clip in clips} - {""})
        for label in task:
            check_choice("label", label, labels, "the task's map")
    elif task == ACTION_UNITS and not classes:
        raise InputError("no clip has action units. Add a column `aus` to the sheet, with cells such as 4+7.")
    elif task in _TABLES:
        _check_datasets(clips, task, classes)
    return classes


def _check_datasets(clips: Sequence[ClipRow], task: str, classes: dict[str, str]) -> None:
    corpora = {corpus(clip) for clip in clips if clip["label"]}
    if others := corpora - set(_TABLES[task]):
        raise InputError(
            f"the task {task!r} is not defined for the dataset {min(others)!r}. Give no task to use each label as a "
            "class, or give a map such as joy=positive,anger=negative. "
            f"The task is defined for {', '.join(_TABLES[task])}."
        )
    if task == "objective" and (lacking := corpora - {corpus(c) for c in clips if c.get("objective")}):
        raise InputError(
            f"the clips of {min(lacking)} have no objective classes. Put the workbook that has them beside the "
            "dataset's sheet, and make the bundle again."
        )
    if task in _MEGC_TASKS:
        found = Counter((corpus(clip), classes.get(clip["clip_id"])) for clip in clips)
        for name in sorted(corpora if task == "megc2019-part" else _MEGC):
            if (counts := [found[name, valence] for valence in _VALENCES]) != _MEGC_COUNTS[name]:
                raise InputError(
                    f"MEGC2019 has {_MEGC_COUNTS[name]} negative, positive and surprise clips of {name}, but this "
                    f"bundle has {counts}. If the bundle has only some of the three datasets, use the task "
                    "megc2019-part. If it has only some of a dataset's clips, use the task three."
                )
