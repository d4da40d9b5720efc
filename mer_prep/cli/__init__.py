"""The `mer-prep` command. Each subcommand imports what it needs, so that a missing library is told in one line."""

import argparse
import io
import logging
import math
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.install_hints import import_remedy
from mer_cache._shared.plugins import allow_working_folder
from mer_prep.cli.run import run


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mer_prep").setLevel(logging.INFO)
    allow_working_folder()
    try:
        if argv[:1] in (["run"], ["fetch"]):
            run(argv[1:] if argv[0] == "run" else argv)
        args = _parser().parse_args(argv)
        args.func(args)
    except ImportError as error:
        sys.exit(f"error: {import_remedy(error)}")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


def _parser() -> argparse.ArgumentParser:
    from mer_prep.cli import score
    from mer_prep.datasets.readers import READERS

    parser = argparse.ArgumentParser(prog="mer-prep", description="From raw videos to cached features.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run the workflow in this folder; all arguments go to Snakemake")
    commands.add_parser("fetch", help="download weights, and with --use-conda build environments; arguments as for run")

    command = commands.add_parser("spot", help="find when a face moves in long recordings, and what moves")
    add = command.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="a video, a folder of frames, or a folder of either")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--fps", type=_positive(float), metavar="N", help="the rate of a folder's frames; it overrules a video's own")
    add("--face", help="which of several: left, right, or a point on it such as 320,240 (default: the largest)")
    add("--cores", type=_positive(int), metavar="N", help="recordings to spot at once (default: one on each core)")
    add("--method", metavar="MODULE:NAME", help="a spotter of your own")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="one of its settings; may be repeated")
    add("--weights", type=Path, metavar="DIR", help="where the face models are kept (default: resources/weights)")
    command.set_defaults(func=_spot)

    command = commands.add_parser("init", help="write a config for a dataset's folder, or for a folder of videos")
    command.add_argument("folder", type=Path)
    command.add_argument("--sheet", type=Path, help="its sheet, if the folder has none or several")
    command.add_argument("--out", type=Path, default=Path("my.yaml"), help="a new file (default: my.yaml)")
    command.set_defaults(func=_init)

    command = commands.add_parser("check", help="report on sheets and folders, and on the disk space that a run takes")
    command.add_argument("--configfile", type=Path, help="without it, the demo")
    command.add_argument("--out", type=Path, help="write the table of clips to this .parquet file")
    command.set_defaults(func=_check)

    score.add_arguments(commands.add_parser("score", help="score any spotter's events against the true ones"))

    command = commands.add_parser("clean", help="list the working files that the given configs no longer need")
    command.add_argument(
        "--configfile", type=Path, action="extend", nargs="+", required=True, help="every config whose work is to stay"
    )
    command.add_argument("--delete", "--yes", action="store_true", help="delete them as well")
    command.set_defaults(func=_clean)

    command = commands.add_parser("synth", help="write a synthetic dataset with known motion")
    command.add_argument("folder", type=Path)
    command.add_argument("--layout", choices=READERS, default="manifest")
    for name in ("subjects", "clips", "frames", "seed"):
        command.add_argument(f"--{name}", type=int, help="as for the synthetic reader")
    command.set_defaults(func=_synth)

    command = commands.add_parser("regions", help="rank the face's regions by how much they change in each class")
    command.add_argument("bundle", type=Path)
    command.add_argument("--out", type=Path, required=True, help="the folder to write to")
    command.add_argument("--feature", default="regions", help="one of the regions stage (default: regions)")
    command.set_defaults(func=_regions)
    return parser


def _positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} will not do. Give a number above 0.")
        return value

    return number


def _spot(args: argparse.Namespace) -> None:
    # Before the libraries start their threads, which on such small arrays only cost time.
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    from mer_prep.cli.spot import spot

    try:
        spot(args)
    except KeyboardInterrupt:
        sys.exit("Stopped. The finished recordings are kept, so run the same command to go on.")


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
    print(f"Wrote {size.subjects * size.clips} synthetic clips to {args.folder}, in the {args.layout} layout.")


def _regions(args: argparse.Namespace) -> None:
    from mer_cache import BundleError
    from mer_prep.cli.regions import write_ranking

    try:
        print(*write_ranking(args.bundle, args.feature, args.out), sep="\n")
    except BundleError as error:
        raise InputError(str(error)) from error
