"""Join the bundles' tables of clips, cell by cell."""

from collections.abc import Sequence
from typing import Any

from mer_cache._shared.fingerprints import COLUMN, parse_fingerprint
from mer_cache.layout import CLIPS, BundleError
from mer_cache.read import Bundle

# These list remarks, separated by "; ". Two bundles may each have made some, and all are kept.
REMARKS = ("repaired", "findings", "excluded")


def merge_clips(bundles: Sequence[Bundle]) -> list[dict[str, Any]]:
    """Each clip once, in the order of first appearance. An empty cell is filled from another bundle."""
    merged: dict[str, dict[str, Any]] = {}
    for index, bundle in enumerate(bundles):
        for clip in (*bundle.clips, *bundle.excluded):
            if unread := [name for name in bundle.own_columns if name not in clip]:
                raise BundleError(
                    f"The column {unread[0]!r} of {bundle.path / CLIPS} would be lost, because it holds something "
                    "other than text, numbers or booleans."
                )
            row = merged.setdefault(clip["clip_id"], dict(clip))
            if (row["excluded"] is None) != (clip["excluded"] is None):
                raise _half_excluded(clip["clip_id"], bundles[: index + 1])
            for column, cell in clip.items():
                if (kept := row.get(column)) is None or (kept == "" and cell is not None):
                    row[column] = cell
                elif cell in (None, "", kept) or str(cell) == str(kept):
                    continue
                elif column == COLUMN and (one := parse_fingerprint(kept)) and (other := parse_fingerprint(cell)):
                    row[column] = one._replace(folders=sorted({*one.folders, *other.folders})).text()
                elif column in REMARKS:
                    row[column] = "; ".join(dict.fromkeys([*kept.split("; "), *cell.split("; ")]))
                else:
                    earlier = next(b for b in bundles if _row(b, clip["clip_id"]).get(column) == kept)
                    raise BundleError(
                        f"The {column} of {clip['clip_id']} is {kept!r} in {earlier.path}, but {cell!r} in "
                        f"{bundle.path}. Correct one of them. If they are different clips, rename one dataset."
                    )
    _check_corpora(list(merged.values()), bundles)
    return list(merged.values())


def check_coverage(feature: str, bundles: Sequence[Bundle]) -> None:
    """A feature has a row for every clip that is not excluded."""
    covered = {clip["clip_id"] for bundle in bundles if feature in bundle.features for clip in bundle.clips}
    for bundle in bundles:
        if lacking := [clip["clip_id"] for clip in bundle.clips if clip["clip_id"] not in covered]:
            raise BundleError(
                f"The feature {feature} would lack {len(lacking)} of the clips of {bundle.path}, such as {lacking[0]}. "
                f"Make it for those clips too, or check that both bundles use the same names, such as {min(covered)}."
            )


def _check_corpora(clips: list[dict[str, Any]], bundles: Sequence[Bundle]) -> None:
    """A person is identified by corpus and subject, so two corpora under one name would split a person in two."""

    def corpora(rows: list[dict[str, Any]]) -> dict[str, set[str | None]]:
        found: dict[str, set[str | None]] = {}
        for row in rows:
            if row["excluded"] is None:
                found.setdefault(row["dataset"], set()).add(row["corpus"])
        return found

    before = [corpora(bundle.clips) for bundle in bundles]
    for dataset, found in corpora(clips).items():
        if len(found) > 1 and not any(found <= own.get(dataset, set()) for own in before):
            raise BundleError(
                f"The dataset {dataset} has a different corpus in each bundle: {', '.join(sorted(map(repr, found)))}. "
                "Give its clips the same corpus or, if they are different datasets, different names."
            )


def _half_excluded(clip_id: str, bundles: Sequence[Bundle]) -> BundleError:
    rows = [(bundle, row) for bundle in bundles if (row := _row(bundle, clip_id))]
    excluding, reason = next((bundle, row["excluded"]) for bundle, row in rows if row["excluded"] is not None)
    using = next(bundle for bundle, row in rows if row["excluded"] is None)
    return BundleError(
        f"{clip_id} is excluded in {excluding.path} ({reason}), but not in {using.path}. "
        "Exclude it in both or in neither."
    )


def _row(bundle: Bundle, clip_id: str) -> dict[str, Any]:
    return next((clip for clip in (*bundle.clips, *bundle.excluded) if clip["clip_id"] == clip_id), {})
