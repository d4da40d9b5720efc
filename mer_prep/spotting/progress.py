"""Show the progress of spotting a recording: as a bar in a terminal, and otherwise as log lines."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

AFFECTS_RESULTS = False

LINE_SECONDS = 10

log = logging.getLogger(__name__)

Shown = Callable[[int, int | None], None]  # takes the frames that were read, and their total if it is known


@contextmanager
def showing_progress(title: str, line: int = 0) -> Iterator[Shown]:
    """Bars that are shown at the same time each need their own `line`."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=title, unit=" frames", position=line, leave=False) as bar:

            def move(frames: int, total: int | None) -> None:
                bar.total = total
                bar.update(frames - bar.n)

            yield move
        return
    due = 0.0

    def report(frames: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            log.info("Spotting %s: %s frames read", title, f"{frames:,}" + f" of {total or 0:,}" * bool(total))
            due = time.monotonic() + LINE_SECONDS

    yield report
