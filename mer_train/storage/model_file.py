"""A saved model: one .npz file of plain arrays, one of which holds its description as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_train.data.tasks import Task
from mer_train.methods.base import Model
from mer_train.storage.arrays import load_arrays, save_arrays
from mer_train.storage.outputs import check_file
from mer_train.storage.recipes import DESCRIBED

FORMAT = "mer-model"
VERSION = 1
ABOUT, ARRAYS = "about", "model/"
KINDS = {"method": str, "settings": dict, "seed": int, "classes": list, "feature": str, "input": dict, "people": list}


@dataclass(frozen=True)
class ModelInfo:
    """`input` describes the first feature as its bundle did, and its key `others` any more of them.

    `people` names the subjects that were trained on. `libraries` has their versions, and also the `device`, because
    readers of version 1 refuse any further key at the top level.
    """

    method: str
    settings: dict[str, Any]
    seed: int
    task: Task
    classes: list[str]
    feature: str
    input: dict[str, Any]
    people: list[str]
    synthetic: bool
    libraries: dict[str, str]

    @property
    def inputs(self) -> list[dict[str, Any]]:
        return [self.input, *self.input.get("others", [])]


def check_replaceable(path: Path) -> None:
    check_file(path, lambda found: bool(load_model(found)), "a saved model")


def save_model(path: Path, info: ModelInfo, model: Model) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION} | asdict(info))
    save_arrays(path, {ABOUT: np.frombuffer(text.encode(), np.uint8)} | {ARRAYS + k: v for k, v in model.items()})


def load_model(path: Path) -> tuple[ModelInfo, Model]:
    if not path.is_file():
        raise InputError(f"there is no model file {path}. Give a file that mer-train fit has written.")
    arrays = load_arrays(path) or {}
    try:
        values = json.loads(arrays.pop(ABOUT).tobytes())
        if values.pop("format") != FORMAT:
            raise ValueError("another format")
        if (version := values.pop("version")) <= VERSION:
            info = ModelInfo(**values)
            fitting = all(isinstance(values[key], kind) for key, kind in KINDS.items())
            if not fitting or not all(each.keys() >= set(DESCRIBED) for each in info.inputs):
                raise ValueError("a damaged description")
            return info, {name.removeprefix(ARRAYS): array for name, array in arrays.items()}
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a model from mer-train fit, or is damaged. Copy it again.") from error
    raise InputError(f"{path} has format version {version}. Upgrade mer-pipeline to read it.")
