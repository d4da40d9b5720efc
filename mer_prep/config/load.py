"""Merge a user's configuration over the shipped one, and check all of it before any work starts."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError, check_choice, suggest
from mer_prep.config.files import read_yaml
from mer_prep.config.grid import expand
from mer_prep.config.schema import DATASETS, Bundle, Config, Experiment, OnDisk, Spotted
from mer_prep.pipeline.paths import RAW, RESERVED, workflow_folder
from mer_prep.stages.base import Stage
from mer_prep.stages.registry import STAGES, find_stage

# For each section, the key that says what kind of entry it is.
SECTIONS = {"datasets": "reader", "features": "stage", "bundles": "", "experiments": "method"}

Entries = dict[str, dict[str, Any]]


def load_config(user: Mapping[str, Any]) -> Config:
    """With no `targets` of its own, a config makes all of its bundles and experiments, and spots its recordings."""
    values = read_yaml(workflow_folder() / "config.yaml")
    own = {section: _entries(section, user.get(section)) for section in SECTIONS}
    # The demo must not run in place of a dataset that the user has just described.
    if own["bundles"] or own["experiments"] or set(own["datasets"]) - {"demo"}:
        kinds = {name: DATASETS.get(str(entry.get("reader")), OnDisk) for name, entry in own["datasets"].items()}
        spotted = [name for name, kind in kinds.items() if issubclass(kind, Spotted)]
        values["targets"] = list(dict.fromkeys([*spotted, *own["bundles"], *own["experiments"]]))
    values |= {key: value for key, value in user.items() if key not in SECTIONS}
    entries = {section: _merged(section, _entries(section, values.get(section)), own[section]) for section in SECTIONS}
    grids = {name: entry for name, entry in entries["experiments"].items() if "grid" in entry}
    entries["experiments"] = {name: entry for name, entry in entries["experiments"].items() if name not in grids}
    for section in SECTIONS:
        values[section] = {name: _parse_entry(section, name, entry) for name, entry in entries[section].items()}
    if "actions" not in own["features"] and not _is_of("flow", type(values["features"]["flow"])):
        del values["features"]["actions"], entries["features"]["actions"]  # the user's `flow` is of another kind
    config = Config.parse(values, "")
    _check_features(config)
    _check_bundles(config)
    for name, entry in grids.items():
        expand(config, name, entry, partial(_changed_features, config, entries["features"]))
    _check_experiments(config)
    _check_targets(config)
    _check_paths(config)
    return config


def lineage(config: Config, *names: str) -> list[str]:
    """These features and all that they are made from, each after its inputs."""
    found = (step for name in names for step in (*lineage(config, *config.features[name].parents().values()), name))
    return list(dict.fromkeys(found))


def _entries(section: str, entries: Any) -> Entries:
    if not isinstance(entries or {}, Mapping):
        raise InputError(f"{section}: this must be a mapping of names to settings, as in `name: {{key: value}}`.")
    for name, entry in (entries or {}).items():
        if not re.fullmatch(r"\w[\w.-]*", str(name)):
            raise InputError(f"{section}.{name}: a name may contain only letters, digits, '_', '-' and '.'.")
        if str(name) in {"datasets": RESERVED, "features": [RAW]}.get(section, []):
            raise InputError(f"{section}.{name}: this name is reserved for a folder in results. Choose another.")
        if not isinstance(entry, Mapping):
            raise InputError(f"{section}.{name}: this must be a mapping of settings, as in `{name}: {{key: value}}`.")
    return {str(name): dict(entry) for name, entry in (entries or {}).items()}


def _merged(section: str, shipped: Entries, own: Entries) -> Entries:
    entries, kind = dict(shipped), SECTIONS[section]
    for name, entry in own.items():
        under = shipped.get(name, {})
        # The shipped settings of one reader, stage or method do not apply to another.
        if kind in entry and entry[kind] != under.get(kind):
            under = {key: value for key, value in under.items() if key in ("bundle", "feature")}
        entries[name] = under | entry
        if isinstance(entry.get("set"), dict):
            entries[name]["set"] = under.get("set", {}) | entry["set"]
    return entries


def _changed_features(config: Config, entries: Entries, changes: Entries) -> dict[str, Stage]:
    features = {name: config.features[name] for name in entries}
    for name in changes:
        check_choice("feature", name, entries)
        features[name] = _parse_entry("features", name, entries[name] | changes[name])
    _check_features(config.model_copy(update={"features": features}))
    return features


def _parse_entry(section: str, name: str, entry: dict[str, Any]) -> Any:
    where, kind = f"{section}.{name}", SECTIONS[section]
    if section in ("bundles", "experiments"):
        return (Bundle if section == "bundles" else Experiment).parse(entry, where)
    if kind not in entry:
        choices = ", ".join(DATASETS if section == "datasets" else STAGES)
        raise InputError(f"{where}.{kind}: this key is missing. Choose from: {choices}.")
    if section == "datasets":
        check_choice(kind, str(entry[kind]), DATASETS, f"{where}.{kind}")
        return DATASETS[entry[kind]].parse(entry, where)
    try:
        stage = find_stage(str(entry[kind]))
    except InputError as error:
        raise InputError(f"{where}.{kind}: {error}") from error
    return stage.parse(entry, where)


def _check_inputs(config: Config, name: str, followers: tuple[str, ...] = ()) -> None:
    feature, where = config.features[name], f"features.{name}.from"
    if name in followers:
        raise InputError(f"{where}: it is made from itself, by way of {' and '.join(followers)}.")
    if feature.sources and not feature.inputs:
        raise InputError(f"{where}: the {feature.stage} stage has no inputs. Remove this key.")
    for key, parent in feature.parents().items():
        check_choice("input", key, feature.inputs, where)
        check_choice("feature", parent, config.features, where)
        kinds = feature.inputs[key]
        if not _is_of(kinds, type(config.features[parent])):
            stages = " or ".join(stage for stage in STAGES if _is_of(kinds, find_stage(stage)))
            fitting = [other for other, found in config.features.items() if _is_of(kinds, type(found))]
            raise InputError(
                f"{where}: the {feature.stage} stage follows {stages or f'a stage that gives {kinds!r}'}, "
                f"but {parent!r} is of the {config.features[parent].stage} stage. {suggest(parent, fitting)}"
            )
        _check_inputs(config, parent, (*followers, name))


def _is_of(kinds: str | tuple[str, ...], stage: type[Stage]) -> bool:
    """Whether a stage gives one of the kinds of feature."""
    wanted, given = ({names} if isinstance(names, str) else set(names) for names in (kinds, stage.gives))
    return bool(wanted & given)


def _check_features(config: Config) -> None:
    for name in config.features:
        _check_inputs(config, name)
    for name in config.features:
        # Their views would have the same names.
        if len(both := [n for n in lineage(config, name) if getattr(config.features[n], "training_factors", [])]) > 1:
            raise InputError(f"features.{name}: both {' and '.join(both)} have training_factors. Keep one.")


def _check_bundles(config: Config) -> None:
    for name, bundle in config.bundles.items():
        for kind, used, known in (
            ("dataset", bundle.datasets, config.datasets),
            ("feature", bundle.features, config.features),
        ):
            for entry in used:
                check_choice(kind, entry, known, f"bundles.{name}.{kind}s")
                if used.count(entry) > 1:
                    raise InputError(f"bundles.{name}.{kind}s: {entry!r} is listed twice. Keep one.")


def _check_experiments(config: Config) -> None:
    for name, experiment in config.experiments.items():
        check_choice("bundle", experiment.bundle, config.bundles, f"experiments.{name}.bundle")
        for side in ("train", "test"):
            for dataset in filter(None, getattr(experiment, side).split(",")):
                known = config.bundles[experiment.bundle].datasets
                check_choice("bundled dataset", dataset, known, f"experiments.{name}.{side}")


def _check_targets(config: Config) -> None:
    known = [*config.bundles, *config.grids, *config.experiments, *config.spotted]
    for target in config.targets:
        check_choice("bundle or experiment", target, known, "targets")
    for name in config.experiments_among(config.targets):
        config.inputs(name)  # which refuses a feature that its bundle lacks


def _check_paths(config: Config) -> None:
    for name, dataset in config.datasets.items():
        for clip, correction in dataset.corrections.items():
            if correction.landmarks and not correction.landmarks.is_dir():
                beside = dataset.root if isinstance(dataset, OnDisk) else None
                _check_path(f"datasets.{name}.corrections.{clip}.landmarks", correction.landmarks, "file", also=beside)
        if isinstance(dataset, OnDisk):
            _check_path(f"datasets.{name}.root", dataset.root, "folder")
            if dataset.landmarks:
                _check_path(f"datasets.{name}.landmarks", dataset.landmarks, "folder")
            if dataset.sheet:
                _check_path(f"datasets.{name}.sheet", dataset.sheet, "file", also=dataset.root)
        if isinstance(dataset, Spotted):
            if not dataset.root.is_file():
                _check_path(f"datasets.{name}.root", dataset.root, "folder")
            if sheet := getattr(dataset, "sheet", None):
                _check_path(f"datasets.{name}.sheet", sheet, "file", also=dataset.root)
            try:
                dataset.spotting(config.weights).check()
            except InputError as error:
                raise InputError(f"datasets.{name}.spot: {error}") from error
    if config.weights.exists():
        _check_path("weights", config.weights, "folder")
    for name, feature in config.features.items():
        try:
            needs = feature.requirements([], config.weights)
        except InputError as error:
            raise InputError(f"features.{name}: {error}") from error
        for weights in needs.weights:
            if weights.url is None:
                _check_path(f"features.{name}.weights", weights.path, "file")


def _check_path(where: str, path: Path, kind: str, also: Path | None = None) -> None:
    if path.is_dir() if kind == "folder" else path.is_file():
        return
    if also and (also / path).is_file():
        advice = f"Did you mean {str(also / path)!r}?"
    elif path.parent.is_dir() and (hint := suggest(path.name, (p.name for p in path.parent.iterdir()))).endswith("?"):
        advice = hint if not path.exists() else f"Give a {kind}."
    else:
        advice = "Correct the path." if path.is_absolute() else f"A relative path starts at {Path.cwd()}."
    raise InputError(f"{where}: there is no {kind} {path}. {advice}")
