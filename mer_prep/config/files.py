"""Read a configuration file."""

from pathlib import Path
from typing import Any

import yaml

from mer_cache._shared.errors import InputError


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, so a pasted section would silently undo the one above it."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and name != "<<":
                raise yaml.YAMLError(f"{name!r} is given on line {lines[name]} and again on line {line}. Join the two.")
            lines[name] = line
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _Loader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys such as `datasets:`.")
    return values
