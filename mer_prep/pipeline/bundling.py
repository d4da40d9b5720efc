"""Gather the subjects' working files into a bundle."""

from collections.abc import Iterator
from typing import Any

from mer_cache import FeatureRows, Row, write_bundle
from mer_cache._shared.errors import InputError
from mer_prep.stages.working import open_working, read_about, read_views, value


def build_bundle(
    clips: list[dict[str, Any]], features: dict[str, list[str]], problems: list[str], config: str, output: str
) -> None:
    """`features` maps each name to its working files. With any `problems`, there is no bundle."""
    if problems:
        raise InputError("\n".join(problems))
    by_id = {clip["clip_id"]: clip for clip in clips}
    gathered, facts, ranks = {}, {}, {}
    for name, paths in features.items():
        abouts = [_about(path) for path in paths]
        facts[name] = {clip_id: learnt for about in abouts for clip_id, learnt in about["clips"].items()}
        axes, units = abouts[0]["axes"], abouts[0]["units"]
        recipe = [_merge(steps) for steps in zip(*(about["recipe"] for about in abouts), strict=True)]
        ranks[name] = sum(step["stage"] in ("crop", "apex") for step in recipe)
        gathered[name] = FeatureRows(_rows(paths, abouts), axes[:1] == ["time"], axes, units, recipe)
    # A video's rate and last frame are known only once it has been decoded. The findings are the report's: those
    # of the first feature with an apex, or failing that with a crop.
    for clip_id, learnt in facts[max(ranks, key=ranks.__getitem__)].items():
        kinds = "; ".join(sorted(kind.lower() for kind, *_ in learnt.pop("findings")))
        by_id[clip_id].update({key: value for key, value in learnt.items() if by_id[clip_id][key] is None})
        by_id[clip_id]["findings"] = kinds or None
    write_bundle(output, clips, gathered, config)


def _about(path: str) -> dict[str, Any]:
    with open_working(path) as file:
        return read_about(file)


def _rows(paths: list[str], abouts: list[dict[str, Any]]) -> Iterator[Row]:
    for path, about in zip(paths, abouts, strict=True):
        with open_working(path) as file:
            for position, clip_id in enumerate(about["clips"]):
                for view, record in read_views(file, position, about):
                    extras = ({key: value(record[key]) for key in about[kind]} for kind in ("extras", "step_extras"))
                    yield Row(clip_id, value(record["data"]), view, *extras)


def _merge(steps: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    """One step of the recipe for all subjects, who may have been computed before and after an upgrade."""
    versions: dict[str, set[str]] = {}
    for step in steps:
        for library, version in step["libraries"].items():
            versions.setdefault(library, set()).add(version)
    return steps[0] | {
        "weights": {name: sha256 for step in steps for name, sha256 in step["weights"].items()},
        "libraries": {library: ", ".join(sorted(found)) for library, found in versions.items()},
    }
