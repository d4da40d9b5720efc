"""What the readers of long recordings share: gather a sheet's events by recording, and find each one's folder."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from mer_cache._shared.errors import InputError
from mer_prep.datasets.annotations import Parser, Workbook, annotations, event_type
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.recordings import Annotation, Recording
from mer_prep.datasets.sheets import SheetRow


class Layout(NamedTuple):
    corpus: str  # the reader of the same people's short clips
    fps: float
    subject: str  # formats a subject's number
    name: str  # formats a subject's number and a video
    pattern: str  # of a recording's folder, as `Folders` takes it. Its group `clip` is the video.
    example: str


class Catalogue:
    """A dataset's recordings, by their subject's number and their video. With no `root`, they have no folders."""

    def __init__(self, layout: Layout, root: Path | None) -> None:
        self.layout = layout
        self.folders = Folders(root, layout.pattern, layout.example, cropped=False) if root else None
        self.sheet: Path | None = None
        self._recordings: dict[tuple[int, str], Recording] = {}
        self._names: Counter[tuple[str, str]] = Counter()

    def rows(self, sheet: Path | None, parse: Parser, workbook: Workbook) -> list[tuple[int, SheetRow]]:
        places: set[Path] = set()
        if self.folders:
            frames = {folder for copies in self.folders.found.values() for folder in copies}
            places = {*self.folders.sheet_places(), *(folder.parent for folder in frames)} - frames
        elif not sheet:
            raise InputError(f"give the folder of {workbook.dataset}, or its sheet.")
        if not (rows := annotations(sorted(places), sheet, parse, workbook)):
            raise InputError(f"{sheet or min(places)} lists no events. Use the publisher's {workbook.name}.")
        self.sheet = rows[0][1].path
        return rows

    def recording(self, subject: int, video: str) -> Recording:
        if (subject, video) not in self._recordings:
            layout = self.layout
            whole = Clip(layout.subject.format(subject), layout.name.format(subject, video))
            found = self.folders.locate(Clip(whole.subject, video), subject) if self.folders else whole
            self._recordings[subject, video] = Recording(
                whole.subject,
                whole.clip,
                found.path,
                layout.fps,
                corpus=layout.corpus,
                sheet=self.sheet,
                problem=found.problem,
            )
        return self._recordings[subject, video]

    def add(self, recording: Recording, clip: Clip, row: SheetRow) -> Annotation:
        """The event of a row, from the `clip` that was read from it."""
        onset, apex, offset, repairs = clip.onset, clip.apex, clip.offset, clip.repairs
        if onset is None:
            raise row.refuse("onset", "a frame number")
        if offset is None or offset < max(onset, recording.first):
            raise row.refuse("offset", "a frame of the recording at or after the onset")
        if onset < recording.first:
            repairs.append(f"onset {onset} is before the recording, so its first frame, {recording.first}, is used")
            onset = recording.first
        if apex is not None and not onset <= apex <= offset:
            repairs.append(f"apex {apex} lies outside the event, so it is estimated")
            apex = None
        name = clip.clip
        self._names[recording.subject, name] += 1
        if (count := self._names[recording.subject, name]) > 1:
            repairs.append(f"an earlier event is called {name} too, so this is {(name := f'{name}-{count}')}")
        event = Annotation(name, event_type(row), onset, apex, offset, clip.label, clip.aus, clip.objective, repairs)
        recording.events.append(event)
        return event

    def recordings(self) -> list[Recording]:
        """With those that have a folder and no event."""
        return [
            self.recording(*key) for key in sorted({*self._recordings, *(self.folders.found if self.folders else ())})
        ]
