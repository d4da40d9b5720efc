"""Readers of long recordings: from a dataset's sheet, and its folders if they are there, to its recordings."""

from pathlib import Path
from types import ModuleType

from mer_cache._shared.errors import check_choice
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.readers.long import casme3, casme_sq, samm, smic_e
from mer_prep.datasets.recordings import Recording

# Each has `read(root, sheet)`, and `parse(sheet)`, which raises `NoHeader` for another dataset's sheet.
LONG_READERS: dict[str, ModuleType] = {
    "casme3_long": casme3,
    "samm_long": samm,
    "smic_e_long": smic_e,
    "casme_sq_long": casme_sq,
}
# The readers whose clips are a dataset's annotated events.
ANNOTATED = {f"{reader}_annotated": reader for reader in LONG_READERS}


def read_recordings(reader: str, root: Path | None, sheet: Path | None = None) -> list[Recording]:
    """Every recording of a dataset, with or without events. One whose frames are missing has a `problem`.

    With no `root`, they come from the sheet alone and have no path. A wrong sheet raises.
    """
    check_choice("reader of long recordings", reader, LONG_READERS)
    return LONG_READERS[reader].read(root, sheet)


def read_events(reader: str, root: Path, sheet: Path | None) -> list[Clip]:
    """The clips of one of the `ANNOTATED` readers."""
    lacking = "the sheet gives no onset. Add it under `corrections` in the config."
    return [
        Clip(
            recording.subject,
            event.name,
            recording.path,
            label=event.label,
            aus=event.aus,
            fps=recording.fps,
            onset=event.onset,
            apex=event.apex,
            offset=event.offset,
            objective=event.objective,
            sheet=recording.sheet,
            problem=recording.problem,
            lacks={} if event.has_onset else {"onset": lacking},
            repairs=event.repairs + recording.repairs,
            own_columns={"type": event.type, "recording": recording.name},
            corpus=recording.corpus,
        )
        for recording in read_recordings(ANNOTATED[reader], root, sheet)
        for event in recording.events
    ]
