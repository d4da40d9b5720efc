"""Check a bundle against its manifest."""

from collections.abc import Iterable
from pathlib import Path

from mer_cache.layout import CLIPS, BundleError, feature_file, sha256
from mer_cache.read import open_bundle


def verify_bundle(path: str | Path, features: Iterable[str] | None = None) -> list[str]:
    """Everything that is wrong with the bundle, or with its clips and `features`. Empty if it is whole."""
    try:
        bundle = open_bundle(path)
    except BundleError as error:
        return [str(error)]

    def check(name: str) -> None:
        if sha256(bundle.file(name)) != bundle.manifest["files"][name]["sha256"]:
            raise BundleError(f"{bundle.path / name} does not match its checksum. Copy it again.")

    problems = []
    for feature in [None, *(bundle.features if features is None else features)]:
        try:
            if feature is None:
                check(CLIPS)
            else:
                bundle[feature]
                check(feature_file(feature))
        except BundleError as error:
            problems.append(str(error))
    return problems
