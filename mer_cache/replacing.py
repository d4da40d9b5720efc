"""Whether `write_bundle` may replace what is at a path: only its own unedited bundle, and only if nothing is lost."""

from collections.abc import Iterator
from pathlib import Path

from mer_cache.documents import manifest_digest
from mer_cache.layout import CONFIG, MANIFEST, README, BundleError
from mer_cache.read import Bundle, listed_files, open_bundle, read_manifest
from mer_cache.verify import verify_bundle

AFFECTS_RESULTS = False


def check_own(path: Path, config: str | None) -> None:
    """The checks that can be made before the new bundle is written. `config` is the new bundle's config."""
    if not path.exists():
        return
    if not path.is_dir():
        raise BundleError(f"{path} is a file. A bundle is a folder: choose another path.")
    manifest = read_manifest(path) if (path / MANIFEST).exists() else None
    ours = {MANIFEST, *listed_files(manifest)} if manifest else set()
    if others := {file.name for file in path.iterdir()} - ours - {".snakemake_timestamp", ".DS_Store"}:
        raise BundleError(f"{path} holds {min(others)}, which is not part of a bundle. Choose another folder.")
    if not manifest:
        return
    origin = manifest.get("origin", "write")
    # An export that states no origin can still be recognised by its README, if it left a feature out.
    if origin == "export" or b"\nLeft out of this copy: " in _contents(path / README):
        raise _refusal(path, "it is a copy that was exported for handing over")
    if origin != "write":
        raise _refusal(path, "it was merged from other bundles" if origin == "merge" else "another program made it")
    if CONFIG in ours and _contents(path / CONFIG) != (config or "").encode():
        raise _refusal(path, f"the workflow made it, or it has a {CONFIG} that the new one lacks")
    if "digest" in manifest and manifest["digest"] != manifest_digest(manifest):
        raise _refusal(path, f"its {MANIFEST} was edited since it was written")


def check_nothing_lost(path: Path, new: Path) -> None:
    """The checks that are made just before the complete bundle `new` replaces `path`."""
    if not (path / MANIFEST).exists():
        return
    if (path / MANIFEST).stat().st_uid != (new / MANIFEST).stat().st_uid:
        raise _refusal(path, "it belongs to another user")
    if problems := verify_bundle(path):
        cause = problems[0].partition(". Copy ")[0]
        raise _refusal(path, f"it was edited or damaged since it was written ({cause})")
    if lost := next(_lost(open_bundle(path), open_bundle(new)), None):
        raise _refusal(path, f"the new bundle lacks its {lost}")


def _lost(old: Bundle, new: Bundle) -> Iterator[str]:
    yield from (f"feature {name}" for name in old.features if name not in new.features)
    before, after = old.clips + old.excluded, new.clips + new.excluded
    listed = {clip["clip_id"] for clip in after}
    yield from (f"clip {clip['clip_id']}" for clip in before if clip["clip_id"] not in listed)
    kept = {"excluded", *_filled(after)}
    yield from (f"column {name}" for name in _filled(before) if name not in kept)
    for name in old.features:
        was, now = old[name], new[name]
        if was.description["recipe"] and not now.description["recipe"]:
            yield f"recipe of {name}"
        yield from (f"array {extra} beside {name}" for extra in was.extras if extra not in now.extras)
        views = {view for _, view in now.rows}
        yield from (f"view {view} of {name}" for _, view in was.rows if view not in views)


def _filled(clips: list[dict[str, object]]) -> list[str]:
    return [name for name in clips[0] if any(clip[name] is not None for clip in clips)] if clips else []


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _refusal(path: Path, cause: str) -> BundleError:
    return BundleError(
        f"The bundle {path} is not replaced, because {cause}. Write to another path, and join the two with "
        "`mer-cache merge`. If you no longer need it, delete it first."
    )
