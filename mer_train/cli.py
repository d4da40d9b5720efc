"""The `mer-train` command."""

import argparse
import re
import sys
from pathlib import Path

from mer_cache import BundleError
from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import allow_working_folder
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_train.data.tasks import TASKS
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.methods.registry import METHODS
from mer_train.request import Resources, check_request

SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    allow_working_folder()
    try:
        print(_run(args), end="")
    except (InputError, BundleError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error.name} is not installed. In a clone of mer-pipeline, run: pip install '.[train]'")
    except KeyboardInterrupt:
        sys.exit("error: interrupted. An experiment goes on from its finished folds when it is run again.")


def _run(args: argparse.Namespace) -> str:
    """The commands are imported here, so that a missing library is told in one line."""
    if args.command == "compare":
        from mer_train.evaluation.compare import compare

        table = compare(args.experiments, args.format or SUFFIXES.get(args.out.suffix if args.out else "", "text"))
        if args.out is None:
            return table
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text(table, "utf-8")
        return ""

    from mer_train.experiment import run_experiment
    from mer_train.inference import apply_model, fit_model
    from mer_train.repeat import repeat_experiment

    resources = Resources(args.device, args.workers, args.threads, args.scratch, args.weights)
    if args.command == "repeat":
        return repeat_experiment(args.experiment, args.bundle, args.out, args.trust, resources)
    if args.command == "predict":
        return apply_model(args.model, args.bundle, args.feature, args.out, args.trust, resources)
    request = check_request(args.method, args.feature, args.task, args.protocol, args.seeds, dict(args.set))
    if args.command == "fit":
        return fit_model(args.bundle, request, args.seed, args.out, resources)
    return run_experiment(args.bundle, request, args.out, resources)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mer-train", description="Run experiments on a bundle.")
    parser.set_defaults(protocol="loso", seeds=1, workers=None, threads=1)
    commands = parser.add_subparsers(dest="command", required=True)
    loso = commands.add_parser("loso", help="leave one subject out, and score the pooled predictions")
    compare = commands.add_parser("compare", help="make one table of many experiments")
    repeat = commands.add_parser("repeat", help="run an experiment again from its saved settings")
    fit = commands.add_parser("fit", help="train on a whole bundle, and save the model")
    predict = commands.add_parser("predict", help="apply a saved model to a bundle")

    repeat.add_argument("experiment", type=Path, help="the folder with its metrics.json")
    predict.add_argument("model", type=Path, help="a file from mer-train fit")
    for command in (loso, repeat, fit, predict):
        command.add_argument("bundle", type=Path)
        written = "file for the model, such as model.npz" if command is fit else "folder for the results"
        command.add_argument("--out", required=True, type=Path, help=written)
    for command in (loso, fit):
        command.add_argument("--method", required=True, help=f"{', '.join(METHODS)}, or your own as module:name")
        command.add_argument("--feature", required=True)
        command.add_argument("--task", help=f"{', '.join(TASKS)}; without it, the labels as they are")
        command.add_argument("--set", type=_setting, action="extend", nargs="+", default=[], metavar="KEY=VALUE")
    held_out = ", ".join(f"{name} a {protocol.unit}" for name, protocol in PROTOCOLS.items())
    loso.add_argument("--protocol", default="loso", help=f"what is left out at a time: {held_out}")
    loso.add_argument("--seeds", type=_count, default=1, help="repeat with the seeds 0 to N-1")
    fit.add_argument("--seed", type=_seed, default=0)
    predict.add_argument("--feature", help="if this bundle has another name for the model's feature")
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
