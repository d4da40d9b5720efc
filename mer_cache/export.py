"""Pack some of a bundle's features into one archive, which unpacks to a complete bundle."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from mer_cache._shared.files import whole_file
from mer_cache.documents import documents, face_risk
from mer_cache.layout import CLIPS, CONFIG, BundleError, feature_file
from mer_cache.read import open_bundle
from mer_cache.verify import check_file, verify_bundle


def export_bundle(path: str | Path, out: str | Path, features: Sequence[str] | None = None) -> list[str]:
    """Write the new .zip file `out`, and return the features in it: those named, or all that show no face."""
    bundle, out = open_bundle(path), Path(out)
    described = bundle.manifest["features"]
    chosen = list(dict.fromkeys(features or [name for name in described if not face_risk(described[name])]))
    if not chosen:
        raise BundleError(f"Every feature of {path} may show faces. Name the ones to export after --features.")
    if out.suffix.lower() != ".zip" or not out.stem.strip("."):
        raise BundleError(f"{out} is not the name of a zip archive. End its name with .zip.")
    if out.exists() or not out.parent.is_dir() or out.resolve().is_relative_to(bundle.path.resolve()):
        raise BundleError(f"{out} must be a new file, in a folder that exists outside the bundle. Choose another.")
    if problems := verify_bundle(path, chosen):
        raise BundleError(" ".join(problems))
    if CONFIG in bundle.manifest.get("documents", {}):
        check_file(bundle, CONFIG)

    files = {name: bundle.manifest["files"][name] for name in (CLIPS, *map(feature_file, chosen))}
    written = documents(
        bundle.clips + bundle.excluded,
        {name: described[name] for name in chosen},
        files,
        "export",
        bundle.config(),
        bundle.manifest.get("source_configs", []),
        left_out=[name for name in described if name not in chosen],
    )
    # Floats compress badly, so the files are stored uncompressed. Unlike tar, zip does not record a file's owner.
    with whole_file(out) as partial, zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
        for name in files:
            archive.write(bundle.file(name), f"{out.stem}/{name}")
        for name, data in written.items():
            entry = zipfile.ZipInfo.from_file(bundle.file(CLIPS), f"{out.stem}/{name}", strict_timestamps=False)
            archive.writestr(entry, data)
    return chosen
