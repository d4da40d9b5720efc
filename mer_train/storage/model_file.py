"""A saved model: one .npz file of plain arrays, one of which holds its description as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_train.methods.base import Model
from mer_train.methods.registry import Settings
from mer_train.storage.arrays import load_arrays, save_arrays
from mer_train.storage.recipes import DESCRIBED

FORMAT = "mer-model"
VERSION = 1
ABOUT, ARRAYS = "about", "model/"
KINDS = {"method": str, "settings": dict, "seed": int, "classes": list, "feature": str, "input": dict, "people": list}


@dataclass(frozen=True)
class ModelInfo:
    """`input` describes the feature as its bundle did, and `people` are the subjects that were trained on."""

    method: str
    settings: Settings
    seed: int
    task: str | None
    classes: list[str]
    feature: str
    input: dict[str, Any]
    people: list[str]
    synthetic: bool
    libraries: dict[str, str]


def check_replaceable(path: Path) -> None:
    if path.exists() and ABOUT not in (load_arrays(path) or {}):
        raise InputError(f"{path} exists and is not a saved model. Name a new file, such as model.npz.")


def save_model(path: Path, about: ModelInfo, model: Model) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION} | asdict(about))
    save_arrays(path, {ABOUT: np.frombuffer(text.encode(), np.uint8)} | {ARRAYS + k: v for k, v in model.items()})


def load_model(path: Path) -> tuple[ModelInfo, Model]:
    if not path.is_file():
        raise InputError(f"there is no model file {path}.")
    arrays = load_arrays(path) or {}
    try:
        values = json.loads(arrays.pop(ABOUT).tobytes())
        if values.pop("format") != FORMAT:
            raise ValueError("another format")
        if (version := values.pop("version")) <= VERSION:
            about = ModelInfo(**values)
            fitting = all(isinstance(values[key], kind) for key, kind in KINDS.items())
            if not fitting or not about.input.keys() >= set(DESCRIBED):
                raise ValueError("a damaged description")
            return about, {name.removeprefix(ARRAYS): array for name, array in arrays.items()}
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a model from mer-train fit, or is damaged. Copy it again.") from error
    raise InputError(f"{path} has format version {version}. Upgrade mer-pipeline to read it.")
