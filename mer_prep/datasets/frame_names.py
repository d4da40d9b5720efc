"""Put files in the order of their frames, and number them, from their names alone."""

import re
from collections.abc import Mapping
from itertools import pairwise
from operator import add
from statistics import median

from mer_cache._shared.errors import InputError

Stems = Mapping[str, str]  # each file's name, to that name without its suffix

DIGITS = re.compile("[0-9]+")
LAST_RUN = re.compile(r"(.*?)([0-9]+)[^0-9]*", re.DOTALL)
AT_THE_LIMIT = re.compile("9{3,}|2359[0-9]{2,}")
POINT = re.compile(r"[0-9][.,]$")
# A letter before the seconds, as in "cam1.040", makes them a part of a name rather than a time.
SECONDS_POINT = re.compile(r"(?:^|[^a-z0-9]|(?<![a-z])t)[0-9]+[.,]$", re.IGNORECASE)

_PART = r"(?:(?P<mark>[-_.,:s ])(?P<part>[0-9]+))?(?P<after>[^0-9]*)"
# Each form of a time, with the seconds after which its clock starts again.
TIMES = [
    (re.compile(rf"(?P<before>.*?){form}{_PART}", re.DOTALL), period)
    for form, period in (
        (r"(?<![0-9])(?P<h>[01]?[0-9]|2[0-3])(?P<colon>[-_.:h])(?P<m>[0-5][0-9])[-_.:m](?P<s>[0-5][0-9])", 86400),
        (r"(?<![0-9])(?P<date>[0-9]{8})?(?P<h>[01][0-9]|2[0-3])(?P<m>[0-5][0-9])(?P<s>[0-5][0-9])", 86400),
        (r"(?<![0-9])(?P<m>[0-9]{1,2})[-_.:m](?P<s>[0-5][0-9])(?=[.,s]|[-_][0-9]{3})", 3600),
        (r"(?P<minus>(?<![^_ =])-)?(?<![0-9])(?P<s>[0-9]+)", 0),
    )
]
LONGEST_PAUSE = 5  # seconds between two frames of one recording
UNEVEN = 2.5  # times the usual step


class Timed(dict[int, str]):
    """Files that are named by time. Their numbers count from 0, as a video's do, and are not in their names."""


def number_files(stems: Stems, where: object) -> dict[int, str]:
    """The names by frame number, in order. Every stem holds a digit. `where` names their folder in errors."""
    last = {name: match for name, stem in stems.items() if (match := LAST_RUN.fullmatch(stem))}
    numbers = {name: int(match[2]) for name, match in last.items()}
    heads = {match[1] for match in last.values()}
    if len(heads) == 1 and not POINT.search(min(heads)):
        return _by_number(numbers, where)

    runs = {name: [int(run) for run in DIGITS.findall(stem)] for name, stem in stems.items()}
    order = sorted(runs, key=runs.__getitem__)
    for one, other in pairwise(order):
        if runs[one] == runs[other] and not POINT.search(last[one][1]):
            raise _twice(one, other, numbers[one], where)
    steps = [numbers[later] - numbers[earlier] for earlier, later in pairwise(order)]
    only_last = all(each[:-1] == runs[order[0]][:-1] for each in runs.values())
    rising = all(step > 0 for step in steps) and not _may_be_fractions(list(last.values()), steps)
    if rising and only_last:
        return _by_number(numbers, where)
    timed = next(filter(None, (_by_time(stems, pattern, period) for pattern, period in TIMES)), None)
    # Across midnight, the last run can rise with the others by chance, but then it makes a jump.
    if rising and (timed == order if timed else max(steps) <= UNEVEN * median(steps)):
        return _by_number(numbers, where)
    if timed:
        return Timed(enumerate(timed))
    if not only_last and (counted := _counter(runs, order)):
        return _by_number(counted, where)
    at = steps.index(min(steps))
    raise InputError(
        f"the names in {where} do not define a clear frame order, for example {order[at]} and "
        f"{order[at + 1]}. Keep only one recording in each folder, and name its files by their frame numbers."
    )


def _by_number(numbers: Mapping[str, int], where: object) -> dict[int, str]:
    files: dict[int, str] = {}
    for name, number in numbers.items():
        if (other := files.setdefault(number, name)) != name:
            raise _twice(other, name, number, where)
    # IMG_9999 is followed by IMG_0001, and the time 235959960 by 000000000.
    first, final = min(files), max(files)
    if AT_THE_LIMIT.fullmatch(str(final)) and 900 * first < final and len(files[first]) == len(files[final]):
        gap = max(later - earlier for earlier, later in pairwise(sorted(files)))
        if gap > 0.8 * final:
            raise InputError(
                f"the numbers in {where} seem to start again after {files[final]}, with {files[first]}. "
                "Rename the files so that their numbers increase."
            )
    return dict(sorted(files.items()))


def _twice(one: str, other: str, number: int, where: object) -> InputError:
    return InputError(f"{one} and {other} in {where} are both frame {number}. Remove one.")


