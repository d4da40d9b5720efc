"""From the features of a bundle's clips to a method's inputs."""

import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mer_cache._shared.action_units import UNITS, parse_units
from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.views import MAIN
from mer_cache.read import Feature
from mer_train.data.samples import Inputs, Samples, View
from mer_train.data.selection import Selection
from mer_train.methods.base import method_module
from mer_train.methods.settings import MethodSettings
from mer_train.request import Request


class Candidate(NamedTuple):
    """One combination of settings, the samples as it prepares them, and for each sample the index of its clip."""

    settings: MethodSettings
    samples: Samples
    clips: np.ndarray


def prepare_candidates(selection: Selection, request: Request, path: Path) -> list[Candidate]:
    """The inputs go to the file `path` and others beside it. Candidates with equal inputs share a file."""
    prepared: dict[str, tuple[Samples, np.ndarray]] = {}
    candidates = []
    for values in request.candidates:
        settings = method_module(request.method).Settings.model_validate(values)
        if (key := repr([settings.views, _arguments(request.method, settings)])) not in prepared:
            file = path.with_suffix(f".{len(prepared)}" if prepared else "")
            prepared[key] = _prepare_samples(selection, request.method, settings, file)
        candidates.append(Candidate(settings, *prepared[key]))
    return candidates


def prepare_inputs(
    features: Sequence[Feature], rows: Sequence[tuple[str, str]], method: str, settings: MethodSettings, path: Path
) -> Inputs:
    """`rows` are pairs of a `clip_id` and a view."""
    prepare, arguments = method_module(method).prepare, _arguments(method, settings)

    def parts(feature: Feature) -> Iterator[tuple[str, np.ndarray]]:
        nearest = [(clip_id, _nearest_view(feature, clip_id, view)) for clip_id, view in rows]
        for (clip_id, _), values in zip(rows, feature.read_each(nearest), strict=True):
            where = f"{feature.path.stem} of {clip_id}"
            try:
                with np.errstate(over="ignore"):  # Inputs.write reports it
                    array = prepare(np.asarray(values), **arguments)
            except InputError as error:
                raise InputError(f"{method} cannot use {where}: {error}") from error
            yield where, array

    return Inputs.write(path, map(dict, zip(*map(parts, features), strict=True)))


def _prepare_samples(
    selection: Selection, method: str, settings: MethodSettings, path: Path
) -> tuple[Samples, np.ndarray]:
    features, ids = selection.features, [clip["clip_id"] for clip in selection.clips]
    rows = [
        (clip, view)
        for clip, clip_id in enumerate(ids)
        for view in sorted({view for feature in features for view in feature.views(clip_id)})
    ]
    wanted = _wanted_keys(settings.views, {key for _, view in rows for key in _parse_view(view)})
    rows = [(clip, view) for clip, view in rows if _parse_view(view).keys() <= wanted]
    inputs = prepare_inputs(features, [(ids[clip], view) for clip, view in rows], method, settings, path)
    names = getattr(method_module(method), "EXTRAS", ())
    extras = {name: np.stack([features[0].extra(name, clip_id) for clip_id in ids]) for name in names}
    coded = (parse_units(clip["aus"]) for clip in selection.clips)
    units = np.array([[np.nan if found is None else unit in found for unit in UNITS] for found in coded], np.float32)
    clips, views = np.array([clip for clip, _ in rows]), [_parse_view(view) for _, view in rows]
    labels = selection.target.encode(selection.flags)
    return Samples(inputs, labels[clips], selection.people[clips], units[clips], views, extras), clips


def _arguments(method: str, settings: MethodSettings) -> dict[str, Any]:
    names = list(inspect.signature(method_module(method).prepare).parameters)[1:]
    return {name: getattr(settings, name) for name in names}


def _nearest_view(feature: Feature, clip_id: str, view: str) -> str:
    """The view itself, or else the feature's view that has the most of its keys and values, and no others."""
    if (clip_id, view) in feature.rows:
        return view
    within = (name for name in sorted(feature.views(clip_id)) if _parse_view(name).items() <= _parse_view(view).items())
    return max(within, key=lambda name: len(_parse_view(name)))


def _parse_view(name: str) -> View:
    return {} if name == MAIN else {key: value for key, _, value in (part.partition("=") for part in name.split(","))}


def _wanted_keys(setting: str, present: set[str]) -> set[str]:
    if setting == "all":
        return present
    keys = {key.strip() for key in setting.split(",")} - {MAIN}
    for key in keys:
        check_choice("kind of view", key, ["all", MAIN, *sorted(present)])
    return keys
