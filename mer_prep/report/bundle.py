"""A bundle's report: what it holds, each class's mean flow, and every clip, with the doubtful ones first."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache import open_bundle
from mer_prep.face.findings import Finding
from mer_prep.report.page import write_page
from mer_prep.report.pictures import Picture, flow_picture, flow_scale, path
from mer_prep.report.shelf import Shelf
from mer_prep.report.tiles import read_summary

MOST_CLASSES = 24  # that get a mean flow
NO_LABEL = "no label"
CURVE = (1000, 400)  # units across and down a motion curve's plot
CURVE_FLOOR = -0.15

Clip = dict[str, Any]


def write_bundle_report(
    bundle: str, checks: list[str], tiles: dict[str, list[str]], flows: list[str], output: str
) -> None:
    """`checks` and each feature of `tiles` are orders of previews. The features in `flows` get means."""
    opened, checked = open_bundle(bundle), Shelf(checks)
    shelves = {name: Shelf(orders) for name, orders in tiles.items()}
    clips: list[Clip] = [clip | {"label": clip["label"] or NO_LABEL} for clip in opened.clips]
    for clip in clips:
        clip["findings"] = [Finding(*finding) for finding in checked[clip["clip_id"]]["findings"]]
    classes = Counter(clip["label"] for clip in clips)
    clips.sort(key=lambda clip: -sum(finding.severity for finding in clip["findings"]))
    largest = dict(classes.most_common(MOST_CLASSES))
    write_page(
        "bundle.html",
        output,
        name=Path(bundle).name,
        features=opened.manifest["features"],
        excluded=opened.excluded,
        clips=clips,
        subjects=len({(clip["corpus"] or clip["dataset"], clip["subject"]) for clip in clips}),
        classes=classes,
        largest=largest,
        kinds=Counter(finding.kind for clip in clips for finding in clip["findings"]),
        means={name: _mean_flows(clips, shelves[name], largest) for name in flows},
        cards=_cards(clips, checked, shelves),
    )


def _mean_flows(clips: list[Clip], shelf: Shelf, counts: dict[str, int]) -> dict[str, Picture]:
    """Each class's mean, all on one scale."""
    flows: dict[str, Any] = dict.fromkeys(counts, 0)
    faces = flows.copy()
    for clip in clips:
        if (label := clip["label"]) in counts:
            flow, landmarks = read_summary(shelf[clip["clip_id"]]["tile"])
            flows[label] += flow / counts[label]
            faces[label] += landmarks / counts[label]
    scale = max(flow_scale(flows[label], faces[label]) for label in counts)
    return {label: flow_picture(flows[label], faces[label], scale) for label in counts}


def _cards(clips: list[Clip], checked: Shelf, shelves: dict[str, Shelf]) -> Iterator[dict[str, Any]]:
    for clip in clips:
        entry = checked[clip["clip_id"]]
        tiles: list[tuple[str, Picture]] = [(name, entry[name]) for name in ("onset", "apex") if name in entry]
        tiles += [(name, tile) for name, shelf in shelves.items() if (tile := shelf[clip["clip_id"]]["tile"])]
        yield clip | {"tiles": tiles, "plot": _plot(entry, clip["apex"]) if "curve" in entry else None}


def _plot(entry: dict[str, Any], annotated: int | None) -> dict[str, Any]:
    """The motion curve as a path, and each apex with its share of the way along."""
    first, *_, last = numbers = entry["numbers"]
    heights = (1 - np.clip(entry["curve"], CURVE_FLOOR, 1)) / (1 - CURVE_FLOOR)
    points = np.column_stack([(np.array(numbers) - first) / (last - first), heights]) * CURVE
    apexes = {"annotated": annotated, "estimated": entry["estimate"]}
    return {
        "canvas": CURVE,
        "line": path([points]),
        "zero": round(CURVE[1] / (1 - CURVE_FLOOR)),
        "ends": (first, last),
        "apexes": {
            kind: (number, round(CURVE[0] * (number - first) / (last - first)))
            for kind, number in apexes.items()
            if number is not None
        },
    }
