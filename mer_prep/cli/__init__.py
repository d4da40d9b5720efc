"""The `mer-prep` command. Each subcommand imports what it needs, so that a missing library gives a one-line error."""

import argparse
import math
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from mer_cache._shared.command_line import Parser, running_command
from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import allow_working_folder
from mer_cache._shared.plurals import counted
from mer_prep.cli.run import run


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    with running_command("mer_prep"):
        if argv[:1] in (["run"], ["fetch"]):
            return run(argv[0], argv[1:])
        allow_working_folder()
        args = _parser().parse_args(argv)
        args.func(args)


def _parser() -> argparse.ArgumentParser:
    from mer_prep.cli import score
    from mer_prep.datasets.readers import READERS

    parser = Parser(
        prog="mer-prep",
        description="Compute features and scores from micro-expression videos, or spot facial movements in long ones.",
        epilog="To start with a dataset, use init, check and run in that order. Each command has its own --help.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, func: Callable[..., None], purpose: str, details: str) -> Callable[..., object]:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}. {details}")
        added.set_defaults(func=func)
        return added.add_argument

    details = "The layout of a published dataset is recognised from its folders and its annotation sheet."
    add = command("init", _init, "write a config for a dataset or a folder of videos", details)
    add("folder", type=Path, help="the unpacked dataset, or a folder of your own videos")
    add("--sheet", type=Path, metavar="FILE", help="the annotation sheet, if the folder has none or several")
    add("--out", type=Path, default=Path("my.yaml"), metavar="FILE", help="the new config file (default: my.yaml)")

    details = (
        "It counts the clips, lists their repairs and problems, and estimates the disk space. It computes nothing."
    )
    add = command("check", _check, "check a config and its datasets before a run", details)
    add("--configfile", type=Path, metavar="FILE", help="your config (default: the synthetic demo)")
    add("--out", type=Path, metavar="FILE", help="also write the table of clips to this .parquet file")

    commands.add_parser("run", help="compute a config's features, experiments and reports")
    commands.add_parser("fetch", help="download what a run needs, to work without a network")

    details = "Nothing is deleted without --delete. Bundles, experiments and reports are never deleted."
    add = command("clean", _clean, "list or delete the working files that are no longer needed", details)
    keep = "every config that you still run in this folder"
    add("--configfile", type=Path, action="extend", nargs="+", required=True, metavar="FILE", help=keep)
    add("--delete", "--yes", action="store_true", help="delete the listed files")

    details = "It writes a table of events with their action units, a report, ELAN files and subtitles."
    add = command("spot", _spot, "find when and how a face moves in long recordings", details)
    add("paths", type=Path, nargs="+", metavar="PATH", help="a video, a folder of frames, or a folder of either")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    rate = "the frame rate of a folder of frames; it also overrides a video's own frame rate"
    add("--fps", type=_positive(float), metavar="N", help=rate)
    add("--face", help="the face to follow: left, right, or a point on it such as 320,240 (default: the largest)")
    add("--cores", type=_positive(int), metavar="N", help="how many recordings to spot at once (default: one per core)")
    add("--method", metavar="MODULE:NAME", help="use your own spotter")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of the spotter; may be repeated")
    add("--weights", type=Path, metavar="DIR", help="the folder for the face models (default: resources/weights)")

    details = "Score the events of any spotter against the ground truth, by the rules of the spotting benchmarks."
    score.add_arguments(
        commands.add_parser("score", help="score spotted events against the ground truth", description=details)
    )

    details = "The bundle must hold a feature of the regions stage."
    add = command("regions", _regions, "rank the face's regions by their change in each class", details)
    add("bundle", type=Path, help="the bundle's folder")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--feature", default="regions", metavar="NAME", help="the name of that feature (default: regions)")

    details = "Use it to try the pipeline, or a dataset's layout, without real data."
    add = command("synth", _synth, "write a synthetic dataset with known motion", details)
    add("folder", type=Path, help="the folder for the dataset")
    layouts = f"the dataset whose layout to imitate: {', '.join(READERS)} (default: manifest)"
    add("--layout", choices=READERS, default="manifest", metavar="NAME", help=layouts)
    add("--subjects", type=int, metavar="N", help="the number of subjects (default: 8)")
    add("--clips", type=int, metavar="N", help="the number of clips of each subject (default: 9)")
    add("--frames", type=int, metavar="N", help="the mean number of frames in a clip (default: 24)")
    add("--seed", type=int, metavar="N", help="the random seed (default: 0)")
    return parser


def _positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is invalid. Give a number above 0.")
        return value

    return number


def _spot(args: argparse.Namespace) -> None:
    # This must be set before the libraries are imported. On such small arrays, their threads only cost time.
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    from mer_prep.cli.spot import spot

    try:
        spot(args)
    except KeyboardInterrupt:
        sys.exit("Stopped. The finished recordings are kept, so run the same command to continue.")


def _init(args: argparse.Namespace) -> None:
    from mer_prep.cli.init import write_config

    print(*write_config(args.folder, args.out, args.sheet), "Next:", sep="\n")
    for command in ("check", "run"):
        print(f"  mer-prep {command} --configfile {shlex.quote(str(args.out))}")


def _check(args: argparse.Namespace) -> None:
    from mer_prep.cli.check import check

    check(args.configfile, args.out)


def _clean(args: argparse.Namespace) -> None:
    from mer_prep.cli.clean import clean

    print(*clean(args.configfile, args.delete), sep="\n")


def _synth(args: argparse.Namespace) -> None:
    from mer_prep.config.schema import Synthetic
    from mer_prep.datasets.synthetic.layouts import write_dataset

    given = {key: value for key, value in vars(args).items() if key in Synthetic.model_fields and value is not None}
    size = Synthetic.parse({"reader": "synthetic", **given}, "")
    write_dataset(args.folder, args.layout, size.subjects, size.clips, size.frames, size.seed)
    print(
        f"Wrote {counted(size.subjects * size.clips, 'synthetic clip')} to {args.folder}, in the {args.layout} layout."
    )


def _regions(args: argparse.Namespace) -> None:
    from mer_cache import BundleError
    from mer_prep.cli.regions import write_ranking

    try:
        print(*write_ranking(args.bundle, args.feature, args.out), sep="\n")
    except BundleError as error:
        raise InputError(str(error)) from error
