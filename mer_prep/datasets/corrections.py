"""Apply a config's `exclude` and `corrections` to the clips."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from mer_cache._shared.errors import InputError, suggest
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.clocks import Clocks

Corrections = Mapping[str, Mapping[str, Any]]  # by a clip's name, the right value of some of its fields

log = logging.getLogger(__name__)


def mark_excluded(clips: Sequence[Clip], exclude: Sequence[str]) -> None:
    """Each entry is `subject/clip` or a whole subject, with or without the dataset's name before it."""
    for entry in exclude:
        for clip in _named(clips, entry, "exclude", subjects=True):
            clip.excluded, clip.problem = "listed under exclude in the config", None


def apply_corrections(clips: Sequence[Clip], corrections: Corrections) -> None:
    """Give the clips the config's values, and record each among their repairs."""
    labels = sorted({clip.label for clip in clips if clip.label})
    for entry, values in corrections.items():
        [clip] = _named(clips, entry, "corrections", subjects=False)
        if clip.corrected:
            raise InputError(f"corrections: {clip.name} is listed twice. Merge the two entries.")
        for field, value in values.items():
            if field == "label" and value:
                value = _spelt_as_the_others(clip, value, labels)
            old, clip.corrected[field] = getattr(clip, field), getattr(clip, field)
            setattr(clip, field, value)
            if not (value is None and field in ("onset", "offset")):
                clip.lacks.pop(field, None)
            # An entry from a report repeats the current values. The dataset's `landmarks` are only looked up later.
            if value == old and field != "landmarks":
                continue
            clip.repairs = [
                text for text in clip.repairs if not text.startswith((field, f"the sheet gives no {field}"))
            ]
            clip.repairs.append(_record(field, old, value))


def check_corrected(clip: Clip, wanted: Mapping[str, int | None], clocks: Clocks) -> None:
    """Refuse a corrected frame that `settle_frames` had to repair. `wanted` are the clip's ends before that call."""
    ends = {end: frame for end, frame in wanted.items() if end in clip.corrected and frame is not None}
    last = clocks.of(clip.path, None).numbers[-1] if ends and clip.files is None else None
    for end, frame in ends.items():
        if last is not None and frame > last:
            raise InputError(f"its corrected {end} is {frame}, but {clip.path} ends at frame {last}. Change it.")
        if getattr(clip, end) != frame:
            among = f"{clip.path}" if end != "apex" else f"the clip after its onset, {clip.onset}"
            among += f", up to its offset, {clip.offset}" * (end == "apex" and clip.offset is not None)
            raise InputError(f"its corrected {end}, {frame}, is not a frame of {among}. Change it.")
    moved = clip.corrected.get("onset", clip.onset) != clip.onset and (clip.corrected["onset"] or clip.position)
    if moved and clip.landmarks and "landmarks" not in clip.corrected and not _covers_recording(clip, clocks):
        raise InputError(
            f"its onset is corrected, but {clip.landmarks} may belong to the old onset. In its correction, give "
            "`landmarks` too: a file that is right for the new onset, or null for the detector."
        )


def _covers_recording(clip: Clip, clocks: Clocks) -> bool:
    """Whether its landmarks name their frames, or are an array with a face for each of its whole video or folder."""
    from numpy.lib.format import open_memmap

    assert clip.landmarks
    with suppress(OSError, ValueError, EOFError):
        if clip.landmarks.is_dir():
            return True
        if clip.landmarks.suffix.lower() == ".csv":
            with clip.landmarks.open("rb") as file:
                return bool(re.search(rb"(?i)\bframe\b", file.readline(100_000)))
        return open_memmap(str(clip.landmarks), "r").shape == (len(clocks.of(clip.path, None).numbers), 68, 2)
    return False


def _named(clips: Sequence[Clip], entry: str, key: str, subjects: bool) -> list[Clip]:
    whole = unicodedata.normalize("NFC", entry)
    short = whole.removeprefix(f"{clips[0].dataset}/")
    for name in (whole, short):
        if found := [clip for clip in clips if name == clip.name or (subjects and name == clip.subject)]:
            return found
    names = [*(clip.name for clip in clips), *dict.fromkeys(clip.subject for clip in clips if subjects)]
    raise InputError(
        f"{key}: there is no {'clip or subject' if subjects else 'clip'} {entry!r}. {suggest(short, names)}"
    )


def _spelt_as_the_others(clip: Clip, label: str, labels: Sequence[str]) -> str:
    """Match the letter case of the other clips' labels, because a different case would be a different class."""
    if label in labels:
        return label
    if same := [other for other in labels if other.casefold() == label.casefold()]:
        return same[0]
    if close := get_close_matches(label, labels, n=1, cutoff=0.8):
        log.warning("%s: no other clip has the corrected label %r. Did you mean %r?", clip.clip_id, label, close[0])
    return label.lower() if clip.corpus else label


def _record(field: str, old: object, new: object) -> str:
    """The text of a correction. It goes into the bundle, so it must not contain a path."""
    if field == "landmarks":
        return f"landmarks corrected in the config to {'those of a file' if new else 'those of the detector'}"
    unknown = "an estimate" if field == "apex" else "none"
    before, after = (unknown if value is None else value for value in (old, new))
    return f"{field} corrected in the config from {before} to {after}"
