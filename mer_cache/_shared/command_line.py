"""What the three commands have in common: `--version`, logging, and errors without a traceback."""

import argparse
import errno
import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mer_cache._shared.errors import InputError
from mer_cache._shared.install_hints import import_remedy

AFFECTS_RESULTS = False

DISTRIBUTION = "mer-pipeline"


class Parser(argparse.ArgumentParser):
    """A parser with `--version`. Argparse gives the parsers of subcommands the same class, so they have it too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")


class _Version(argparse.Action):
    """Unlike argparse's own action, it reads the package's metadata only when the option is given."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"{parser.prog.split()[0]} {version(DISTRIBUTION)}")
        parser.exit()


@contextmanager
def running_command(
    package: str, *faults: type[Exception], extra: str = "prep", interrupted: str = "Stopped."
) -> Iterator[None]:
    """Show the log of `package`, and turn a fault that the user can correct into `SystemExit` with a message.

    Such faults are `InputError`, `OSError`, the given `faults`, and a missing library, for which `extra` is the most
    likely remedy. Any other error keeps its traceback. `interrupted` is the message after Ctrl-C.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    expected: tuple[type[Exception], ...] = (InputError, OSError, *faults)
    try:
        with logging_to(logging.StreamHandler(), package):
            yield
    except expected as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise
        sys.exit(f"error: {error}")
    except ImportError as error:
        if (remedy := import_remedy(error, extra)) == str(error):  # not one of our libraries
            raise
        sys.exit(f"error: {remedy}")
    except KeyboardInterrupt:
        sys.exit(interrupted)


@contextmanager
def logging_to(handler: logging.Handler, package: str) -> Iterator[None]:
    """Send the package's messages, from INFO upwards, to `handler`. Afterwards its logger is as it was."""
    log = logging.getLogger(package)
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # or a caller that has set up logging would show each line twice
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
