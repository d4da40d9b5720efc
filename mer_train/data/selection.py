"""From a bundle to the samples of an experiment: its clips, their classes, and their views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mer_cache import verify_bundle
from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.people import UNKNOWN, ClipRow
from mer_cache._shared.views import MAIN
from mer_cache.layout import CLIPS
from mer_cache.read import Bundle, Feature, open_bundle
from mer_train.data.samples import Inputs, Samples, View
from mer_train.data.subjects import mark_copies
from mer_train.data.tasks import assign_classes
from mer_train.methods.base import method_module
from mer_train.methods.registry import Settings
from mer_train.request import Request


@dataclass(frozen=True)
class Selection:
    """The clips that take part. `labels` index `classes`, and `hashes` are those of the files that were read."""

    feature: Feature
    clips: list[ClipRow]
    classes: list[str]
    labels: np.ndarray
    left_out: int
    hashes: dict[str, str]

    @property
    def ids(self) -> list[str]:
        return [clip["clip_id"] for clip in self.clips]


def open_verified(path: Path, feature: str) -> Bundle:
    if damage := verify_bundle(path, [feature]):
        raise InputError(" ".join(damage))
    return open_bundle(path)


def select(path: Path, request: Request) -> Selection:
    bundle = open_verified(path, request.feature)
    assigned = assign_classes(bundle.clips, request.task)
    # By name, so that the order of the sheet's rows does not change the result.
    clips: list[ClipRow] = sorted((c for c in bundle.clips if c["clip_id"] in assigned), key=lambda c: c["clip_id"])
    if unknown := [clip["clip_id"] for clip in clips if clip["subject"] == UNKNOWN]:
        raise InputError(
            f"training needs to know who is in each clip, but {len(unknown)} clips of {path}, such as {unknown[0]}, "
            f"have the subject {UNKNOWN!r}. Fill in the subjects in their sheet, and make the bundle again."
        )
    classes, labels = np.unique([assigned[clip["clip_id"]] for clip in clips], return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"training needs at least two classes, but the {len(clips)} clips of {path} that have a label in this "
            f"task are of {len(classes)}."
        )
    feature = bundle[request.feature]
    hashes = {name: bundle.manifest["files"][name]["sha256"] for name in (CLIPS, feature.path.name)}
    marked = {clip["clip_id"]: clip for clip in mark_copies(bundle.clips, [feature])}
    clips = [marked[clip["clip_id"]] for clip in clips]
    return Selection(feature, clips, classes.tolist(), labels, len(bundle.clips) - len(clips), hashes)


def prepare_samples(selection: Selection, request: Request, path: Path) -> tuple[Samples, np.ndarray]:
    """The samples, whose inputs go to the file `path`, and for each the index of its clip."""
    feature, ids = selection.feature, selection.ids
    rows = [(clip, view) for clip, clip_id in enumerate(ids) for view in sorted(feature.views(clip_id))]
    wanted = _wanted_keys(request.settings["views"], {key for _, view in rows for key in _parse_view(view)})
    rows = [(clip, view) for clip, view in rows if _parse_view(view).keys() <= wanted]
    inputs = prepare_inputs(feature, [(ids[clip], view) for clip, view in rows], request.method, request.settings, path)
    names = getattr(method_module(request.method), "EXTRAS", ())
    extras = {name: np.stack([feature.extra(name, clip_id) for clip_id in ids]) for name in names}
    owners = np.array([clip for clip, _ in rows])
    return Samples(inputs, selection.labels[owners], [_parse_view(view) for _, view in rows], extras), owners


def prepare_inputs(
    feature: Feature, rows: Sequence[tuple[str, str]], method: str, settings: Settings, path: Path
) -> Inputs:
    """`rows` are pairs of a `clip_id` and a view."""
    prepare = method_module(method).prepare

    def arrays() -> Iterator[tuple[str, np.ndarray]]:
        for clip_id, view in rows:
            where = f"{feature.path.stem} of {clip_id}"
            try:
                with np.errstate(over="ignore"):  # Inputs.write tells of it
                    array = prepare(np.asarray(feature.read(clip_id, view)), settings)
            except InputError as error:
                raise InputError(f"{method} cannot take {where}: {error}") from error
            yield where, array

    return Inputs.write(path, arrays())


def _parse_view(name: str) -> View:
    return {} if name == MAIN else {key: value for key, _, value in (part.partition("=") for part in name.split(","))}


def _wanted_keys(setting: str, present: set[str]) -> set[str]:
    if setting == "all":
        return present
    keys = {key.strip() for key in setting.split(",")} - {MAIN}
    for key in keys:
        check_choice("kind of view", key, ["all", MAIN, *sorted(present)])
    return keys
