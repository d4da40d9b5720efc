"""A preview: what reports show of one feature of one subject, as a line of JSON for each clip.

It knows nothing of labels, so it is made once and serves every report that has these clips.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from mer_prep.apex.motion import motion_curve
from mer_prep.face.crop import place_crop
from mer_prep.face.findings.motion import expression_findings
from mer_prep.face.masks import unseen_held
from mer_prep.geometry.affine import transform
from mer_prep.geometry.resample import resample
from mer_prep.report.pictures import picture
from mer_prep.report.tiles import PAINTERS, onset_tile
from mer_prep.stages.working import open_working, read_about, read_views, value
from mer_prep.video.frames import Frames


def write_tiles(feature: str, stage: str, output: str) -> None:
    paint = PAINTERS.get(stage, lambda record: None)
    _write(output, ({"clip_id": clip_id, "tile": paint(record)} for clip_id, record in _records(feature)))


def write_checks(crop: str, apex: str | None, output: str) -> None:
    """The crop's onset and apex, its motion curve and its faults. With no `apex`, the curve's peak is taken."""
    apexes: Iterable[Any] = (record for _, record in _records(apex)) if apex else repeat(None)
    pairs = zip(_records(crop), apexes, strict=False)
    found = _findings(apex or crop)
    _write(output, ({"clip_id": key} | _checked(faces, chosen, found[key]) for (key, faces), chosen in pairs))


def write_landmarks(feature: str, clips: dict[str, dict[str, Any]], output: str) -> None:
    """For a bundle with no crop: the face in the raw onset frame."""
    found = _findings(feature)
    onsets = ((key, _located(record, clips[key]["frames"])) for key, record in _records(feature))
    _write(output, ({"clip_id": key, "onset": onset, "findings": found[key]} for key, onset in onsets))


def _checked(faces: Mapping[str, Any], chosen: Mapping[str, Any] | None, found: list[Any]) -> dict[str, Any]:
    frames, numbers, landmarks = faces["data"], faces["frame"][()].tolist(), faces["landmarks"][()].astype(float)
    curve = motion_curve(unseen_held(frames[()], faces["visibility"][()], landmarks), landmarks)
    peak = 1 + int(curve[1:].argmax())
    position = numbers.index(chosen["apex"][()]) if chosen else peak
    onset, apex = frames[0], frames[position]
    return {
        "onset": onset_tile(onset, landmarks, numbers[0]),
        "apex": picture(apex) | {"before": "", "caption": f"frame {numbers[position]}"},
        "numbers": numbers,
        "curve": curve.astype(float).round(3).tolist(),
        "estimate": numbers[position if chosen and value(chosen["source"]) != "annotated" else peak],
        "findings": [*found, *expression_findings(onset, apex, landmarks, float(curve[position]))],
    }


def _located(record: Mapping[str, Any], frames: dict[str, Any]) -> dict[str, Any]:
    number, [frame], landmarks, shape = frames["onset"], Frames(**frames), record["data"][()].astype(float), (256, 256)
    to_frame = place_crop(landmarks, shape, 1 / 3, 1 / 3)
    image, points = resample(frame, to_frame, shape), transform(np.linalg.inv(to_frame), landmarks)
    return onset_tile(image, points, number)


def _findings(path: str) -> dict[str, list[Any]]:
    """What the stages have found in each clip."""
    with open_working(path) as file:
        return {clip_id: facts["findings"] for clip_id, facts in read_about(file)["clips"].items()}


def _records(path: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each clip's main view."""
    with open_working(path) as file:
        about = read_about(file)
        for position, clip_id in enumerate(about["clips"]):
            yield clip_id, next(read_views(file, position, about))[1]


def _write(output: str, entries: Iterable[dict[str, Any]]) -> None:
    # Another report may be reading the old file.
    partial = Path(output).with_suffix(".partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("w") as file:
        file.writelines(f"{json.dumps(entry)}\n" for entry in entries)
    partial.replace(output)
