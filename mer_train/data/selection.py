"""The clips of a bundle that take part in an experiment, and their labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mer_cache import verify_bundle
from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.people import UNKNOWN, ClipRow, person
from mer_cache._shared.plurals import counted
from mer_cache.layout import CLIPS
from mer_cache.read import Bundle, Feature, open_bundle
from mer_train.data.subjects import mark_copies
from mer_train.data.targets import Target
from mer_train.data.tasks import assign_classes, given_label
from mer_train.request import Request

MAX_CLASSES = 100


@dataclass(frozen=True)
class Selection:
    """`flags` are the clips' labels as N×classes booleans. `left_out` counts the other clips by their labels.

    `hashes` has the SHA-256 of each file that was read.
    """

    features: list[Feature]
    clips: list[ClipRow]
    target: Target
    flags: np.ndarray
    left_out: Counter[str]
    hashes: dict[str, str]

    @property
    def people(self) -> np.ndarray:
        """A number for each clip's person."""
        return np.unique([person(clip) for clip in self.clips], return_inverse=True)[1]


def open_features(path: Path, names: Sequence[str]) -> tuple[Bundle, list[Feature], list[ClipRow]]:
    """The clips are sorted by name, so that the order of a sheet's rows changes no result."""
    if damage := verify_bundle(path, names):
        raise InputError(" ".join(damage))
    bundle = open_bundle(path)
    features = [bundle[name] for name in names]
    for name, feature in zip(names, features, strict=True):
        if feature.description["units"] == "source frame number":
            raise InputError(
                f"the feature {name} holds frame numbers, from which nothing can be learnt about a face. "
                "Train on a feature that is made from it, such as flow or apex_face."
            )
    return bundle, features, mark_copies(sorted(bundle.clips, key=lambda clip: clip["clip_id"]), features)


def select(path: Path, request: Request) -> Selection:
    bundle, features, offered = open_features(path, request.features)
    for dataset in (named := request.train + request.test):
        check_choice("dataset", dataset, sorted({clip["dataset"] for clip in offered}), str(path))
    if request.train and request.test:
        offered = [clip for clip in offered if clip["dataset"] in named]
    assigned = assign_classes(offered, request.task)
    clips = [clip for clip in offered if clip["clip_id"] in assigned]
    if unknown := [clip["clip_id"] for clip in clips if clip["subject"] == UNKNOWN]:
        raise InputError(
            f"training needs to know who is in each clip, but {counted(len(unknown), 'clip')} of {path}, such as "
            f"{unknown[0]}, {'has' if len(unknown) == 1 else 'have'} the subject {UNKNOWN!r}. Fill in the subjects in "
            "the annotation sheet, and make the bundle again."
        )
    labels = [assigned[clip["clip_id"]] for clip in clips]
    target = Target.of(request.task, labels)
    left_out = Counter(given_label(clip, request.task) for clip in offered if clip["clip_id"] not in assigned)
    if len(set(labels)) < 2:
        others = [label for label, _ in left_out.most_common(10) if label]
        raise InputError(
            f"training needs at least two different labels, but {path} has {len(set(labels))} in this task. "
            + (f"Its other clips are labelled {', '.join(others)}. " if others else "")
            + "Choose another task, or fill in the labels in the annotation sheet and make the bundle again."
        )
    if len(target.classes) > MAX_CLASSES:
        raise InputError(
            f"the {len(clips)} clips of {path} have {len(target.classes)} different labels, and the limit is "
            f"{MAX_CLASSES} classes. If the labels are free text, map them to a few classes with --task."
        )
    files = (CLIPS, *(feature.path.name for feature in features))
    hashes = {name: bundle.manifest["files"][name]["sha256"] for name in files}
    return Selection(features, clips, target, target.flags(labels), left_out, hashes)
