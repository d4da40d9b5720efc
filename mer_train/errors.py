"""The error that is shown to users without a traceback."""

from collections.abc import Collection
from difflib import get_close_matches


class ExperimentError(ValueError):
    """The experiment cannot be run as it was asked for."""


def check_choice(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        close = get_close_matches(name, choices, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices)}."
        raise ExperimentError(f"there is no {kind} {name!r}. {advice}")