def _may_be_fractions(last: list[re.Match[str]], steps: list[int]) -> bool:
    """Whether last runs that rise like frame numbers could be parts of a second, as in 12.040 and 12.080."""
    if not steps or not all(POINT.search(match[1]) for match in last):
        return False
    parts = [match[2] for match in last]
    if sorted(parts) != sorted(parts, key=int) and not _has_spare_zeros(parts):
        return True
    return 1 not in steps and all(SECONDS_POINT.search(match[1]) for match in last)


def _has_spare_zeros(parts: list[str]) -> bool:
    """A fraction that is written as briefly as it can be never ends like 10 or 960."""
    return any(len(part) > 1 and part.endswith("0") for part in parts)


def _by_time(stems: Stems, pattern: re.Pattern[str], period: int) -> list[str] | None:
    """The names in order, if each ends in a time of this form and together they make one recording."""
    fields = {name: match.groupdict("") for name, stem in stems.items() if (match := pattern.fullmatch(stem))}
    if len(fields) < len(stems) or not (parts := _parts_of_a_second(list(fields.values()), has_clock=bool(period))):
        return None
    times = {}
    for (name, field), part in zip(fields.items(), parts, strict=True):
        seconds = 3600 * int(field.get("h", 0)) + 60 * int(field.get("m", 0)) + int(field["s"])
        # Whole nanoseconds, since a float cannot hold all the digits of a Unix time.
        times[name] = (seconds * 10**9 + part) * (-1 if field.get("minus") else 1)
    order = sorted(times, key=times.__getitem__)
    sides, pauses = [order], [(times[later] - times[earlier]) / 10**9 for earlier, later in pairwise(order)]
    if 0 < period / 2 < max(pauses):  # The clock has passed midnight, or the full hour.
        at = pauses.index(max(pauses))
        sides, pauses[at] = [order[at + 1 :], order[: at + 1]], period - sum(pauses)
    if min(pauses) <= 0 or max(pauses) > LONGEST_PAUSE:
        return None
    # The rest of the name, which may hold a date in any form, can change only where the clock starts again.
    if any(len({(fields[n]["before"], fields[n].get("date"), fields[n]["after"]) for n in side}) > 1 for side in sides):
        return None
    # 1_050 and 2_001 may be two takes. They are times only if the step between them is like the others.
    marks, width = {field["mark"] for field in fields.values()}, max(len(field["part"]) for field in fields.values())
    counting = min(pauses) < 1.5 / 10**width
    # A timecode counts the frames of each second, in two digits.
    timecode = width <= 2 and any(field.get("colon", "_") != "_" for field in fields.values())
    doubtful = (counting and not timecode) or not (period or marks <= {".", ",", "s", ""})
    if doubtful and (max(pauses) > UNEVEN * median(pauses) or max(pauses) > 0.5):
        return None
    return [name for side in sides for name in side]


def _parts_of_a_second(fields: list[dict[str, str]], has_clock: bool) -> list[int] | None:
    """In nanoseconds, or None if the digits after the seconds can be read in two ways that differ in order."""
    parts = [field["part"] for field in fields]
    width, pointed = max(map(len, parts)), all(field["mark"] in ".," for field in fields)
    if not (has_clock or pointed or width >= 3):
        return None
    as_fractions = [int(part.ljust(9, "0")[:9]) for part in parts]
    as_counts = [int((part.zfill(width) + "0" * 9)[:9]) for part in parts]
    if as_fractions == as_counts:
        return as_counts
    # Python writes 12.04 and 12.2, while unpadded milliseconds are 12.40 and 12.200.
    fractions = pointed and not _has_spare_zeros(parts)
    counts = not any(len(part) > 1 and part.startswith("0") for part in parts)
    if fractions and counts:
        seconds = [int(field["s"]) * 10**9 for field in fields]
        readings = [list(map(add, seconds, each)) for each in (as_fractions, as_counts)]
        orders = [sorted(range(len(times)), key=times.__getitem__) for times in readings]
        return as_fractions if orders[0] == orders[1] or (_even(readings[0]) and not _even(readings[1])) else None
    return as_fractions if fractions else as_counts if counts else None


def _even(times: list[int]) -> bool:
    steps = [later - earlier for earlier, later in pairwise(sorted(times))]
    return max(steps) <= UNEVEN * min(steps)


def _counter(runs: Mapping[str, list[int]], order: list[str]) -> dict[str, int] | None:
    """Each name's number, if one run of digits counts the frames, as in frame12_cam1 or 0012_t0.480."""
    if len({len(each) for each in runs.values()}) > 1:
        return None
    columns = [column for column in zip(*(runs[name] for name in order), strict=True) if len(set(column)) > 1]
    for column in reversed(columns):
        steps = [later - earlier for earlier, later in pairwise(sorted(column))]
        counts = min(steps) > 0 and (len(columns) == 1 or median(steps) == 1)
        # Where a slower run comes first, as in take1_9 and take2_1, the numbers start again with it.
        if counts and (list(column) == sorted(column) or len(set(columns[0])) > max(2, len(order) / 2)):
            return dict(zip(order, column, strict=True))
    return None
