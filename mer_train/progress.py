"""Progress, shown if the `mer_train` logger is enabled for INFO: a bar on a terminal, and otherwise log lines."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from tqdm import tqdm

AFFECTS_RESULTS = False

MOST_EPOCH_LINES = 20

log = logging.getLogger(__name__)


@contextmanager
def fold_progress(total: int, finished: int) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with the number of folds that have just finished."""
    if finished:
        log.info("resuming: %d of %d folds were finished", finished, total)
    start, count = time.monotonic(), finished

    def advance(folds: int) -> None:
        nonlocal count
        count += folds
        bar.update(folds)
        if bar.disable:
            left = timedelta(seconds=round((time.monotonic() - start) / (count - finished) * (total - count)))
            log.info("fold %d of %d%s", count, total, f", about {left} left" * (count < total))

    with _bar("fold", total, finished, wanted=finished < total) as bar:
        yield advance


@contextmanager
def epoch_progress(phase: str, total: int, wanted: bool) -> Iterator[Callable[[int, float], None]]:
    """Gives the function to call after each epoch, with its number from 1 and its loss."""

    def advance(epoch: int, loss: float) -> None:
        if not bar.disable:
            bar.set_postfix_str(f"{phase} loss {loss:.4f}", refresh=False)
            bar.update()
        elif wanted and epoch % math.ceil(total / MOST_EPOCH_LINES) == 0:
            log.info("%s: epoch %d of %d, loss %.4f", phase, epoch, total, loss)

    with _bar("epoch", total, 0, wanted) as bar:
        yield advance


def _bar(unit: str, total: int, finished: int, wanted: bool) -> tqdm:
    shown = wanted and log.isEnabledFor(logging.INFO)
    # With None, tqdm draws only on a terminal.
    return tqdm(total=total, initial=finished, unit=unit, disable=None if shown else True)
