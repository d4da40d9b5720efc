"""One run of Snakemake: its output goes to a log, and the user sees the progress and then the summary."""

import argparse
import atexit
import os
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from snakemake.cli import args_to_api
from snakemake.exceptions import print_exception

from mer_cache._shared.command_line import logging_to
from mer_prep.cli.run.display import Display, choose_display
from mer_prep.cli.run.listener import Listener
from mer_prep.cli.run.progress import Progress
from mer_prep.cli.run.stopping import Stopper
from mer_prep.pipeline import summary
from mer_prep.pipeline.ending import failure_lines, success_lines
from mer_prep.pipeline.paths import RESULTS
from mer_prep.pipeline.snakemake_adapter import Pipeline

STOPPED = "Stopped. The finished work is kept. Run the same command to continue."


def run_and_report(parser: argparse.ArgumentParser, args: argparse.Namespace, remarks: str, verbose: bool) -> int:
    """Returns the exit status. `remarks` is what Snakemake has printed while it read its arguments."""
    folder = Path(args.directory or "")
    log = folder / RESULTS / "logs" / "runs" / time.strftime("%Y-%m-%d_%H-%M-%S.log")
    log.parent.mkdir(parents=True, exist_ok=True)
    log_line, progress, stopper = f"log: {log}", Progress(), Stopper()
    with _output_to(log, sys.stdout if args.dryrun else sys.stderr) as terminal:
        display = choose_display(terminal, progress, log if verbose else None, bool(args.quiet or args.dryrun))
        listener = Listener(display, progress, stopper, log_line)
        print(remarks, end="", file=sys.stderr)
        succeeded = _execute(parser, args, listener, display, stopper)
    atexit.unregister(summary.say)  # the last lines of a plain `snakemake` command, which ours replace

    with chdir(folder):
        if stopper.signal:
            lines, status = [log_line, STOPPED], 128 + stopper.signal
        elif succeeded:
            lines, status = _success(progress, args.dryrun, verbose, log_line), 0
        else:
            lines, status = [*_failure(listener, args.dryrun), log_line], 1
    print(*[""] * bool(progress.jobs or verbose), *lines, sep="\n", file=sys.stderr if status else sys.stdout)
    with suppress(OSError), log.open("a", encoding="utf-8", errors="backslashreplace") as file:  # the disk may be full
        print("", *lines, sep="\n", file=file)
    return status


def _execute(
    parser: argparse.ArgumentParser, args: argparse.Namespace, listener: Listener, display: Display, stopper: Stopper
) -> bool:
    # Snakemake removes the handlers of its own logger, but its records still reach that logger's parent.
    with logging_to(listener, "snakemake"), logging_to(listener, "mer_prep"), display.shown():
        try:
            with stopper.watching():
                return args_to_api(args, parser)
        except KeyboardInterrupt:
            pass
        except SystemExit as ending:
            listener.faults.append(str(ending).removeprefix("error: "))
        except Exception as error:
            print_exception(error)
    return False


def _success(progress: Progress, dry: bool, verbose: bool, log_line: str) -> list[str]:
    assert Pipeline.current
    if not progress.jobs:
        return ["Nothing to be done.", *success_lines(Pipeline.current), log_line]
    if dry:
        return ["This was a dry run, so nothing was computed." + " Add --verbose to see each job." * (not verbose)]
    return [f"Finished in {progress.clock}.", *success_lines(Pipeline.current)]


def _failure(listener: Listener, dry: bool) -> list[str]:
    pipeline = Pipeline.current
    faults = [*listener.causes(), *(pipeline.faults if pipeline else ())]
    if not (faults or listener.progress.failed):
        faults = ["Snakemake has stopped without giving a cause."]
    if pipeline and listener.progress.jobs and not dry:
        return failure_lines(pipeline, faults)
    return summary.errors(faults)


@contextmanager
def _output_to(log: Path, stream: TextIO) -> Iterator[TextIO]:
    """Send all output of this process and its children to `log`. Gives a stream that still leads where `stream` did."""
    saved = {number: os.dup(number) for number in (1, 2)}
    with log.open("ab") as file:
        for number in saved:
            os.dup2(file.fileno(), number)
    try:
        with open(saved[stream.fileno()], "w", 1, stream.encoding, "backslashreplace", closefd=False) as terminal:
            yield terminal
    finally:
        with suppress(OSError):  # the disk may be full
            sys.stdout.flush()
            sys.stderr.flush()
        for number, original in saved.items():
            os.dup2(original, number)
            os.close(original)
