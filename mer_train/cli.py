"""The `mer-train` command."""

import argparse
import os
import re
import sys
from pathlib import Path

from mer_cache import BundleError
from mer_train.catalog import METHODS
from mer_train.errors import ExperimentError
from mer_train.experiment import run_loso
from mer_train.tasks import TASKS

MAX_WORKERS = 8  # by default: each holds its own copy of torch


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="mer-train", description="Run experiments on a bundle.")
    commands = parser.add_subparsers(dest="command", required=True)
    loso = commands.add_parser("loso", help="leave one subject out, and score the pooled predictions")
    loso.add_argument("bundle", type=Path)
    loso.add_argument("--method", required=True, help=", ".join(METHODS))
    loso.add_argument("--feature", required=True)
    loso.add_argument("--out", required=True, type=Path, help="folder for the scores and predictions")
    loso.add_argument("--task", help=f"{', '.join(TASKS)}; without it, the labels as they are")
    loso.add_argument("--seeds", type=_count, default=1, help="repeat with the seeds 0 to N-1")
    loso.add_argument("--set", type=_setting, action="extend", nargs="+", default=[], metavar="KEY=VALUE")
    loso.add_argument("--device", type=_device, default="auto", help="auto, cpu, cuda or cuda:N")
    loso.add_argument("--workers", type=_count, default=_cores(), help="folds of a network that train at once")
    args = parser.parse_args(argv)

    try:
        experiment = (args.bundle, args.method, args.feature, args.out, args.task, args.seeds, dict(args.set))
        print(run_loso(*experiment, args.device, args.workers), end="")
    except (ExperimentError, BundleError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error.name} is not installed. In a clone of mer-pipeline, run: pip install '.[train]'")


def _cores() -> int:
    """Snakemake and most clusters pass a job's share of the machine in OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(MAX_WORKERS, (int(share) if share.isdecimal() else os.cpu_count()) or 1)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not auto, cpu, cuda or cuda:N")
    return text
