"""The report of a failed run: each failed clip with its frames and causes, and the failures that belong to no clip."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mer_prep.report.config_entries import FORMS, config_entries, exclusion
from mer_prep.report.page import write_page
from mer_prep.report.source_frames import frame_tiles

LARGE_CLIPS = 100  # The pictures of further clips are smaller, to keep the page light.
LARGE, SMALL = 640, 320  # pixels along a picture's longer side
READING_SECONDS = 45  # The run's last lines wait for the page, so no further clip is decoded after this time.

Clip = dict[str, Any]


def write_failure_report(config: str, clips: list[Clip], others: list[str], output: str) -> None:
    """`clips` have their values, their source's `path` and their `failures`. `others` are lines of text."""
    datasets: dict[str, list[str]] = {}
    for clip in clips:
        datasets.setdefault(clip["dataset"], []).append(exclusion(clip))
    write_page(
        "failures.html",
        output,
        name=config,
        ended=time.strftime("%Y-%m-%d at %H:%M"),
        failed=len(clips),
        datasets=datasets,
        others=others,
        cards=_cards(clips),
        forms=FORMS,
    )


def _cards(clips: list[Clip]) -> Iterator[Clip]:
    deadline = time.monotonic() + READING_SECONDS
    for position, clip in enumerate(clips):
        if clip["path"] and time.monotonic() < deadline:
            failed = [failure["frame"] for failure in clip["failures"] if failure["frame"] is not None]
            tiles = frame_tiles(Path(clip["path"]), clip["onset"], failed, LARGE if position < LARGE_CLIPS else SMALL)
        else:
            late = f"Reading the frames of the clips above took {READING_SECONDS} seconds, so the rest were skipped."
            reason = late if clip["path"] else "No file or folder was found for this clip."
            tiles = [{"title": "no frame", "number": None, "reason": reason}]
        paste = {"exclude": exclusion(clip)} if clip["is_recording"] else config_entries(clip)
        yield clip | {"tiles": tiles, "paste": paste}
