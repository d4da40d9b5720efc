"""Tasks: which clips count, and in which class."""

from collections import Counter
from collections.abc import Sequence

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import SMIC, ClipRow, corpus


def _kept(*labels: str) -> dict[str, str]:
    return {label: label for label in labels}


def _valence(*negative: str) -> dict[str, str]:
    return {"happiness": "positive", "surprise": "surprise"} | dict.fromkeys(negative, "negative")


_SAMM_THREE = _valence("anger", "contempt", "disgust", "fear", "sadness")
_VALENCES = _kept("negative", "positive", "surprise")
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
# The challenge's own table has the classes in place of the datasets' labels.
_MEGC = {name: _THREE[name] | _VALENCES for name in ("casme2", "samm", "smic")}
# The challenge lacks the first two. The others were relabelled as surprise in a later sheet.
_NOT_IN_MEGC = {
    f"casme2/{clip}"
    for clip in ("sub04/EP12_01f", "sub05/EP09_05f", "sub24/EP07_01", "sub24/EP07_04f", "sub24/EP10_03")
}
_MEGC_COUNTS = {"casme2": [88, 32, 25], "samm": [92, 26, 15], "smic": [70, 51, 43]}
# Its labels are the classes by action units. The sixth is all but empty, and the seventh is the rest.
_OBJECTIVE = {name: {"1": "I", "2": "II", "3": "III", "4": "IV", "5": "V"} for name in ("casme2", "samm", "casme3")}

# task -> corpus -> label -> class. A label that is not listed leaves the task.
TASKS = {
    "three": _THREE,
    "four": {
        "casme": _kept("disgust", "repression", "surprise", "tense"),
        "casme2": _valence("disgust", "sadness", "fear") | {"others": "others", "repression": "others"},
        "samm": _SAMM_THREE | {"other": "others"},
        **{name: _THREE[name] | _OTHERS for name in ("casme_sq", "casme3", "mmew", "4dme")},
    },
    "five": {
        "casme2": _kept("happiness", "disgust", "repression", "surprise", "others"),
        "samm": _kept("anger", "happiness", "contempt", "surprise") | {"other": "others"},
        "4dme": _VALENCES | _kept("repression", "others"),
    },
    "objective": _OBJECTIVE,
    "megc2019": _MEGC,
    "megc2019-part": _MEGC,
}


def class_of(clip: ClipRow, task: str | None) -> str | None:
    """None for a clip that takes no part. With no task, the class is the label as it is."""
    if task is None:
        return clip["label"] or None
    if TASKS[task] is _MEGC and f"{corpus(clip)}/{clip['subject']}/{clip['clip']}" in _NOT_IN_MEGC:
        return None
    label = clip.get("objective") if TASKS[task] is _OBJECTIVE else clip["label"]
    return TASKS[task].get(corpus(clip), {}).get(str(label).lower())


def assign_classes(clips: Sequence[ClipRow], task: str | None) -> dict[str, str]:
    """The class of each clip that takes part, by `clip_id`."""
    classes = {clip["clip_id"]: name for clip in clips if (name := class_of(clip, task))}
    if task is None:
        return classes
    corpora = {corpus(clip) for clip in clips if clip["label"]}
    if others := corpora - set(TASKS[task]):
        raise InputError(
            f"the task {task} is defined for {', '.join(TASKS[task])}, but not for {min(others)}. "
            "Leave the task out to use the labels as they are."
        )
    if TASKS[task] is _OBJECTIVE and (lacking := corpora - {corpus(c) for c in clips if c.get("objective")}):
        raise InputError(
            f"the clips of {min(lacking)} have no objective classes. Put the workbook that has them beside the "
            "dataset's sheet, and make the bundle again."
        )
    if TASKS[task] is _MEGC:
        found = Counter((corpus(clip), classes.get(clip["clip_id"])) for clip in clips)
        for name in sorted(corpora if task == "megc2019-part" else _MEGC):
            if (counts := [found[name, valence] for valence in _VALENCES]) != _MEGC_COUNTS[name]:
                raise InputError(
                    f"MEGC2019 has {_MEGC_COUNTS[name]} negative, positive and surprise clips of {name}, but this "
                    f"bundle has {counts}. Use the task megc2019-part if it holds only some of the datasets, or "
                    "the task three if it holds only some of their clips."
                )
    return classes
