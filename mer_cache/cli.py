"""The `mer-cache` command."""

import argparse
import io
import sys
from pathlib import Path

from mer_cache import Bundle, BundleError, open_bundle, verify_bundle
from mer_cache.diff import differences
from mer_cache.documents import dataset_counts, face_risk, shape_text, step_text
from mer_cache.export import export_bundle
from mer_cache.layout import feature_file


def main(argv: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="mer-cache", description="Inspect and hand over a bundle of features.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="describe its clips, features and recipes").add_argument("bundle")
    commands.add_parser("verify", help="check every file; fail if one is damaged").add_argument("bundle")
    exporter = commands.add_parser("export", help="pack features into one archive, by default without faces")
    exporter.add_argument("bundle")
    exporter.add_argument("--out", type=Path, help="a new .zip file; by default named after the bundle")
    exporter.add_argument("--features", nargs="+", metavar="NAME", help="just these, even if they show faces")
    comparer = commands.add_parser("diff", help="tell how two bundles differ; exit with 1 if they do")
    comparer.add_argument("bundle")
    comparer.add_argument("other")
    args = parser.parse_args(argv)

    try:
        if args.command == "info":
            print(*describe(open_bundle(args.bundle)), sep="\n")
        elif args.command == "verify":
            if problems := verify_bundle(args.bundle):
                sys.exit("\n".join(f"error: {problem}" for problem in problems))
            print(f"{args.bundle} is whole.")
        elif args.command == "export":
            export(open_bundle(args.bundle), args.out, args.features)
        else:
            lines = differences(open_bundle(args.bundle), open_bundle(args.other))
            print(*lines or ["The bundles have the same clips, recipes and arrays."], sep="\n")
            if lines:
                sys.exit(1)
    except (BundleError, OSError) as error:
        if args.command == "diff":  # whose 1 is taken
            parser.exit(2, f"error: {error}\n")
        sys.exit(f"error: {error}")


def export(bundle: Bundle, out: Path | None, features: list[str] | None) -> None:
    out = out or Path(f"{bundle.path.resolve().name}.zip")
    packed = export_bundle(bundle.path, out, features)
    print(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB, with {', '.join(packed)}.")
    for name, feature in bundle.manifest["features"].items():
        if (risk := face_risk(feature)) and name in packed:
            print(f"Included {name}, which {risk}. Check that the datasets' licences allow it.")
        elif risk and not features:
            print(f"Left out {name}, which {risk}. To include it, name it after --features.")


def describe(bundle: Bundle) -> list[str]:
    lines = [f"{bundle.path}: format version {bundle.manifest['version']}, {len(bundle.clips)} clips"]
    for dataset, (size, labels) in dataset_counts(bundle.clips).items():
        lines += [f"\ndataset {dataset}: {size}", f"  {labels}"]
    lines += [f"repaired {clip['clip_id']}: {clip['repaired']}" for clip in bundle.clips if clip["repaired"]]
    lines += [f"excluded {clip['clip_id']}: {clip['excluded']}" for clip in bundle.excluded]
    for name, feature in bundle.manifest["features"].items():
        megabytes = bundle.manifest["files"][feature_file(name)]["bytes"] / 1e6
        lines.append(f"\nfeature {name}: {shape_text(feature)}, {megabytes:.1f} MB")
        if feature["units"]:
            lines.append(f"  units: {feature['units']}")
        lines += [f"  {step_text(step)}" for step in feature["recipe"] or []]
    return lines
