"""Follow a run through Snakemake's log records, and keep the causes of its failure.

The records have the events and fields that Snakemake defines for logger plugins. This is not such a plugin, because
Snakemake finds those only as separate packages, and never in an editable install.
"""

import builtins
import logging
import re
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from mer_prep.cli.run.display import Display
from mer_prep.cli.run.progress import Progress
from mer_prep.cli.run.stopping import Stopper
from mer_prep.pipeline import summary
from mer_prep.pipeline.notes import KILLED, SEE_LOG, read_note
from mer_prep.pipeline.snakemake_adapter import Pipeline

# These errors only repeat that some job has failed.
ECHOES = re.compile(r"RuleException:\s+CalledProcessError|Exiting because a job|WorkflowError:\s+At least one job")
LOCKED = (
    "this folder is locked by another run. Wait until that run has ended. "
    "If it was killed, run this command once with --unlock."
)
TARGETS = "A target is a path such as results/bundles/NAME or results/experiments/NAME, with a name from the config."


class Listener(logging.Handler):
    """`faults` are the errors that belong to no job."""

    def __init__(self, display: Display, progress: Progress, stopper: Stopper, log_line: str) -> None:
        super().__init__()
        self.progress, self._display, self._stopper, self._log_line = progress, display, stopper, log_line
        self.faults: list[str] = []
        self._job_errors: dict[int, Any] = {}
        self._warned: set[str] = set()

    def emit(self, record: Any) -> None:
        event, message = getattr(record, "event", None), record.getMessage().strip()
        self._stopper.renew()
        if self._stopper.signal:
            self.progress.activity = "stopping the jobs"
            if Pipeline.current:
                Pipeline.current.interrupted = True
            if event == LogEvent.JOB_STARTED:  # Snakemake overlooks an interruption that arrives while it is logging
                raise KeyboardInterrupt
        elif event == LogEvent.RUN_INFO:
            self._announce()
        elif event == LogEvent.JOB_STARTED and not self.progress.jobs.keys() >= set(record.jobs):
            self._announce()  # the rest of a run is planned once its recordings are spotted
        elif event == LogEvent.JOB_INFO:
            self.progress.start(record.jobid, record.log)
        elif event == LogEvent.JOB_FINISHED:
            self._job_errors.pop(record.job_id, None)  # a second attempt has succeeded
            self.progress.end(record.job_id, failed=False)
        elif event == LogEvent.JOB_ERROR:
            self._job_errors[record.jobid] = record
            self.progress.end(record.jobid, failed=True)
        elif record.levelno >= logging.ERROR:
            self.faults += [] if ECHOES.match(message) else [_plainly(message, getattr(record, "exception", ""))]
        elif record.levelno == logging.WARNING and message not in self._warned:
            self._warned.add(message)
            self._display.say([f"warning: {message}"])
        elif record.name.startswith("mer_prep"):
            self.progress.activity = message
        elif building := re.match(r"Creating conda environment (.+?)\.yaml", message):  # which has no event
            self.progress.activity = f"building the conda environment {Path(building[1]).name}"
            self._display.say([f"Building the conda environment {Path(building[1]).name}. This can take many minutes."])

    def causes(self) -> list[str]:
        """All that went wrong, apart from what the jobs have written in their own notes."""
        lines = list(self.faults)
        for number, record in self._job_errors.items():
            batch = self.progress.jobs.get(number)
            title = summary.title(batch) if batch else record.rule_name
            note = "".join(read_note(batch[-1].output)) if batch else ""
            if record.rule_msg and (not note or KILLED in note):  # an executor's message, such as a time limit
                cause = record.rule_msg.strip().partition("\n ")[0]  # without indented details, such as its command
                lines.append(f"{title}: {' '.join(cause.split())}")
            elif not note:
                lines.append(f"{title}: {_last_words(record.log)}")
        return lines

    def _announce(self) -> None:
        """Say what Snakemake is going to run. Unlike the plan, it knows of options such as --forcerun and --until."""
        pipeline = Pipeline.current
        assert pipeline
        first, new = not self.progress.jobs, self.progress.expect(pipeline.scheduled())
        if new or first:
            datasets = [] if pipeline.unspotted else summary.datasets(pipeline.plan)
            self._display.say([*[""] * (not first), *datasets, *summary.work(new), *[self._log_line] * first])


def _plainly(message: str, kind: str) -> str:
    """The message of an error of the class `kind`, without its traceback. The log keeps all of it."""
    if kind == "LockException":
        return LOCKED
    if kind and (headings := list(re.finditer(rf"^[\w.]*{kind}( in .*)?:\s", message, re.MULTILINE))):
        # The message of an error such as KeyError means little without its class.
        message = f"{kind}: " * hasattr(builtins, kind) + message[headings[-1].end() :]
    lines = [line.strip() for line in message.splitlines() if line.strip() and not line.startswith('  File "')]
    if kind == "MissingRuleException":
        return f"{lines[0].partition(' (if you use')[0].rstrip('.')}. {TARGETS}"
    if len(lines) > summary.MOST_LINES:  # such as the whole output of conda, which ends with the cause
        lines[1 : -summary.MOST_LINES] = ["..."]
    return "\n  ".join(lines)


def _last_words(logs: list[str]) -> str:
    """Why a job has ended before it could write a note, as in a broken environment."""
    log = Path(logs[0]) if logs else None
    if log and log.is_file() and (lines := log.read_text(errors="replace").strip().splitlines()):
        return f"{lines[-1].rstrip('.')}.{SEE_LOG}{log}"
    return "the job has failed without a message."
