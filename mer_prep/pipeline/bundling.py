"""Gather the subjects' working files into a bundle."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.fingerprints import COLUMN, parse_fingerprint
from mer_cache._shared.people import identify, joins
from mer_cache._shared.plurals import counted
from mer_cache._shared.views import MAIN
from mer_cache.write import FeatureRows, Row, write_bundle
from mer_prep.face.findings.wording import worded
from mer_prep.pipeline.failed_clips import note_failure
from mer_prep.stages.records import Spec, WorkingFile

NAMED = 5  # clips for each kind of finding

About = dict[str, Any]


def build_bundle(
    clips: list[dict[str, Any]],
    features: list[dict[str, Any]],
    files: Mapping[str, list[Spec]],
    landmarks: list[Spec],
    problems: list[str],
    config: str,
    output: str,
) -> list[str]:
    """`features` are the descriptions, and `files` their working files. If any clip has a problem, this fails."""
    abouts = {name: [_about(spec) for spec in specs] for name, specs in files.items()}
    _refuse([*problems, *(line for found in abouts.values() for about in found for line in about["problems"].values())])
    gathered = {}
    for feature in features:
        name, recipe = feature["name"], [_completed(step, abouts[feature["name"]]) for step in feature["recipe"]]
        rows, axes = _rows(files[name], feature), abouts[name][0]["axes"]
        sequence = bool(axes) and axes[0] == "time"
        gathered[name] = FeatureRows(rows, sequence, axes, feature["units"], recipe, shows_face=feature["shows_face"])

    # A video's rate and last frame are known only once it has been decoded. As in the report, the findings
    # come from the first feature with an apex, or else from the first with a crop.
    checked = max(features, key=lambda f: len({step["stage"] for step in f["recipe"]} & {"crop", "apex"}))["name"]
    by_id, doubtful = {clip["clip_id"]: clip for clip in clips}, dict[str, list[str]]()
    for clip_id, facts in (entry for about in abouts[checked] for entry in about["clips"].items()):
        kinds = sorted({worded(finding).kind.lower() for finding in facts.pop("findings", [])})
        by_id[clip_id] |= {key: value for key, value in facts.items() if by_id[clip_id].get(key) is None}
        by_id[clip_id]["findings"] = "; ".join(kinds) or None
        for kind in kinds:
            doubtful.setdefault(kind, []).append(clip_id)

    for clip_id, place in _face_places(landmarks):
        if found := parse_fingerprint(by_id[clip_id][COLUMN]):
            by_id[clip_id][COLUMN] = found._replace(place=place).text()

    size = sum(file.stat().st_size for file in write_bundle(output, clips, gathered, config).iterdir())
    included = [clip for clip in clips if not clip["excluded"]]
    lines = [f"{', '.join(files)} of {counted(len(included), 'clip')}, {size / 1e6:,.1f} MB"]
    for kind, ids in sorted(doubtful.items()):
        more = ", and more in clips.parquet" * (len(ids) > NAMED)
        lines.append(f"{kind} in {len(ids)} of them: {', '.join(ids[:NAMED])}{more}")
    return lines + joins(identify(included))


def copy_working_file(file: Spec, output: str) -> None:
    """Copy one subject's feature out of the store, for a user who has asked for it by its path."""
    _refuse(list(_about(file)["problems"].values()))
    shutil.copyfile(file["path"], Path(output))


def _face_places(landmarks: list[Spec]) -> Iterator[tuple[str, list[int]]]:
    """The centre and radius of each clip's face, which distinguish two people in one recording."""
    for spec in landmarks:
        with WorkingFile({"path": spec["path"]}) as file:
            for clip_id in file.about["clips"]:
                points = dict(file.views(clip_id))[MAIN]["data"]
                yield clip_id, [round(float(v)) for v in (*points.mean(axis=0), np.ptp(points, axis=0).max() / 2)]


def _about(spec: Spec) -> About:
    with WorkingFile({"path": spec["path"]}) as file:
        return file.about


def _refuse(problems: list[str]) -> None:
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))


def _rows(files: list[Spec], feature: Mapping[str, Any]) -> Iterator[Row]:
    problems = []
    for spec in files:
        with WorkingFile(spec) as file:
            for clip_id in file.about["clips"]:
                try:  # faces are made only now, from frames that may not have been read before
                    for view, record in file.views(clip_id):
                        data = np.asarray(record["data"])
                        extras = ({k: np.asarray(record[k]) for k in feature[key]} for key in ("extras", "step_extras"))
                        yield Row(clip_id, data, view, *extras)
                except InputError as error:
                    problems.append(note_failure(clip_id, feature["name"], error))
    _refuse(problems)


def _completed(step: Mapping[str, Any], abouts: list[About]) -> dict[str, Any]:
    """One step of the recipe. It lists all library versions, since an upgrade may have come between two subjects."""
    made = [about["steps"][key] for about in abouts for key in step["steps"] if key in about["steps"]]
    versions: dict[str, set[str]] = {}
    for library, version in (entry for one in made for entry in one["libraries"].items()):
        versions.setdefault(library, set()).add(version)
    return {key: value for key, value in step.items() if key != "steps"} | {
        "weights": {name: sha256 for one in made for name, sha256 in one["weights"].items()},
        "libraries": {library: ", ".join(sorted(found)) for library, found in versions.items()},
    }
