"""The `mer-prep` command."""

import argparse
import io
import os
import shlex
import sys
from importlib import import_module
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.install_hints import import_remedy
from mer_prep.datasets.readers import READERS
from mer_prep.pipeline.paths import workflow_folder


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="mer-prep", description="From raw videos to cached features.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run the workflow in this folder; all arguments go to Snakemake")
    commands.add_parser("fetch", help="download weights, and with --use-conda build environments; arguments as for run")
    starter = commands.add_parser("init", help="write a config for a dataset's folder, or for a folder of videos")
    starter.add_argument("folder", type=Path)
    starter.add_argument("--sheet", type=Path, help="its sheet, if the folder has none or several")
    starter.add_argument("--out", type=Path, default=Path("my.yaml"), help="a new file (default: my.yaml)")
    checker = commands.add_parser("check", help="read sheets and folders, and report on them")
    checker.add_argument("--configfile", type=Path, help="without it, the demo")
    checker.add_argument("--out", type=Path, help="write the table of clips to this .parquet file")
    maker = commands.add_parser("synth", help="write a synthetic dataset with known motion")
    maker.add_argument("folder", type=Path)
    maker.add_argument("--layout", choices=READERS, default="manifest")
    for name in ("subjects", "clips", "frames", "seed"):
        maker.add_argument(f"--{name}", type=int, help="as for the synthetic reader")
    ranker = commands.add_parser("regions", help="rank the face's regions by how much they change in each class")
    ranker.add_argument("bundle", type=Path)
    ranker.add_argument("--out", type=Path, required=True, help="the folder to write to")
    ranker.add_argument("--feature", default="regions", help="one of the regions stage (default: regions)")

    try:
        if argv[:1] == ["run"]:
            run(argv[1:])
        if argv[:1] == ["fetch"]:
            run(argv)
        args = parser.parse_args(argv)
        if args.command == "init":
            init(args.folder, args.sheet, args.out)
        elif args.command == "check":
            check(args.configfile, args.out)
        elif args.command == "regions":
            regions(args.bundle, args.feature, args.out)
        else:
            synth(args)
    except ImportError as error:
        sys.exit(f"error: {import_remedy(error)}")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


def run(arguments: list[str]) -> None:
    import_module("snakemake")
    snakefile = str(workflow_folder() / "Snakefile")
    # -P: a file in the working folder must not stand in for a library.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", "--snakefile", snakefile, *arguments])


def init(folder: Path, sheet: Path | None, out: Path) -> None:
    from mer_prep.cli.init import write_config

    print(*write_config(folder, out, sheet), "Next:", sep="\n")
    for command in ("check", "run"):
        print(f"  mer-prep {command} --configfile {shlex.quote(str(out))}")


def check(configfile: Path | None, out: Path | None) -> None:
    from mer_prep.config import load_config, read_yaml
    from mer_prep.pipeline.datasets import problems, read_clips, summary

    if out and out.suffix.lower() != ".parquet":
        raise InputError(f"--out writes Parquet, and would replace {out}. End the name with .parquet.")
    user = read_yaml(configfile) if configfile else {}
    config = load_config(user)
    clips = []
    for name in map(str, user.get("datasets") or config.datasets):
        found = read_clips(config, name)
        print(*summary(name, found), sep="\n")
        clips += found
    if out:
        import pyarrow.parquet as pq

        from mer_cache.write import clip_table

        rows = [clip.row() | {"excluded": clip.excluded or clip.problem} for clip in clips]
        pq.write_table(clip_table(rows), out)
    if lines := problems(clips):
        sys.exit("\n".join(f"error: {line}" for line in lines))


def regions(bundle: Path, feature: str, out: Path) -> None:
    from mer_cache import BundleError
    from mer_prep.cli.regions import write_ranking

    try:
        print(*write_ranking(bundle, feature, out), sep="\n")
    except BundleError as error:
        raise InputError(str(error)) from error


def synth(args: argparse.Namespace) -> None:
    from mer_prep.config.models import Synthetic
    from mer_prep.datasets.synthetic.layouts import write_dataset

    given = {key: value for key, value in vars(args).items() if key in Synthetic.model_fields and value is not None}
    size = Synthetic.parse({"reader": "synthetic", **given}, "")
    write_dataset(args.folder, args.layout, size.subjects, size.clips, size.frames, size.seed)
    print(f"Wrote {size.subjects * size.clips} synthetic clips to {args.folder}, in the {args.layout} layout.")
