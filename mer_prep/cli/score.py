"""`mer-prep score`: score any spotter's events against the ground truth."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mer_cache._shared.errors import InputError
from mer_cache._shared.plurals import counted
from mer_cache._shared.spreadsheet import csv_table

if TYPE_CHECKING:
    from mer_prep.spotting.comparison import Comparison


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("events", type=Path, help="a table of spotted events, with the columns recording, onset and offset (frames)")
    add("--truth", type=Path, required=True, help="a table of true events, or a long dataset's sheet or folder")
    add("--videos", type=Path, help="a table that lists all recordings, including those without true events")
    add("--predictions", type=Path, help="take the events' labels from this predictions.parquet")
    add("--dataset", help="score only the rows with this value in the column dataset")
    add("--fps", type=float, help="the frame rate, to classify events without a type as micro or macro")
    add("--count-from", type=int, metavar="N", help="the number of a recording's first frame in the spotted events")
    add("--truth-count-from", type=int, metavar="N", help="the number of the first frame in the true events")
    add(
        "--classes",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="score the labels of these true classes only",
    )
    add("--out", type=Path, help="also write the scores to this new .csv file")
    command.set_defaults(func=score)


def score(args: argparse.Namespace) -> None:
    from mer_prep.spotting.comparison import score_events

    if args.out and (args.out.exists() or args.out.is_symlink()):
        raise InputError(f"{args.out} exists already. Choose another name with --out.")
    options = ("videos", "predictions", "dataset", "fps", "count_from", "truth_count_from", "classes")
    comparison = score_events(args.events, args.truth, **{name: getattr(args, name) for name in options})
    print(*_lines(comparison), sep="\n")
    if args.out:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text(csv_table(comparison.rows()), "utf-8")


def _lines(comparison: "Comparison") -> Iterator[str]:
    for dataset, scores in comparison.datasets.items():
        yield f"{dataset}: {counted(scores.recordings, 'recording')}"
        yield f"  {'rule':11}{'type':9}{'TP':>6}{'FP':>7}{'FN':>7}{'precision':>11}{'recall':>8}{'F1':>8}"
        for rule, types in scores.counts.items():
            for kind, c in types.items():
                yield f"  {rule:11}{kind:9}{c.tp:6}{c.fp:7}{c.fn:7}{c.precision:11.4f}{c.recall:8.4f}{c.f1:8.4f}"
        if strs := scores.strs:
            yield (
                f"  STRS {strs.score:.4f} = spotting F1 {strs.spotting.f1:.4f} x analysis F1 {strs.analysis:.4f}, "
                f"from the labels of {counted(strs.judged, 'hit')}"
            )
        yield ""
    yield from comparison.notes
