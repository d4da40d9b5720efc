"""The error that is shown to users without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

AFFECTS_RESULTS = False

# torch and its libraries raise most of these as a plain RuntimeError.
MACHINE_FAULTS = (
    "out of memory",
    "allocate memory",
    "not enough memory",
    "bad_alloc",
    "cuda error",
    "cuda driver error",
    "cudnn error",
    "cudnn_status_",
    "cublas_status_",
    "unable to find an engine",
    "unable to find a valid cudnn algorithm",
)


class InputError(ValueError):
    """The user's config, data or weights cannot be used. Says what, where, and what to do."""


def is_machine_fault(error: BaseException) -> bool:
    """Whether memory ran out or the GPU failed, for which no input is to blame."""
    if isinstance(error, MemoryError) or any(words in str(error).lower() for words in MACHINE_FAULTS):
        return True
    return error.__cause__ is not None and is_machine_fault(error.__cause__)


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
