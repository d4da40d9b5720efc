"""Read a configuration file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from mer_cache._shared.errors import InputError

# A dataset's keys whose values are kept as text. YAML would read the subject 1.10 as 1.1, and the frame 046 as 38.
AS_WRITTEN = ("exclude", "corrections", "root", "sheet", "landmarks")
TAG = "tag:yaml.org,2002:"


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

    def construct_document(self, node: yaml.Node) -> Any:
        for dataset in (entry for section in self._under(node, ["datasets"]) for entry in self._under(section)):
            for value in self._under(dataset, AS_WRITTEN):
                self._keep_text(value, set())
        return super().construct_document(node)

    def _under(self, node: yaml.Node, keys: Sequence[str] | None = None) -> list[yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            return []
        self.flatten_mapping(node)
        return [value for key, value in node.value if keys is None or key.value in keys]

    def _keep_text(self, node: yaml.Node, seen: set[int]) -> None:
        if isinstance(node, yaml.ScalarNode):
            node.tag = node.tag if node.tag in (f"{TAG}null", f"{TAG}merge") else f"{TAG}str"
        elif id(node) not in seen:
            seen.add(id(node))
            for inner in node.value if isinstance(node, yaml.SequenceNode) else sum(node.value, ()):
                self._keep_text(inner, seen)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _Loader) or {}
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path} is not valid YAML{where}: {error.problem}. Check the indentation, the brackets and the quotes."
        ) from error
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must contain keys such as `datasets:`.")
    return values


def as_written(config: Mapping[str, Any], files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Restore the text that Snakemake converted to numbers when it built `config` from `files` and `overrides`."""
    from snakemake.utils import update_config

    written: dict[str, Any] = {}
    for values in (*map(read_yaml, files), overrides):
        update_config(written, values)
    datasets, originals = config.get("datasets"), written.get("datasets")
    # The text of a YTE template differs from the values that it produces.
    if written.get("__use_yte__") or not (isinstance(datasets, Mapping) and isinstance(originals, Mapping)):
        return dict(config)
    restored = dict(datasets)
    for name, entry in datasets.items():
        if isinstance(entry, Mapping) and isinstance(original := originals.get(name), Mapping):
            restored[name] = {**entry, **{key: original[key] for key in AS_WRITTEN if key in original}}
    return {**config, "datasets": restored}
