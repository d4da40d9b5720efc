"""The YAML that excludes or corrects a clip, and where it goes in a user's config. `paste.html` shows it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mer_prep.datasets.clips import ENDS
from mer_prep.datasets.exclusion import quoted

CORRECTABLE = (*ENDS, "label", "aus", "face")


class Form(NamedTuple):
    """One way in which a config can be written, with the text that goes around the entries and the place for it.

    `DATASET` stands for the dataset's name.
    """

    case: str
    before: str
    between: str
    after: str
    place: str
    only_for: str = ""  # a dataset


def _forms(key: str, opening: str, closing: str, marker: str) -> list[Form]:
    """A config refuses a key that is given twice, so an entry must join the key if the dataset already has it."""
    whole = f"{key}: {opening}"
    return [
        Form(
            f"has no {key} yet, and has one key on each line",
            *(whole, ", ", closing),
            "Paste this as a new line directly below `DATASET:` in `datasets`. Indent it like the dataset's keys.",
        ),
        Form(
            f"has no {key} yet, and is written in braces {{…}}",
            *(whole, ", ", f"{closing}, "),
            "Paste this directly after `DATASET: {` in `datasets`.",
        ),
        Form(
            f"already has {whole}…{closing}",
            *("", ", ", ", "),
            f"Paste this directly after `{whole}` of the dataset `DATASET`.",
        ),
        Form(
            f"already has {key}, with one entry on each line",
            *(marker, f"\n{marker}", ""),
            f"Paste this directly below `{key}:` of the dataset `DATASET`. Indent each line like the other entries.",
        ),
        Form(
            "is not there, because I run the demo with no config",
            *(f"datasets:\n  demo:\n    {whole}", ", ", closing),
            "Save this as `my.yaml`, and add `--configfile my.yaml` to your command.",
            only_for="demo",
        ),
    ]


FORMS = {"exclude": _forms("exclude", "[", "]", "- "), "corrections": _forms("corrections", "{", "}", "")}


def exclusion(clip: Mapping[str, Any]) -> str:
    """The clip's entry for `exclude`."""
    return quoted(clip["clip_id"].split("/", 1)[1])


def config_entries(clip: Mapping[str, Any]) -> dict[str, str]:
    """The clip's entry for `exclude`, and its entry for `corrections` with the values that it has now."""
    values = ", ".join(f"{key}: {_value(clip[key])}" for key in CORRECTABLE if key in clip)
    return {"exclude": exclusion(clip), "corrections": f"{exclusion(clip)}: {{{values}}}"}


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(f'{number:g}' for number in value)}]"
    return "null" if value is None else quoted(value) if isinstance(value, str) else str(value)
