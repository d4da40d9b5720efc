"""Check a bundle against its manifest."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from mer_cache._shared.hashes import sha256_file
from mer_cache.layout import CLIPS, BundleError, feature_file
from mer_cache.read import Bundle, listed_files, open_bundle


def verify_bundle(path: str | Path, features: Iterable[str] | None = None) -> list[str]:
    """Everything that is wrong with the bundle, or with its clips and `features`. Empty if it is intact."""
    try:
        bundle = open_bundle(path)
    except BundleError as error:
        return [str(error)]

    # The README and the config are checked only when the entire bundle is.
    documents = bundle.manifest.get("documents", {}) if features is None else {}
    checks = [partial(check_file, bundle, name) for name in (CLIPS, *documents)]
    checks += [partial(_check_feature, bundle, name) for name in (bundle.features if features is None else features)]
    problems = []
    for check in checks:
        try:
            check()
        except (BundleError, OSError) as error:
            problems.append(str(error))
    return problems


def check_file(bundle: Bundle, name: str) -> None:
    if sha256_file(bundle.file(name)) != listed_files(bundle.manifest)[name]["sha256"]:
        raise BundleError(f"{bundle.path / name} does not match its checksum. Copy it again.")


def _check_feature(bundle: Bundle, name: str) -> None:
    if name in bundle.features:  # before HDF5 is asked to parse a damaged file
        check_file(bundle, feature_file(name))
    bundle[name]
