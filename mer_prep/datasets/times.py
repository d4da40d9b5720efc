"""Turn the times in a sheet into frame numbers, and infer their unit if the sheet does not state it."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import ENDS, Clip, Mark, Unit
from mer_prep.datasets.clocks import Clock, Clocks
from mer_prep.video.limits import MAX_FRAMES

log = logging.getLogger(__name__)


def settle_times(clips: Sequence[Clip], clocks: Clocks) -> None:
    """Fill in the onset, apex and offset of the clips that have `marks`, or record in `lacks` why that fails."""
    timed = sorted((clip for clip in clips if clip.marks and clip.usable), key=lambda clip: str(clip.path))
    unit = _common_unit(timed, clocks)
    for clip, clock in _with_clocks(timed, clocks):
        frames, clip.lacks = _frames(clip, clock, unit)
        clip.onset, clip.apex, clip.offset = (frames.get(end) for end in ENDS)
        if clip.offset == 0:  # In a folder, an offset of 0 would mean that there is no offset.
            clip.lacks["offset"] = "its offset is frame 0. Give it a later offset."


def _with_clocks(clips: Sequence[Clip], clocks: Clocks) -> Iterator[tuple[Clip, Clock]]:
    for clip in (clip for clip in clips if clip.usable):
        try:
            yield clip, clocks.of(clip.path, clip.fps)
        except (InputError, OSError) as error:
            clip.problem = str(error)


def _common_unit(clips: Sequence[Clip], clocks: Clocks) -> Unit | None:
    """The unit of the cells that state none. It is the only unit in which the clips fit their recordings.

    One mistyped row must not decide it, so a unit is ruled out only if fewer than half of the clips fit in it.
    """
    marks = [mark for clip in clips for mark in clip.marks.values() if mark.is_ambiguous]
    if not marks:
        return None
    units = [unit for unit in marks[0].values if all(unit in mark.values for mark in marks)]
    fitting, judged = Counter[Unit](), 0
    for clip, clock in _with_clocks([c for c in clips if any(mark.is_ambiguous for mark in c.marks.values())], clocks):
        judged += 1
        fitting.update(unit for unit in units if _fits(clip, clock, unit))
    left = [unit for unit in units if 2 * fitting[unit] >= judged]
    if not judged:
        return None
    headings = ", ".join(dict.fromkeys(repr(mark.heading) for mark in marks))
    if len(left) != 1:
        cause = f"may be in {' or '.join(left)}" if left else "do not fit the recordings in any unit"
        raise InputError(
            f"{clips[0].sheet}: the numbers under {headings} {cause}. Give the dataset `unit: frames`, `unit: seconds` "
            "or `unit: milliseconds`, or put the unit in the headings, as in 'start (ms)'."
        )
    log.warning("%s: %s are read as %s, since the clips fit in no other unit.", clips[0].sheet, headings, left[0])
    return left[0]


def _fits(clip: Clip, clock: Clock, unit: Unit) -> bool:
    frames, lacks = _frames(clip, clock, unit)
    first, last = clock.numbers[0], clock.numbers[-1]
    onset, offset = frames.get("onset", first), frames.get("offset", last)
    inside = first <= onset < offset <= last + 1 and onset <= frames.get("apex", onset) <= offset
    return not lacks and inside and ("offset" not in frames or offset - onset < MAX_FRAMES)


def _frames(clip: Clip, clock: Clock, unit: Unit | None) -> tuple[dict[str, int], dict[str, str]]:
    """The frame of each end that is given, and the reason for each end that has no frame."""

    def reading(mark: Mark) -> tuple[bool, float]:
        """Whether it is in frames, and its value."""
        chosen = unit if unit and mark.is_ambiguous else next(iter(mark.values))
        return chosen == "frames", mark.values[chosen]

    frames: dict[str, int] = {}
    lacks: dict[str, str] = {}
    for role, mark in clip.marks.items():
        end, (counted, value) = "offset" if role == "duration" else role, reading(mark)
        if role == "duration" and "onset" not in frames:
            lacks[end] = lacks["onset"]
        elif counted:
            frames[end] = int(value) + (frames["onset"] - 1 if role == "duration" else 0)
        elif not clock.times:
            lacks[end] = f"its {end} is a time, but {clip.path} is a folder. Give its frame rate in a column 'fps'."
        else:
            if role == "duration":
                from_frame, start = reading(clip.marks["onset"])
                value += clock.time_of(frames["onset"]) if from_frame else start
            if (frame := clock.frame_at(value)) is not None:
                frames[end] = frame
            else:
                lacks[end] = (
                    f"its {end} is at {value:.3f} s in the column {mark.heading!r}, but {clip.path} ends at "
                    f"{clock.times[-1]:.3f} s. Correct the sheet."
                )
    return frames, lacks
