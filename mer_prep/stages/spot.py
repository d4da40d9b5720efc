"""The stage before all others: the events of one recording, with what moved in each, into one file of the store."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.actions import PRESENT
from mer_prep.face.actions.reading import action_units
from mer_prep.face.actions.regions import region_motions
from mer_prep.face.detectors import Detector, mesh
from mer_prep.pipeline.file_hashes import check_unchanged
from mer_prep.report.pictures import flow_picture, picture
from mer_prep.spotting.events import Blink, Curves, Event, Evidence, Progress, Unseen
from mer_prep.spotting.evidence import evidence_of
from mer_prep.spotting.own import own_stream
from mer_prep.spotting.results.stored import Found, Row, packed, write_problem, writing
from mer_prep.spotting.stream import spot_stream
from mer_prep.video.frames import Frames
from mer_prep.video.limits import MAX_FRAMES
from mer_prep.video.recording import Recording
from mer_prep.video.stamps import frame_times

Source = str | list[tuple[int, str]]


def spot_recording(
    output: Path,
    progress: Callable[[int, int | None], None],
    source: Source,
    fps: float | None,
    face: FaceChoice | None,
    spotter: str | None,
    settings: Mapping[str, Any],
    weights: Sequence[str],
    watched: Mapping[str, str | None],
) -> None:
    """A recording that cannot be spotted gets a file with its problem, which is not final."""
    detector, found = mesh.load([Path(file) for file in weights], "cpu"), Found(events=[], blinks=[], unseen=[])
    try:
        with writing(output) as write:
            # A video may have been filmed at another rate than it is played at.
            played = frame_times(Path(source))[-1] if fps and isinstance(source, str) else None
            recording = Recording(source, fps)
            if spotter:
                stream: Any = own_stream(recording, spotter, settings, progress)
            else:
                stream = spot_stream(recording, detector, face)
            for item in stream:
                if isinstance(item, Progress):
                    found = found._replace(frames=item.frames, seconds=item.seconds)
                    progress(item.frames, item.total)
                elif isinstance(item, Curves):
                    write("curves", packed(item))
                elif isinstance(item, Blink | Unseen):
                    (found.blinks if isinstance(item, Blink) else found.unseen).append(_plain(item._asdict()))
                else:
                    row, pictures = _read_event(item, source, detector, face)
                    found.events.append(row)
                    write("pictures", pictures)
            write("found", found._replace(spotter=spotter, slowed=played / found.seconds if played else 1.0))
            check_unchanged(watched)
    except InputError as error:
        write_problem(output, str(error))


def _read_event(event: Event, source: Source, detector: Detector, face: FaceChoice | None) -> tuple[Row, Row]:
    """The event's row and its pictures."""
    event = _as_a_clip(event)
    row = _plain(event._asdict()) | {"type": event.type, "face": face, "unread": None}
    del row["evidence"]
    try:
        evidence = event.evidence or _evidence(event, source, detector, face)
    except InputError as error:
        return row | {"aus": None, "units": [], "pixels": None, "motion": [], "unread": str(error)}, {}
    flow, landmarks = evidence.flow, evidence.landmarks
    units = [(unit, round(p, 3)) for unit, p in action_units(flow, landmarks).items() if p >= PRESENT]
    motions = region_motions(flow, landmarks, evidence.scale)
    row |= {"aus": "+".join(str(unit) for unit, _ in units) or None, "units": units}
    row |= {"pixels": round(motions[0].pixels, 2) if motions else 0.0, "motion": [motion.words for motion in motions]}
    pictures = {
        "onset": picture(evidence.onset) | {"caption": f"frame {event.onset}"},
        "apex": picture(evidence.apex) | {"caption": f"frame {event.apex}", "before": ""},
        "flow": flow_picture(flow * np.float32(evidence.scale), landmarks),
    }
    return row | {"face": [round(float(value)) for value in evidence.centre]}, pictures


def _as_a_clip(event: Event) -> Event:
    """Shorten an event to the maximum length of a clip: first at its end, up to the apex, and then at its start."""
    if event.offset - event.onset < MAX_FRAMES:
        return event
    offset = max(event.apex, event.onset + MAX_FRAMES - 1)
    onset = offset - MAX_FRAMES + 1
    onset_s, offset_s = np.interp([onset, offset], event[:3], event[3:6])
    return event._replace(onset=onset, offset=offset, onset_s=onset_s, offset_s=offset_s)


def _evidence(event: Event, source: Source, detector: Detector, face: FaceChoice | None) -> Evidence:
    if not isinstance(source, str):
        source = [(number, file) for number, file in source if event.onset <= number <= event.apex]
    frames = Frames(source, event.onset, event.apex)
    return evidence_of(frames, detector(frames[0], face))


def _plain(row: Row) -> Row:
    """The row with values that JSON can hold, rounded to four decimals."""
    values = {key: value.item() if isinstance(value, np.generic) else value for key, value in row.items()}
    return {k: (None if math.isnan(v) else round(v, 4)) if isinstance(v, float) else v for k, v in values.items()}
