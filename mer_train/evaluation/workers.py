"""Run folds in this process, or in several that end with it."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from tqdm import tqdm

from mer_cache._shared.errors import InputError
from mer_cache._shared.memory import collect_garbage_rarely, keep_freed_memory

AFFECTS_RESULTS = False

ALONE_SECONDS = 3  # a method that is done by then is not worth starting processes for

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int, network: bool
) -> Generator[Result, None, None]:
    """Yields the results as they finish. Closing the generator ends the workers."""
    waiting = list(jobs)
    deadline = time.monotonic() + (0 if workers == 1 or network else ALONE_SECONDS)
    while waiting and (min(workers, len(waiting)) == 1 or time.monotonic() < deadline):
        yield function(waiting.pop(0))
    if not waiting:
        return
    # Neither CUDA nor OpenMP survives a fork.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(min(workers, len(waiting)), context, _start_worker, (lifeline,)) as pool:
        try:
            for future in as_completed([pool.submit(function, job) for job in waiting]):
                yield future.result()
        except BrokenProcessPool as error:
            raise InputError(
                "a worker process ended unexpectedly. It may have run out of memory, or failed to import your model. "
                "Run again with fewer --workers. The command keeps the finished folds."
            ) from error
        finally:
            held.close()


def _start_worker(lifeline: Any) -> None:
    """The worker ends as soon as the main process closes the pipe or dies, even in the middle of a fold."""

    def wait() -> None:
        lifeline.poll(None)
        os._exit(0)

    keep_freed_memory()
    collect_garbage_rarely()
    tqdm.set_lock(threading.RLock())  # Its default lock is a semaphore, which `os._exit` would leak.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
