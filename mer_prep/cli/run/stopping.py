"""End a run and all of its processes on Ctrl-C or SIGTERM.

Snakemake alone would wait for its running jobs, which can take hours, unless they had received the signal too.
"""

import os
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
        self._watching, self._main_thread = False, threading.get_ident()
        self._children: list[psutil.Process] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        thread = threading.Thread(target=self._await_signal, args=[reader])
        thread.start()
        try:
            self._watching = True
            signal.set_wakeup_fd(writer)
            self.renew()
            yield
        finally:
            self._watching = False
            signal.set_wakeup_fd(-1)
            os.close(writer)
            thread.join()
            os.close(reader)

    def renew(self) -> None:
        """Install the handlers. It must be done again after Snakemake's scheduler has installed its own."""
        if threading.get_ident() == self._main_thread:
            for number in SIGNALS:
                signal.signal(number, self._stop)

    def _stop(self, number: int, _: object) -> None:
        """On KeyboardInterrupt, Snakemake starts no more jobs, cancels those on a cluster, and unlocks the folder."""
        if not self._watching or time.monotonic() < self._deadline:
            return  # a repeated signal must not interrupt that
        self._deadline = time.monotonic() + GRACE_SECONDS
        if not self.signal:
            self._children, self.signal = psutil.Process().children(recursive=True), number
        raise KeyboardInterrupt

    def _await_signal(self, pipe: int) -> None:
        """Python writes the number of each signal into the pipe."""
        while arrived := os.read(pipe, 1):
            if arrived[0] in SIGNALS:
                # The system may deliver it to any thread, but Python runs the handler only when the main thread wakes.
                signal.pthread_kill(self._main_thread, arrived[0])
                return self._end_processes()

    def _end_processes(self) -> None:
        interrupted: set[psutil.Process] = set()
        alive: set[psutil.Process] = set()
        while self._watching or alive or self._children:
            time.sleep(POLL_SECONDS)  # first, because after Ctrl-C the terminal has interrupted them already
            if self.signal:
                alive, self._children = set(filter(_is_alive, {*alive, *self._children, *_jobs()})), []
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
