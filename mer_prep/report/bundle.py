"""A bundle's report: what it holds, each class's mean flow, and every clip, with the doubtful ones first."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.action_units import parse_units
from mer_cache._shared.people import count_people, identify, joins
from mer_cache.read import open_bundle
from mer_prep.face.findings.wording import worded
from mer_prep.report.config_entries import FORMS, config_entries
from mer_prep.report.page import write_page
from mer_prep.report.pictures import Picture, flow_picture, flow_scale, path, read_summary
from mer_prep.report.preview_cache import read_previews
from mer_prep.report.related import read_pages, related
from mer_prep.stages.records import Spec

MOST_CLASSES = 24  # that get a mean flow
NO_LABEL = "no label"
CURVE = (1000, 400)  # units across and down a motion curve's plot
CURVE_FLOOR = -0.15

Clip = dict[str, Any]
Entries = dict[str, Any]  # of a preview, by clip


def write_bundle_report(
    bundle: str, checks: list[Spec], tiles: dict[str, list[Spec]], version: str, output: str
) -> None:
    """`checks`, and `tiles` for each feature, are files of previews. `version` is the bundle's digest."""
    opened, checked = open_bundle(bundle), read_previews(checks)
    pictures = {name: read_previews(files) for name, files in tiles.items()}
    flows = [name for name, found in pictures.items() if all(tile and "summary" in tile for tile in found.values())]
    clips: list[Clip] = [
        {**c, "label": c["label"] or NO_LABEL, "paste": config_entries(c)} for c in identify(opened.clips)
    ]
    for clip in clips:
        clip["findings"] = [worded(finding) for finding in checked.get(clip["clip_id"], {}).get("findings", [])]
    classes = Counter(clip["label"] for clip in clips)
    clips.sort(key=lambda clip: -sum(finding.severity for finding in clip["findings"]))
    largest = dict(classes.most_common(MOST_CLASSES))
    write_page(
        "bundle.html",
        output,
        name=Path(bundle).name,
        related=related("bundles", Path(bundle).name, version, read_pages()),
        features=opened.manifest["features"],
        excluded=opened.excluded,
        clips=clips,
        subjects=count_people(clips),
        joins=joins(clips),
        classes=classes,
        largest=largest,
        kinds=sorted({finding.kind for clip in clips for finding in clip["findings"]}),
        means={name: _mean_flows(clips, pictures[name], largest) for name in flows},
        forms=FORMS,
        cards=_cards(clips, checked, pictures),
    )


def _mean_flows(clips: list[Clip], tiles: Entries, counts: dict[str, int]) -> dict[str, Picture]:
    """Each class's mean, all on one scale."""
    flows: dict[str, Any] = dict.fromkeys(counts, 0)
    faces = flows.copy()
    for clip in clips:
        if (label := clip["label"]) in counts:
            flow, landmarks = read_summary(tiles[clip["clip_id"]]["summary"])
            flows[label] += flow / counts[label]
            faces[label] += landmarks / counts[label]
    scale = max(flow_scale(flows[label], faces[label]) for label in counts)
    return {label: flow_picture(flows[label], faces[label], scale) for label in counts}


def _cards(clips: list[Clip], checked: Entries, pictures: dict[str, Entries]) -> Iterator[dict[str, Any]]:
    for clip in clips:
        entry = checked.get(clip["clip_id"], {})
        tiles: list[tuple[str, Picture]] = [(name, entry[name]) for name in ("onset", "apex") if name in entry]
        tiles += [(name, tile) for name, entries in pictures.items() if (tile := entries[clip["clip_id"]])]
        plot = _plot(entry, clip["apex"]) if "curve" in entry else None
        yield clip | {"tiles": tiles, "plot": plot, "units": sorted(parse_units(clip["aus"]) or ())}


def _plot(entry: dict[str, Any], annotated: int | None) -> dict[str, Any]:
    """The motion curve as a path, and each apex with its position on the plot."""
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
