"""The report of spotted recordings: their timelines, and a card for each event."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mer_prep.face.actions.names import UNIT_TABLE
from mer_prep.report.page import write_page
from mer_prep.spotting.events import REGIONS
from mer_prep.spotting.results.exports import clock
from mer_prep.spotting.results.stored import Found, Row, clip_name, read_curves, read_lines

PAGE, PAGES = "report.html", "reports"
# Beyond these, each recording gets a page of its own.
MOST_EVENTS, MOST_RECORDINGS = 1500, 40
WIDTH, LANE = 1000, 28  # units across a timeline, and down each of its lanes
STRIP = 60  # seconds on each of the strips into which a long timeline is cut
TICKS = (0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)  # seconds
MOST_TICKS = 8


def write_report(recordings: Sequence[tuple[Row, Found]], folder: Path) -> None:
    seen = [(recording, found) for recording, found in recordings if not found.problem]
    events = sum(len(found.events) for _, found in seen)
    apart = len(seen) > 1 and (events > MOST_EVENTS or len(seen) > MOST_RECORDINGS)
    _write(folder / PAGE, recordings, [] if apart else seen)
    for recording, found in seen if apart else ():
        (folder / PAGES).mkdir(exist_ok=True)
        _write(folder / PAGES / f"{recording['name']}.html", [(recording, found)], [(recording, found)])


def _write(path: Path, listed: Sequence[tuple[Row, Found]], shown: Sequence[tuple[Row, Found]]) -> None:
    events = [event for _, found in listed for event in found.events]
    present = Counter(unit for event in events for unit, _ in event["units"])
    names = {number: f"AU{number} {unit.name}" for number, unit in UNIT_TABLE.items()}
    write_page(
        "recordings.html",
        str(path),
        name=listed[0][0]["name"] if len(listed) == 1 else f"{len(listed):,} recordings",
        listed=listed,
        pages=None if shown else PAGES,
        types=Counter(event["type"] for event in events),
        units=UNIT_TABLE,
        names=names,
        present=present,
        occurring=[names[number] for number in sorted(present)],
        regions=REGIONS,
        width=WIDTH,
        lane=LANE,
        clock=_short_clock,
        timelines=(_timelines(recording, found) for recording, found in shown),
        cards=(card for recording, found in shown for card in _cards(recording, found)),
    )


def _cards(recording: Row, found: Found) -> Iterator[Row]:
    pictures = read_lines(Path(recording["file"]), "pictures")
    for event, tiles in zip(found.events, pictures, strict=True):
        yield event | {"clip": clip_name(recording["name"], event), "tiles": tiles}


def _timelines(recording: Row, found: Found) -> Row:
    curves = read_curves(Path(recording["file"]))
    # One extreme moment must not flatten the rest.
    top = _rounded_up(max(1.0, float(np.quantile(curves[:, 1:].max(axis=1), 0.99)))) if len(curves) else 1
    starts = range(0, math.ceil(found.seconds), STRIP) if found.seconds > 1.5 * STRIP else ()
    return {
        "name": recording["name"],
        "found": found,
        "top": top,
        "whole": _timeline(recording, found, curves, top, 0, found.seconds),
        "strips": (_timeline(recording, found, curves, top, start, start + STRIP) for start in starts),
        "is_long": bool(starts),
    }


def _timeline(recording: Row, found: Found, curves: np.ndarray, top: float, start: float, end: float) -> Row:
    def place(seconds: Any) -> Any:
        return (seconds - start) * WIDTH / (end - start)

    def boxes(spans: list[Row]) -> list[tuple[float, float, Row]]:
        """Each is wide enough to be seen."""
        ends = ((place(span["onset_s"]), place(span["offset_s"] + found.frame_seconds), span) for span in spans)
        return [(round(a, 1), round(max(b - a, 1), 1), span) for a, b, span in ends if b > 0 and a < WIDTH]

    inside = curves[slice(*np.searchsorted(curves[:, 0], [start, end]))]
    step = next((step for step in TICKS if end - start <= MOST_TICKS * step), TICKS[-1])
    return {
        "ticks": [(round(place(tick), 1), tick) for tick in np.arange(start, end - step / 3, step).tolist()],
        "areas": _areas(place(inside[:, 0]), inside[:, 1:] / top, gap=place(start + 0.25)) if len(inside) else [],
        "events": [(*box, clip_name(recording["name"], box[2])) for box in boxes(found.events)],
        "blinks": boxes(found.blinks),
        "unseen": boxes(found.unseen),
    }


def _areas(places: np.ndarray, fractions: np.ndarray, gap: float) -> list[str]:
    """For each region an SVG path, of its highest value in each unit of the width, so that no brief peak is lost."""
    columns, firsts = np.unique(places.astype(int), return_index=True)
    heights = np.rint(np.minimum(np.maximum.reduceat(fractions, firsts), 1) * (LANE - 2)).astype(int)
    runs = np.split(np.arange(len(columns)), np.flatnonzero(np.diff(columns) > max(gap, 1)) + 1)

    def area(run: np.ndarray, values: np.ndarray) -> str:
        steps = np.column_stack([np.diff(columns[run]), -np.diff(values[run])]).ravel().tolist()
        return f"M{columns[run[0]]} 0l0 {-values[run[0]]} {' '.join(map(str, steps))}V0z"

    return ["".join(area(run, values) for run in runs) for values in heights.T]


def _rounded_up(value: float) -> float:
    power = 10 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 3, 5, 10) if value <= factor * power)


def _short_clock(seconds: float, decimals: int = 2) -> str:
    """Such as 0:03.45 or 1:02:03.45."""
    text = clock(round(seconds, decimals)).removeprefix("00:").removeprefix("0")
    return text[: decimals - 3].removesuffix(".")
