"""The note in which a job leaves the causes of its failure, one a line, for the end of the run."""

from collections.abc import Iterable
from pathlib import Path

from mer_prep.pipeline.paths import NOTES, note_file

SUFFIX = ".failed"
KILLED = "the job was killed. It may have run out of memory, disk space or time."
SKIPPED_RULE = "Run again without options that skip rules, such as --allowed-rules or --touch."
SEE_LOG = " For details, see "


def write_note(output: Path, lines: Iterable[str]) -> None:
    note_file(output, SUFFIX).write_text("\n".join(lines), "utf-8")


def read_note(output: str | Path) -> list[str]:
    note = note_file(output, SUFFIX)
    return note.read_text("utf-8").splitlines() if note.exists() else []


def discard_notes() -> None:
    for note in NOTES.rglob(f"*{SUFFIX}"):
        note.unlink()
