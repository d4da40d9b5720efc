"""The `mer-train` command."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mer_cache import BundleError
from mer_cache._shared.command_line import Parser, running_command
from mer_cache._shared.errors import InputError
from mer_cache._shared.memory import collect_garbage_rarely, keep_freed_memory
from mer_cache._shared.plugins import allow_working_folder, is_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.tasks import TASKS
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.methods.registry import METHODS
from mer_train.request import Request, Resources, check_request

AFFECTS_RESULTS = False

SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}
INTERRUPTED = "error: the command was interrupted. If you run an experiment again, it keeps its finished folds."


def main(argv: list[str] | None = None) -> None:
    """A fault that the user can correct ends in `SystemExit` with a message. Any other error keeps its traceback."""
    args = _parser().parse_args(argv)
    keep_freed_memory()
    collect_garbage_rarely()
    if is_plugin(args.method) or args.trust:
        allow_working_folder()
    with running_command("mer_train", BundleError, extra="train", interrupted=INTERRUPTED):
        print(args.func(args), end="")


# Each command imports what it needs, so that a missing library gives a one-line error.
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
    parser = Parser(
        prog="mer-train",
        description="Train and evaluate models on a bundle of features.",
        epilog="Each command has its own --help.",
    )
    parser.set_defaults(
        method="", trust=None, protocol="loso", seeds=1, workers=None, threads=1, train=[], test=[], fold=None
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, func: Callable[[argparse.Namespace], str], purpose: str, details: str) -> Callable[..., Any]:
        added = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}. {details}")
        added.set_defaults(func=func)
        return added.add_argument

    details = "By default it leaves one subject out (LOSO) at a time, and scores the pooled predictions of all folds."
    loso = command("loso", _loso, "evaluate a method by cross-validation", details)
    details = "The table gives each experiment's scores, and its paired difference from the first experiment."
    compare = command("compare", _compare, "compare experiments in one table", details)
    details = "The settings are read from the experiment's metrics.json."
    repeat = command("repeat", _repeat, "run an experiment again with its saved settings", details)
    details = "Use `mer-train predict` to apply the model to new clips."
    fit = command("fit", _fit, "train on all clips of a bundle, and save the model", details)
    details = "It writes a prediction for each clip."
    predict = command("predict", _predict, "apply a saved model to a bundle", details)

    repeat("experiment", type=Path, help="the experiment's folder")
    predict("model", type=Path, help="a model file from mer-train fit")
    for add in (loso, repeat, fit, predict):
        add("bundle", type=Path, help="the bundle's folder, such as results/bundles/demo")
        written = "the file for the model, such as model.npz" if add is fit else "the folder for the results"
        add("--out", required=True, type=Path, metavar="FILE" if add is fit else "DIR", help=written)
    for add in (loso, fit):
        add("--method", required=True, metavar="NAME", help=f"{', '.join(METHODS)}, or your own model as module:name")
        add("--feature", action="append", required=True, metavar="NAME", help="the input feature, or several as a,b")
        tasks = f"what to predict: {', '.join(TASKS)}, or a map of labels such as joy=positive,fear=negative"
        add("--task", help=f"{tasks} (default: the labels as they are)")
        settings = {"type": _setting, "action": "extend", "nargs": "+", "default": []}
        add("--set", **settings, metavar="KEY=VALUE", help="a setting of the method, such as epochs=50")
        searched = "choose a setting among these values, or the whole numbers A..B, on held-out training subjects"
        add("--search", **settings, metavar="KEY=A,B,C", help=f"hyperparameter search: {searched}")
    held_out = ", ".join(f"{name} (one {protocol.unit})" for name, protocol in PROTOCOLS.items())
    loso("--protocol", default="loso", metavar="NAME", help=f"what each fold leaves out: {held_out}; default: loso")
    loso("--seeds", type=_count, default=1, metavar="N", help="repeat with the random seeds 0 to N-1 (default: 1)")
    for side in ("train", "test"):
        only = f"{side} only on these datasets of the bundle, given as a,b"
        loso(f"--{side}", action="append", default=[], metavar="DATASETS", help=only)
    loso("--fold", metavar="SUBJECT", help="run only this subject's fold, in this process, for debugging")
    loso("--retrain", action="store_true", help="discard this experiment's finished folds first")
    fit("--seed", type=_seed, default=0, metavar="N", help="the random seed (default: 0)")
    renamed = "the names of the model's features in this bundle, if they differ"
    predict("--feature", action="append", metavar="NAME", help=renamed)
    for add in (repeat, predict):
        add("--trust", metavar="MODULE:NAME", help="allow this custom model's code to be imported and run")
    for add in (loso, repeat):
        workers = "how many folds to train at once (default: one per core, at most 8, or one on a GPU)"
        add("--workers", type=_count, metavar="N", help=workers)
    for add in (fit, predict):
        threads = "the number of CPU threads; it can change the last digits of the results (default: 1)"
        add("--threads", type=_count, default=1, metavar="N", help=threads)
    for add in (loso, repeat, fit, predict):
        add("--device", type=_device, default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
        add("--scratch", type=Path, metavar="DIR", help="the folder for working files (default: with the results)")
        weights = f"the folder for pretrained weights (default: {DEFAULT_FOLDER})"
        add("--weights", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help=weights)

    compare("experiments", type=Path, nargs="+", help="the experiments' folders")
    compare("--format", choices=SUFFIXES.values(), help="the table's format (default: by the suffix of --out, or text)")
    compare("--out", type=Path, metavar="FILE", help="write the table to this file, and not to the terminal")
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
