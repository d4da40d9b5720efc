"""The config that rebuilds a bundle. It states every setting, and no path of the machine that made it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from mer_prep.config.load import lineage
from mer_prep.config.schema import Config, Dataset, OnDisk, Spotted
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.sheet_names import public_name
from mer_prep.pipeline.paths import file_name

LANDMARK_SUFFIXES = ("", ".npy", ".json", ".csv", ".pts")  # any other suffix may be part of a person's name
HEADING = (
    "# Rebuilds this bundle. The paths below are placeholders: put your copy of each dataset's folder, sheet and\n"
    "# landmarks there, or change the paths. Put any weights of your own in the weights folder.\n"
)


def rebuilding_config(config: Config, name: str, clips: Mapping[str, list[Clip]]) -> str:
    """`clips` maps each dataset's name to its clips."""
    bundle, features = config.bundles[name], {}
    for feature in lineage(config, *bundle.features):
        stage = config.features[feature]
        stated = stage.model_dump(mode="json", by_alias=True) | {key: file.name for key, file in stage.files().items()}
        unset = {f.alias or key for key, f in type(stage).model_fields.items() if f.default in (None, {})}
        if isinstance(stage.sources, dict):
            stated["from"] = {key: bundle.name_of(parent) for key, parent in stage.sources.items()}
        stated = {key: value for key, value in stated.items() if key not in unset or value not in (None, {})}
        features[bundle.name_of(feature)] = stated
    values = {
        "datasets": {key: _dataset(key, config.datasets[key], clips[key]) for key in bundle.datasets},
        "features": features,
        "bundles": {name: {"datasets": bundle.datasets, "features": [*map(bundle.name_of, bundle.features)]}},
        "targets": [name],
    }
    return HEADING + yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def _dataset(name: str, dataset: Dataset, clips: list[Clip]) -> dict[str, Any]:
    values = dataset.model_dump(mode="json", exclude_none=True, exclude={"corrections"})
    for clip, correction in dataset.corrections.items():
        stated = correction.model_dump(mode="json", exclude_unset=True)
        if correction.landmarks:
            suffix = correction.landmarks.suffix.lower()
            suffix = suffix if suffix in LANDMARK_SUFFIXES else ".txt"
            stated["landmarks"] = f"data/{name}/corrections/{file_name(clip)}{suffix}"
        values.setdefault("corrections", {})[clip] = stated
    if isinstance(dataset, OnDisk):
        # No part of a user's path is kept, not even below the root, since any folder or file may be a person's name.
        sheet = clips[0].sheet and public_name(clips[0].sheet, named=dataset.sheet is not None)
        values.pop("sheet", None)
        values["root"] = f"data/{name}"
        if sheet:
            values["sheet"] = f"data/{name}/{sheet}"
        if dataset.landmarks:
            values["landmarks"] = f"data/{name}/landmarks"
    if isinstance(dataset, Spotted):
        values["root"] = f"data/{name}"
        if values.pop("sheet", None) and clips and clips[0].sheet:
            values["sheet"] = f"data/{name}/{public_name(clips[0].sheet, named=True)}"
        values["spot"]["set"] |= {key: file.name for key, file in dataset.spotting(Path()).files.items()}
    return values
