"""An experiment's folds: which clips each one trains on, and which it tests."""

from typing import NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.people import joins
from mer_train.data.selection import Selection
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.request import Request


class Fold(NamedTuple):
    """Two masks of the clips."""

    training: np.ndarray
    tested: np.ndarray


def plan_folds(selection: Selection, request: Request) -> dict[str, Fold]:
    """The folds by name. Except in `lovo`, no fold trains on a person that it tests.

    If the training and test datasets are separate, there is only one fold.
    """
    datasets, people = np.array([clip["dataset"] for clip in selection.clips]), selection.people
    trained = np.isin(datasets, request.train) if request.train else ~np.isin(datasets, request.test)
    tested = np.isin(datasets, request.test) if request.test else ~np.isin(datasets, request.train)
    if not (trained.any() and tested.any()):
        raise InputError(f"no labelled clip is left to {'test' if trained.any() else 'train'} on. Name other datasets.")
    protocol = PROTOCOLS[request.protocol]
    names = np.array([protocol.fold(clip) for clip in selection.clips])
    if apart := not (trained & tested).any():
        names = np.full(len(names), ", ".join(np.unique(datasets[tested])))
        _check_classes(selection, trained, tested)
    folds = {}
    for name in np.unique(names[tested]).tolist():
        held_out = tested & (names == name)
        barred = names == name if request.protocol == "lovo" and not apart else np.isin(people, people[held_out])
        if not (training := trained & ~barred).any():
            raise InputError(
                f"nobody is left to train on when {name} is held out. "
                + (
                    "The datasets show the same people."
                    if apart
                    else f"Leaving one {protocol.unit} out needs at least two."
                )
                + "".join(f"\n  {line}" for line in joins(selection.clips))
            )
        folds[name] = Fold(training, held_out)
    return folds if request.fold is None else _only(folds, request.fold)


def _check_classes(selection: Selection, trained: np.ndarray, tested: np.ndarray) -> None:
    unlearnt = selection.flags[tested].any(axis=0) & ~selection.flags[trained].any(axis=0)
    if unlearnt.any() and not selection.target.multilabel:
        raise InputError(
            "the tested clips have classes that no training clip has: "
            f"{', '.join(np.array(selection.target.classes)[unlearnt])}. "
            "Choose a task, or map both datasets' labels to the same classes with --task."
        )


def _only(folds: dict[str, Fold], wanted: str) -> dict[str, Fold]:
    """The end of a name is enough, such as a subject without its dataset."""
    fitting = [name for name in folds if name.endswith(f"/{wanted}")]
    name = fitting[0] if wanted not in folds and len(fitting) == 1 else wanted
    check_choice("fold", name, fitting or folds)
    return {name: folds[name]}
