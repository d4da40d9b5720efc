"""How two bundles differ: in their clips, their recipes and their arrays. Rows are matched by clip and view."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mer_cache._shared.fingerprints import COLUMN, parse_fingerprint
from mer_cache.read import Bundle, Feature

EXAMPLES = 5


def differences(first: Bundle, second: Bundle) -> list[str]:
    """One line for each difference, with `first -> second` values. Empty if there is none."""
    lines = [*_clips(first, second), *_one_sided("features", first.features, second.features)]
    for name in first.features:
        if name in second.features:
            pair = first[name], second[name]
            lines += [f"feature {name}: {line}" for line in (*_descriptions(*pair), *_arrays(*pair))]
    return lines


def _clips(first: Bundle, second: Bundle) -> Iterator[str]:
    before, after = ({clip["clip_id"]: clip for clip in (*b.clips, *b.excluded)} for b in (first, second))
    yield from _one_sided("clips", before, after)
    changes = defaultdict(list)
    for clip_id in filter(after.__contains__, before):
        # Compare only the frames' hashes. The rest of a fingerprint depends on other files in the folder.
        one, other = (parse_fingerprint(clips[clip_id].get(COLUMN)) for clips in (before, after))
        if one and other and (one.frames or one.recording) != (other.frames or other.recording):
            changes["the content of the source files"].append(clip_id)
        for column, change in _changes(before[clip_id], after[clip_id]):
            if column != COLUMN or not (one or other):
                changes[column].append(f"{clip_id} ({change})")
    for column, changed in changes.items():
        yield f"{column} differs in {len(changed)} of the clips: {_some(changed)}"


def _descriptions(first: Feature, second: Feature) -> Iterator[str]:
    def facts(feature: Feature) -> dict[str, Any]:
        recipe = feature.description["recipe"] or []
        stages = [str(step.get("stage")) for step in recipe]
        found = {key: feature.description[key] for key in ("shape", "dtype", "axes", "units")} | {"stages": stages}
        for index, (stage, step) in enumerate(zip(stages, recipe, strict=True)):
            # Steps are matched by their stage, so that an added one does not make all later ones differ.
            label = stage + "'" * stages[:index].count(stage)
            for key, value in step.items():
                parts = {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
                found |= {f"{label} {part}": item for part, item in parts.items() if part != "stage"}
        return found

    yield from (f"{key} {change}" for key, change in _changes(facts(first), facts(second)))


def _arrays(first: Feature, second: Feature) -> Iterator[str]:
    shared = list(filter(set(second.clip_ids).__contains__, first.clip_ids))
    before, after = ({f"{c} {view}": (c, view) for c in shared for view in f.views(c)} for f in (first, second))
    yield from _one_sided("views", before, after)
    yield from _one_sided("arrays", first.extras, second.extras)
    rows = [before[name] for name in before if name in after]
    for name in ["data", *filter(second.extras.__contains__, first.extras)]:
        gaps, unlike = {}, []
        for row in rows:
            one, other = (np.asarray(f.read(*row) if name == "data" else f.extra(name, *row)) for f in (first, second))
            if one.shape != other.shape or not {one.dtype.kind, other.dtype.kind} <= set("buif"):
                unlike += [] if np.array_equal(one, other) else [" ".join(row)]
            elif not np.array_equal(one, other, equal_nan=True):
                gaps[" ".join(row)] = float(np.abs(np.subtract(one, other, dtype=np.float64)).max())
        if unlike:
            yield f"{name} has a different shape or text in {len(unlike)} of {len(rows)} rows: {_some(unlike)}"
        if gaps:
            worst = sorted(gaps, key=gaps.__getitem__, reverse=True)
            yield f"{name} differs in {len(gaps)} of {len(rows)} rows, by up to {gaps[worst[0]]:.3g}: {_some(worst)}"


def _one_sided(kind: str, first: Iterable[str], second: Iterable[str]) -> Iterator[str]:
    for side, own, other in (("first", first, set(second)), ("second", second, set(first))):
        if only := [name for name in own if name not in other]:
            yield f"{kind} only in the {side} ({len(only)}): {_some(only)}"


def _changes(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key in {**first, **second}:
        if first.get(key) != second.get(key):
            yield key, f"{first.get(key)!r} -> {second.get(key)!r}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:EXAMPLES]) + (", ..." if len(names) > EXAMPLES else "")
