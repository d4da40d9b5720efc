"""The config that rebuilds a bundle. It states every setting, and no path of the machine that made it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from mer_prep.config import Config
from mer_prep.config.load import lineage
from mer_prep.config.models import Dataset, OnDisk
from mer_prep.datasets.clips import Clip

HEADING = (
    "# Rebuilds this bundle. Point any paths at your own copy of the data; own weights go in the weights folder.\n"
)


def rebuilding_config(config: Config, name: str, clips: Mapping[str, list[Clip]]) -> str:
    """`clips` are those of each dataset."""
    bundle, features = config.bundles[name], {}
    for feature in (step for last in bundle.features for step in lineage(config, last)):
        features[feature] = config.features[feature].model_dump(mode="json", by_alias=True, exclude_none=True)
        if own := features[feature].get("weights"):
            features[feature]["weights"] = Path(own).name
    values = {
        "datasets": {key: _dataset(key, config.datasets[key], clips[key]) for key in bundle.datasets},
        "features": features,
        "bundles": {name: bundle.model_dump()},
        "targets": [name],
    }
    return HEADING + yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def _dataset(name: str, dataset: Dataset, clips: list[Clip]) -> dict[str, Any]:
    values = dataset.model_dump(mode="json", exclude_none=True)
    if isinstance(dataset, OnDisk):
        root = dataset.root.resolve()
        # The sheet is named even if it was found, since its releases differ.
        for key, path in (("root", root), ("sheet", clips[0].sheet), ("landmarks", dataset.landmarks)):
            if path:
                inside = path.resolve().is_relative_to(root)
                values[key] = str(Path("data", name, path.resolve().relative_to(root) if inside else path.name))
    return values
