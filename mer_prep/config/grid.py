"""Expand an experiment's `grid` into ordinary experiments, with the features and bundles that they need."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.hashes import digest
from mer_prep.config.schema import Config, Experiment, Variant, VariantBundle
from mer_prep.stages.base import Stage

MOST_VARIANTS = 256
LONGEST_NAME = 150  # bytes; a file's name may have 255, and the workflow adds to it
JOIN = "--"
OWN_KEYS = Experiment.model_fields.keys() - {"set"}

Point = dict[str, Any]  # one value for each key of a grid
Changes = dict[str, dict[str, Any]]  # for each feature, the settings that a point gives it
Changed = Callable[[Changes], dict[str, Stage]]  # all of the config's features, checked, after some changes


def expand(config: Config, name: str, entry: Mapping[str, Any], changed: Changed) -> None:
    """Add the variants of an experiment's `entry` to the config."""
    made: list[tuple[Point, str, Any]] = []
    try:
        for point in _points(entry["grid"]):
            variant, own_name = _variant(config, name, entry, point, changed), _name(name, _labels(point))
            meaning = _meaning(config, variant)
            for earlier, its_name, its_meaning in made:
                if its_name == own_name or its_meaning == meaning:
                    raise InputError(f"{_text(earlier)} and {_text(point)} are the same experiment. Keep one.")
            made.append((point, own_name, meaning))
            _add(config.experiments, own_name, variant)
    except InputError as error:
        raise InputError(f"experiments.{name}.grid: {error}") from error


def _points(grid: Any) -> list[Point]:
    parts = grid if isinstance(grid, list) else [grid]
    if not grid or not all(isinstance(part, Mapping) for part in parts):
        raise InputError("this must be keys, each with its values, as in `{ridge: [0.1, 0.3]}`, or a list of grids.")
    parts = [{str(key): given if isinstance(given, list) else [given] for key, given in p.items()} for p in parts]
    for key in (key for part in parts for key, values in part.items() if not values):
        raise InputError(f"{key} has no values. Give some, or remove it.")
    if (count := sum(math.prod(map(len, part.values())) for part in parts)) > MOST_VARIANTS:
        raise InputError(
            f"it has {count:,} experiments, and a grid may have {MOST_VARIANTS}. Give fewer values, or split it."
        )
    return [dict(zip(part, values, strict=True)) for part in parts for values in product(*part.values())]


def _variant(config: Config, name: str, entry: Mapping[str, Any], point: Point, changed: Changed) -> Variant:
    own, settings, changes = _by_owner(config, point)
    asked = Experiment.parse({key: value for key, value in entry.items() if key != "grid"} | own, "")
    for key in settings.keys() & asked.search.keys():
        raise InputError(f"{key} has no effect, since `search` chooses it. Remove it from `grid` or from `search`.")
    check_choice("bundle", asked.bundle, config.bundles)
    for feature in asked.features:
        check_choice("bundled feature", feature, config.bundles[asked.bundle].features)
    bundle = _bundle(config, asked, changes, changed(changes)) if changes else asked.bundle
    return Variant.model_validate(dict(asked) | {"of": name, "bundle": bundle, "set": asked.set | settings})


def _meaning(config: Config, variant: Variant) -> Any:
    """A canonical form, which is equal for two spellings of one value, such as the sizes 128 and [128, 128]."""
    bundle = config.bundles[variant.bundle]

    def made_by(name: str) -> Any:
        stage = config.features[name]
        return bundle.name_of(name), dict(stage) | {"sources": [*map(made_by, stage.parents().values())]}

    read = [made_by(name) for name in bundle.features if bundle.name_of(name) in variant.features]
    return dict(variant) | {"bundle": bundle.datasets}, sorted(read, key=lambda feature: feature[0])


def _by_owner(config: Config, point: Point) -> tuple[Point, Point, Changes]:
    """The experiment's own keys, the method's settings, and the features'."""
    own: Point = {}
    settings: Point = {}
    changes: Changes = {}
    for key, value in point.items():
        owner, _, setting = key.rpartition(".")
        if key in OWN_KEYS:
            own[key] = value
        elif key in ("set", "grid") or (key in config.features and isinstance(value, Mapping)):
            raise InputError(f"{key} cannot be varied as a whole. Name a setting, as in `ridge` or `flow.method`.")
        elif owner in ("", "set") and owner not in config.features:
            if setting in settings:
                raise InputError(f"{setting} and set.{setting} are the same setting. Keep one.")
            settings[setting] = value
        else:
            check_choice("feature", owner, config.features, key)
            if setting == "stage":
                raise InputError(f"{key} cannot be varied. Add a feature for each stage, and vary `feature`.")
            changes.setdefault(owner, {})[setting] = value
    return own, settings, changes


def _bundle(config: Config, asked: Experiment, changes: Changes, features: dict[str, Stage]) -> str:
    """Add the changed features that an experiment reads, all that follows from them, and a bundle of those."""
    labels: dict[str, set[str]] = {}

    def add(name: str) -> str:
        stage = features[name]
        parents = {key: add(parent) for key, parent in stage.parents().items()}
        labels[name] = {label for parent in stage.parents().values() for label in labels[parent]}
        if dict(stage) != dict(config.features[name]):
            labels[name] |= _labels({f"{name}.{key}": value for key, value in changes[name].items()})
        if labels[name]:
            _add(config.features, _name(name, labels[name]), stage.model_copy(update={"sources": parents}))
        return _name(name, labels[name])

    read = sorted({add(name) for name in asked.features})
    for name in changes.keys() - labels.keys():
        raise InputError(
            f"{name}.{next(iter(changes[name]))} has no effect on {asked.feature}, whose steps are "
            f"{', '.join(labels)}. Remove it, or use a list of grids and vary it only where it is used."
        )
    plain = {_name(name, found): name for name, found in labels.items()}
    bundle = VariantBundle(datasets=config.bundles[asked.bundle].datasets, features=read, plain=plain)
    _add(config.bundles, own_name := _name(asked.bundle, read), bundle)
    return own_name


def _add(section: dict[str, Any], name: str, entry: Any) -> None:
    if section.setdefault(name, entry) != entry:
        raise InputError(f"it needs the name {name!r}, which another entry has. Rename that entry.")


def _name(base: str, labels: Iterable[str]) -> str:
    """The name does not depend on the order of the grid's keys, or on the other values in the grid."""
    name = JOIN.join([base, *sorted(labels)])
    if name == base or len(name.encode()) <= LONGEST_NAME:
        return name
    return f"{name.encode()[: LONGEST_NAME - 11].decode(errors='ignore')}-{digest(name)[:10]}"


def _labels(point: Point) -> set[str]:
    """Each key with its value. Special characters are removed, and a hash then keeps the labels distinct."""
    labels = set()
    for key, value in point.items():
        label = f"{key}-{value if isinstance(value, str) else _text(value)}"
        readable = re.sub(r"[^\w.]+", "-", label).strip("-")
        labels.add(label if readable == label else f"{readable[:60]}-{digest(label)[:6]}")
    return labels


def _text(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
