"""The `mer-train` command."""

import argparse
import errno
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mer_cache import BundleError
from mer_cache._shared.errors import InputError
from mer_cache._shared.install_hints import import_remedy
from mer_cache._shared.memory import collect_garbage_rarely, keep_freed_memory
from mer_cache._shared.plugins import allow_working_folder, is_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.tasks import TASKS
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.methods.registry import METHODS
from mer_train.request import Request, Resources, check_request

AFFECTS_RESULTS = False

SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}


def main(argv: list[str] | None = None) -> None:
    """What the user can mend ends in `SystemExit` with a message. Any other error keeps its traceback."""
    args = _parser().parse_args(argv)
    keep_freed_memory()
    collect_garbage_rarely()
    if is_plugin(args.method) or args.trust:
        allow_working_folder()
    try:
        with _logging_to_stderr():
            print(args.func(args), end="")
    except (InputError, BundleError, OSError) as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if (remedy := import_remedy(error, "train")) == str(error):  # no library of ours, so the traceback says more
            raise
        sys.exit(f"error: {remedy}")
    except KeyboardInterrupt:
        sys.exit("error: interrupted. An experiment goes on from its finished folds when it is run again.")


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("mer_train"), logging.StreamHandler()
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # or a caller that has set up logging would show each line twice
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


# Each command imports what it needs, so that a missing library is told in one line.
def _loso(args: argparse.Namespace) -> str:
    from mer_train.experiment import run_experiment

    return run_experiment(args.bundle, _request(args), args.out, _resources(args), args.retrain)


def _repeat(args: argparse.Namespace) -> str:
    from mer_train.repeat import repeat_experiment

    return repeat_experiment(args.experiment, args.bundle, args.out, args.trust, _resources(args))


def _fit(args: argparse.Namespace) -> str:
    from mer_train.inference import fit_model

    return fit_model(args.bundle, _request(args), args.seed, args.out, _resources(args))


def _predict(args: argparse.Namespace) -> str:
    from mer_train.inference import apply_model

    return apply_model(args.model, args.bundle, args.feature, args.out, args.trust, _resources(args))


def _compare(args: argparse.Namespace) -> str:
    from mer_train.evaluation.comparison_tables import compare, write_comparison

    if args.out is None:
        return compare(args.experiments, args.format or "text")
    write_comparison(args.experiments, args.format or SUFFIXES.get(args.out.suffix, "text"), args.out)
    return ""


def _request(args: argparse.Namespace) -> Request:
    if len(search := dict(args.search)) < len(args.search):
        raise InputError("--search names a setting twice. Give all of its values at once, as in rate=0.1,0.01.")
    asked = {
        key: getattr(args, key) for key in ("method", "feature", "task", "protocol", "seeds", "train", "test", "fold")
    }
    return check_request(**asked, settings=dict(args.set), search=search)


def _resources(args: argparse.Namespace) -> Resources:
    return Resources(args.device, args.workers, args.threads, args.scratch, args.weights)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mer-train", description="Run experiments on a bundle.")
    parser.set_defaults(
        method="", trust=None, protocol="loso", seeds=1, workers=None, threads=1, train=[], test=[], fold=None
    )
    commands = parser.add_subparsers(dest="command", required=True)
    loso = commands.add_parser("loso", help="leave one subject out, and score the pooled predictions")
    compare = commands.add_parser("compare", help="make one table of many experiments")
    repeat = commands.add_parser("repeat", help="run an experiment again from its saved settings")
    fit = commands.add_parser("fit", help="train on a whole bundle, and save the model")
    predict = commands.add_parser("predict", help="apply a saved model to a bundle")
    for command, func in ((loso, _loso), (compare, _compare), (repeat, _repeat), (fit, _fit), (predict, _predict)):
        command.set_defaults(func=func)

    repeat.add_argument("experiment", type=Path, help="the folder with its metrics.json")
    predict.add_argument("model", type=Path, help="a file from mer-train fit")
    for command in (loso, repeat, fit, predict):
        command.add_argument("bundle", type=Path)
        written = "file for the model, such as model.npz" if command is fit else "folder for the results"
        command.add_argument("--out", required=True, type=Path, help=written)
    for command in (loso, fit):
        command.add_argument("--method", required=True, help=f"{', '.join(METHODS)}, or your own as module:name")
        command.add_argument("--feature", action="append", required=True, help="one, or several as a,b")
        tasks = f"{', '.join(TASKS)}, or a map such as joy=positive,fear=negative; by default the labels as they are"
        command.add_argument("--task", help=tasks)
        command.add_argument("--set", type=_setting, action="extend", nargs="+", default=[], metavar="KEY=VALUE")
        searched = "choose among these values, or whole numbers A..B, on subjects held out from the training ones"
        command.add_argument(
            "--search", type=_setting, action="extend", nargs="+", default=[], metavar="KEY=A,B,C", help=searched
        )
    held_out = ", ".join(f"{name} a {protocol.unit}" for name, protocol in PROTOCOLS.items())
    loso.add_argument("--protocol", default="loso", help=f"what is left out at a time: {held_out}")
    loso.add_argument("--seeds", type=_count, default=1, help="repeat with the seeds 0 to N-1")
    for side in ("train", "test"):
        loso.add_argument(f"--{side}", action="append", default=[], metavar="DATASETS", help=f"{side} only on these")
    loso.add_argument("--fold", metavar="SUBJECT", help="run only this fold, in this process, for debugging")
    loso.add_argument("--retrain", action="store_true", help="discard this experiment's finished folds first")
    fit.add_argument("--seed", type=_seed, default=0)
    predict.add_argument("--feature", action="append", help="if this bundle has other names for the model's features")
    for command in (repeat, predict):
        command.add_argument("--trust", metavar="MODULE:NAME", help="the plug-in that may be imported and run")
    for command in (loso, repeat):
        command.add_argument("--workers", type=_count, help="folds at once: by default one a core, or one on a GPU")
    for command in (fit, predict):
        command.add_argument("--threads", type=_count, default=1, help="more are faster, and change the last digits")
    for command in (loso, repeat, fit, predict):
        command.add_argument("--device", type=_device, default="auto", help="auto, cpu, cuda or cuda:N")
        command.add_argument("--scratch", type=Path, help="folder for working files; by default with the results")
        command.add_argument(
            "--weights", type=Path, default=DEFAULT_FOLDER, help="folder that holds or receives weights"
        )

    compare.add_argument("experiments", type=Path, nargs="+", help="their folders; differences are from the first")
    compare.add_argument("--format", choices=SUFFIXES.values(), help="by default as --out ends, or else text")
    compare.add_argument("--out", type=Path, help="a file for the table, in place of the terminal")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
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
