"""The `mer-cache` command."""

import argparse
import io
import sys
from collections.abc import Callable
from pathlib import Path

from mer_cache import Bundle, BundleError, merge_bundles, open_bundle, verify_bundle
from mer_cache._shared.people import identify, joins
from mer_cache.diff import differences
from mer_cache.documents import dataset_counts, face_risk, shape_text, step_text
from mer_cache.export import export_bundle
from mer_cache.layout import CONFIG, feature_file


def main(argv: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        args.func(args)
    except (BundleError, OSError) as error:
        if args.func is diff:  # its exit code 1 means that the bundles differ
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
        sys.exit(f"error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mer-cache", description="Inspect, merge and hand over bundles of features.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(func: Callable[[argparse.Namespace], None], text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(func.__name__, help=text, description=text)
        added.add_argument("bundle")
        added.set_defaults(func=func)
        return added

    command(info, "describe its clips, features and recipes")
    command(verify, "check every file; fail if one is damaged")
    exporter = command(export, "pack features into one archive, by default without faces")
    exporter.add_argument("--out", type=Path, help="a new .zip file; by default named after the bundle")
    exporter.add_argument("--features", nargs="+", metavar="NAME", help="just these, even if they show faces")
    command(diff, "tell how two bundles differ; exit with 1 if they do").add_argument("other")
    merger = command(merge, "join the features of bundles, their clips, or both")
    merger.add_argument("others", nargs="+", metavar="other")
    merger.add_argument("--out", type=Path, required=True, help="a new folder")
    return parser


def info(args: argparse.Namespace) -> None:
    print(*describe(open_bundle(args.bundle)), sep="\n")


def verify(args: argparse.Namespace) -> None:
    if problems := verify_bundle(args.bundle):
        sys.exit("\n".join(f"error: {problem}" for problem in problems))
    print(f"{args.bundle} is whole.")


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
            "Check that they hold no names or other personal data that you may not pass on."
        )


def diff(args: argparse.Namespace) -> None:
    lines = differences(open_bundle(args.bundle), open_bundle(args.other))
    print(*lines or ["The bundles have the same clips, recipes and arrays."], sep="\n")
    if lines:
        sys.exit(1)


def merge(args: argparse.Namespace) -> None:
    merged = open_bundle(merge_bundles([args.bundle, *args.others], args.out))
    print(f"Wrote {args.out}, with {len(merged.clips)} clips and the features {', '.join(merged.features)}.")
    if merged.manifest.get("source_configs") and not merged.config():
        print(f"It has no {CONFIG}, since no one config rebuilds it. Its README quotes the configs of its parts.")


def describe(bundle: Bundle) -> list[str]:
    lines = [f"{bundle.path}: format version {bundle.manifest['version']}, {len(bundle.clips)} clips"]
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
