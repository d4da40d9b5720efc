"""The ways to show a run: bars that are redrawn, a plain line now and then, or Snakemake's own output."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mer_prep.cli.run.progress import Progress

TICK_SECONDS = 0.5
# The pause between plain lines grows with the run's age, from the first to the second of these.
LINE_SECONDS = (30, 600)
MOST_ROWS = 6  # in one plain line
BAR_WIDTH = 16


class Display:
    """It shows what is said to it, and no progress."""

    def __init__(self, stream: TextIO, progress: Progress) -> None:
        self._stream, self._progress = stream, progress

    def say(self, lines: list[str]) -> None:
        print(*lines, sep="\n", file=self._stream)

    def tick(self) -> None:
        """Called regularly, from a thread of its own, while it is shown."""

    @contextmanager
    def shown(self) -> Iterator[None]:
        over = threading.Event()

        def keep_ticking() -> None:
            while not over.wait(TICK_SECONDS):
                self.tick()

        thread = threading.Thread(target=keep_ticking)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()


class Lines(Display):
    """For a file or a pipe."""

    _due: float = LINE_SECONDS[0]

    def tick(self) -> None:
        if (now := self._progress.seconds) >= self._due:
            self._due = now + min(max(now / 2, LINE_SECONDS[0]), LINE_SECONDS[1])
            rows = (f"{row.name.strip()}: {row.text}" for row in self._progress.rows()[:MOST_ROWS])
            self.say(["; ".join([self._progress.headline(), *rows])])


class Bars(Display):
    """For a terminal. The bars vanish at the end, and what is said stays above them."""

    def __init__(self, stream: TextIO, progress: Progress) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__(stream, progress)
        self._console = Console(file=stream, force_terminal=True, markup=False, emoji=False, highlight=False)
        self._live = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )

    def say(self, lines: list[str]) -> None:
        self._console.print("\n".join(lines), soft_wrap=True)

    def tick(self) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table

        table = Table.grid(Column(no_wrap=True), Column(width=BAR_WIDTH), Column(no_wrap=True), padding=(0, 1))
        # Rich would measure the standard streams, which now lead to the log.
        width, height = os.get_terminal_size(self._stream.fileno())
        self._console.size = (width or 80, height or 24)
        for row in self._progress.rows():
            bar = "" if row.fraction is None else ProgressBar(1, row.fraction, BAR_WIDTH, complete_style="green")
            table.add_row(f"  {row.name.removeprefix('results/')}", bar, row.text)
        self._live.update(Group(self._progress.headline(), table), refresh=True)

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._live:
            self._console.show_cursor()  # or it would stay hidden after Ctrl-Z or a kill
            self.tick()
            with super().shown():
                yield


class WholeLog(Display):
    """Snakemake's output, as it arrives in the log."""

    def __init__(self, stream: TextIO, progress: Progress, log: Path) -> None:
        super().__init__(stream, progress)
        self._log = log.open("rb")
        self._log.seek(0, os.SEEK_END)

    def say(self, lines: list[str]) -> None:
        """The log has the same facts already."""

    def tick(self) -> None:
        self._stream.buffer.write(self._log.read())
        self._stream.flush()

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._log:
            with super().shown():
                yield
            self.tick()


def choose_display(stream: TextIO, progress: Progress, log_to_show: Path | None, quiet: bool) -> Display:
    if log_to_show:
        return WholeLog(stream, progress, log_to_show)
    if quiet:
        return Display(stream, progress)
    return Bars(stream, progress) if stream.isatty() and os.environ.get("TERM") != "dumb" else Lines(stream, progress)
