"""The `mer-cache` command."""

import argparse
import sys
from collections import Counter

from mer_cache import Bundle, BundleError, open_bundle, verify_bundle
from mer_cache.layout import feature_file


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="mer-cache", description="Inspect a bundle of features.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="describe its clips, features and recipes").add_argument("bundle")
    commands.add_parser("verify", help="check every file; fail if one is damaged").add_argument("bundle")
    args = parser.parse_args(argv)

    if args.command == "verify":
        if problems := verify_bundle(args.bundle):
            sys.exit("\n".join(f"error: {problem}" for problem in problems))
        print(f"{args.bundle} is whole.")
        return
    try:
        print("\n".join(describe(open_bundle(args.bundle))))
    except BundleError as error:
        sys.exit(f"error: {error}")


def describe(bundle: Bundle) -> list[str]:
    lines = [f"{bundle.path}: format version {bundle.manifest['version']}, {len(bundle.clips)} clips"]
    for dataset in dict.fromkeys(clip["dataset"] for clip in bundle.clips):
        clips = [clip for clip in bundle.clips if clip["dataset"] == dataset]
        labels = Counter(clip["label"] or "(no label)" for clip in clips)
        lines.append(f"\ndataset {dataset}: {len(clips)} clips, {len({c['subject'] for c in clips})} subjects")
        lines.append("  " + ", ".join(f"{label} {count}" for label, count in labels.most_common()))
    lines += [f"repaired {clip['clip_id']}: {clip['repaired']}" for clip in bundle.clips if clip["repaired"]]
    lines += [f"excluded {clip['clip_id']}: {clip['excluded']}" for clip in bundle.excluded]
    for name, feature in bundle.manifest["features"].items():
        shape = " x ".join("T" if size is None else str(size) for size in feature["shape"]) or "one value"
        megabytes = bundle.manifest["files"][feature_file(name)]["bytes"] / 1e6
        lines.append(f"\nfeature {name}: {feature['rows']} rows of {shape}, {feature['dtype']}, {megabytes:.1f} MB")
        if feature["units"]:
            lines.append(f"  units: {feature['units']}")
        for step in feature["recipe"] or []:
            settings = ", ".join(f"{key}={value}" for key, value in step.get("settings", {}).items())
            lines.append(f"  {step.get('stage')}: {settings}")
    return lines
