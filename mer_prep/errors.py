"""The error that is shown to users without a traceback."""

import json
from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's config, data or weights cannot be used. Says what, where, and what to do."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them."""
    choices = list(choices)
    if close := get_close_matches(str(word), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:16])}{', ...' if len(choices) > 16 else '.'}"


def check_choice(kind: str, name: str, choices: Collection[str], where: str = "") -> None:
    if name not in choices:
        raise InputError(f"{where and f'{where}: '}there is no {kind} {name!r}. {suggest(name, choices)}")


def with_remedy(clip_id: str, cause: object) -> str:
    """Why a clip cannot be processed, and how to go on without it."""
    dataset, name = clip_id.split("/", 1)
    quoted = json.dumps(name, ensure_ascii=False)  # as YAML reads it, whatever the name holds
    return f"{clip_id}: {cause} To go on without it, add {quoted} to datasets.{dataset}.exclude."
