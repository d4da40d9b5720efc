"""The `mer-cache` command."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from mer_cache import Bundle, BundleError, merge_bundles, open_bundle, verify_bundle
from mer_cache._shared.command_line import Parser, running_command
from mer_cache._shared.people import identify, joins
from mer_cache._shared.plurals import counted
from mer_cache.diff import differences
from mer_cache.documents import dataset_counts, face_risk, shape_text, step_text
from mer_cache.export import export_bundle
from mer_cache.layout import CONFIG, feature_file


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    try:
        with running_command("mer_cache", BundleError):
            args.func(args)
    except SystemExit as ending:
        if args.func is diff and isinstance(ending.code, str):  # for diff, the status 1 means that the bundles differ
            print(ending.code, file=sys.stderr)
            sys.exit(2)
        raise


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="mer-cache",
        description="Inspect, merge and share bundles. A bundle is a folder of features with their table of clips.",
        epilog="Each command has its own --help.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(func: Callable[[argparse.Namespace], None], purpose: str, details: str) -> Callable[..., object]:
        added = commands.add_parser(func.__name__, help=purpose, description=f"{purpose.capitalize()}. {details}")
        added.add_argument("bundle", help="the bundle's folder, such as results/bundles/demo")
        added.set_defaults(func=func)
        return added.add_argument

    command(info, "describe a bundle", "It lists the datasets, the features, and how each feature was computed.")
    command(verify, "check that no file of a bundle is damaged", "The exit status is 1 if a file is damaged.")
    add = command(export, "pack a bundle into a zip archive", "By default, features that show faces are left out.")
    add("--out", type=Path, metavar="FILE", help="the new .zip file (default: the bundle's name)")
    add("--features", nargs="+", metavar="NAME", help="pack only these features, even if they show faces")
    add = command(diff, "show how two bundles differ", "The exit status is 1 if they differ, and 2 after an error.")
    add("other", help="the folder of the second bundle")
    add = command(merge, "join several bundles into a new one", "It joins their features, their clips, or both.")
    add("others", nargs="+", metavar="other", help="the folders of the other bundles")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder of the new bundle")
    return parser


def info(args: argparse.Namespace) -> None:
    print(*describe(open_bundle(args.bundle)), sep="\n")


def verify(args: argparse.Namespace) -> None:
    if problems := verify_bundle(args.bundle):
        sys.exit("\n".join(f"error: {problem}" for problem in problems))
    print(f"{args.bundle} is intact.")


def export(args: argparse.Namespace) -> None:
    bundle = open_bundle(args.bundle)
    out = args.out or Path(f"{bundle.path.resolve().name}.zip")
    packed = export_bundle(bundle.path, out, args.features)
    print(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB, with {', '.join(packed)}.")
    for name, feature in bundle.manifest["features"].items():
        if (risk := face_risk(feature)) and name in packed:
            print(f"Included {name}, which {risk}. Check that the datasets' licences allow it.")
        elif risk and not args.features:
            print(f"Left out {name}, which {risk}. To include it, name it after --features.")
    if bundle.own_columns:
        print(
            f"Included the clips' own columns: {', '.join(bundle.own_columns)}. "
            "Check that they hold no names or other personal data that you may not share."
        )


def diff(args: argparse.Namespace) -> None:
    lines = differences(open_bundle(args.bundle), open_bundle(args.other))
    print(*lines or ["The bundles have the same clips, recipes and arrays."], sep="\n")
    if lines:
        sys.exit(1)


def merge(args: argparse.Namespace) -> None:
    merged = open_bundle(merge_bundles([args.bundle, *args.others], args.out))
    print(f"Wrote {args.out}, with {counted(len(merged.clips), 'clip')} and the features {', '.join(merged.features)}.")
    if merged.manifest.get("source_configs") and not merged.config():
        print(
            f"It has no {CONFIG}, because no single config can rebuild it. Its README quotes the configs of its parts."
        )


def describe(bundle: Bundle) -> list[str]:
    lines = [f"{bundle.path}: format version {bundle.manifest['version']}, {counted(len(bundle.clips), 'clip')}"]
    for dataset, (size, labels) in dataset_counts(clips := identify(bundle.clips)).items():
        lines += [f"\ndataset {dataset}: {size}", f"  {labels}"]
    lines += joins(clips)
    lines += [f"own columns: {', '.join(bundle.own_columns)}"] if bundle.own_columns else []
    lines += [f"repaired {clip['clip_id']}: {clip['repaired']}" for clip in bundle.clips if clip["repaired"]]
    lines += [f"excluded {clip['clip_id']}: {clip['excluded']}" for clip in bundle.excluded]
    for name, feature in bundle.manifest["features"].items():
        megabytes = bundle.manifest["files"][feature_file(name)]["bytes"] / 1e6
        lines.append(f"\nfeature {name}: {shape_text(feature)}, {megabytes:.1f} MB")
        if feature["units"]:
            lines.append(f"  units: {feature['units']}")
        lines += [f"  {step_text(step)}" for step in feature["recipe"] or []]
    return lines
