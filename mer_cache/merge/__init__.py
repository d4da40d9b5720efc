"""Join bundles' features, their clips, or both. Whatever would lose or confuse data is refused."""

import os
from collections.abc import Sequence
from pathlib import Path

from mer_cache._shared.files import whole_folder
from mer_cache.layout import BundleError, feature_file
from mer_cache.merge.arrays import join_arrays, step_extras
from mer_cache.merge.clips import check_coverage, merge_clips
from mer_cache.merge.descriptions import merge_descriptions
from mer_cache.read import open_bundle
from mer_cache.table import clip_table
from mer_cache.verify import verify_bundle
from mer_cache.write import finish_bundle

AFFECTS_RESULTS = False


def merge_bundles(paths: Sequence[str | Path], out: str | Path) -> Path:
    """Write the new bundle `out`, with all the clips and features of the bundles in `paths`, which stay as they are."""
    out = Path(out)
    if isinstance(paths, str | Path) or len(paths) < 2:
        raise BundleError("A merge takes a list of at least two bundles.")
    _check_new(out, paths)
    if problems := [problem for path in paths for problem in verify_bundle(path)]:
        raise BundleError(" ".join(problems))
    bundles = [open_bundle(path) for path in paths]
    clips = merge_clips(bundles)
    table = clip_table(clips)

    parts, described = {}, {}
    for name in dict.fromkeys(name for bundle in bundles for name in bundle.features):
        check_coverage(name, bundles)
        parts[name] = [bundle[name] for bundle in bundles if name in bundle.features]
        described[name] = merge_descriptions(parts[name]) | {"step_extras": step_extras(parts[name])}

    # A config rebuilds the result only if its own bundle already held all of it.
    by_id = {clip["clip_id"]: clip for clip in table.to_pylist()}
    rows = {name: {key for part in parts[name] for key in part.rows} for name in parts}
    whole = [
        bundle
        for bundle in bundles
        if {clip["clip_id"]: clip for clip in (*bundle.clips, *bundle.excluded)} == by_id
        and all(name in bundle.features and len(bundle[name].rows) == len(rows[name]) for name in parts)
    ]
    config = next(filter(None, (bundle.config() for bundle in whole)), None)
    every = [text for bundle in bundles for text in (*bundle.manifest.get("source_configs", []), bundle.config())]
    source_configs = [text for text in dict.fromkeys(every) if text and text != config]

    with whole_folder(out.resolve()) as partial:
        for name, features in parts.items():
            join_arrays(features, described[name]["step_extras"] or [], partial / feature_file(name))
            described[name]["rows"] = len(rows[name])
        finish_bundle(partial, table, described, "merge", config, source_configs)
        _check_new(out, paths)
    return out


def _check_new(out: Path, paths: Sequence[str | Path]) -> None:
    if os.path.lexists(out) or out.resolve().exists():
        raise BundleError(f"{out} exists already. A merge writes a new folder: choose another name.")
    for path in paths:
        if out.resolve().is_relative_to(Path(path).resolve()):
            raise BundleError(f"{out} is inside the bundle {path}. Choose a place outside it.")
