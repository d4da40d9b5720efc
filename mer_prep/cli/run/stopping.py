"""End a run and all of its processes on Ctrl-C or SIGTERM.

Snakemake alone would wait for its running jobs, which can take hours, unless they had received the signal too.
"""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from mer_prep.pipeline.paths import job_script

SIGNALS = (signal.SIGINT, signal.SIGTERM)
POLL_SECONDS = 0.2
GRACE_SECONDS = 3  # for a job to remove its partial files


class Stopper:
    """`signal` is the number of the signal that has stopped the run, or 0."""

    def __init__(self) -> None:
        self.signal, self._deadline = 0, 0.0
        self._watching = False
        self._children: list[psutil.Process] = []
        self._thread = threading.Thread(target=self._end_processes)

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._watching = True
        self.renew()
        try:
            yield
        finally:
            self._watching = False
            if self.signal:
                self._thread.join()

    def renew(self) -> None:
        """Install the handlers. It must be done again after Snakemake's scheduler has installed its own."""
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                signal.signal(number, self._stop)

    def _stop(self, number: int, _: object) -> None:
        """On KeyboardInterrupt, Snakemake starts no more jobs, cancels those on a cluster, and unlocks the folder."""
        if not self._watching or time.monotonic() < self._deadline:
            return  # a repeated signal must not interrupt that
        self._deadline = time.monotonic() + GRACE_SECONDS
        if not self.signal:
            self.signal, self._children = number, psutil.Process().children(recursive=True)
            self._thread.start()
        raise KeyboardInterrupt

    def _end_processes(self) -> None:
        interrupted: set[psutil.Process] = set()
        alive = set(self._children)
        while self._watching or alive:
            time.sleep(POLL_SECONDS)  # first, because after Ctrl-C the terminal has interrupted them already
            alive = set(filter(_is_alive, alive | _jobs()))
            for process in alive:
                with suppress(psutil.Error):
                    if time.monotonic() > self._deadline:
                        process.kill()
                    elif process not in interrupted:
                        process.send_signal(signal.SIGINT)
            interrupted |= alive


def _jobs() -> set[psutil.Process]:
    """A job may start just after the signal. Other new processes, such as `scancel`, must be left to finish."""
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(job_script().name in word for word in child.cmdline()):
                found |= {child, *child.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
