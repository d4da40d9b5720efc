"""The flow between two images, for a notebook."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import is_plugin
from mer_cache._shared.weights import DEFAULT_FOLDER, Weights, fetch
from mer_prep.face.masks import FaceMask
from mer_prep.flow.estimator import Estimator, face_flows, load_estimator
from mer_prep.flow.registry import is_network, network_weights


class Face(np.ndarray):
    """An aligned face that knows its `landmarks` and its `visibility`. Copies and slices do not keep them."""

    landmarks: np.ndarray | None = None
    visibility: np.ndarray | None = None


def estimate_flow(
    first: np.ndarray,
    second: np.ndarray,
    method: str = "subpixel",
    *,
    mask: bool = True,
    weights: str | Path | None = None,
    checkpoint: str | None = None,
    device: str = "auto",
    **settings: Any,
) -> np.ndarray:
    """Flow from one RGB uint8 H×W×3 image to another: float32 H×W×2, in pixels, x right and y down.

    The `mask` is applied only if both images are faces from `align`. For a ptlflow model, `weights` is a file, or the
    folder that holds the published `checkpoint`. A method named as `module:name` receives `settings`.
    """
    if is_plugin(method):
        named = {"checkpoint": checkpoint} if checkpoint else {}
        estimate = load_estimator(method, Path(weights) if weights else None, device, settings | named)
    elif settings:
        raise InputError(f"{method} has no setting {next(iter(settings))!r}.")
    elif is_network(method):
        where = Path(weights or DEFAULT_FOLDER)
        own = where.is_file() or where.suffix in (".safetensors", ".ckpt", ".pt", ".pth")
        path = fetch(Weights(where) if own else network_weights(method, checkpoint, where))
        estimate = _loaded(method, path, path.stat().st_ctime_ns, device)
    else:
        estimate = load_estimator(method)
    masks = _masks(first, second) if mask else None
    return face_flows(estimate, [(np.asarray(first), np.asarray(second))], masks)[0]


def _masks(first: Any, second: Any) -> list[FaceMask] | None:
    seen = [image.visibility for image in (first, second) if isinstance(image, Face) and image.visibility is not None]
    if len(seen) < 2 or first.shape != second.shape or seen[0].shape != seen[1].shape:
        return None
    return [FaceMask.of(first.shape, first.landmarks).where_seen(np.minimum(*seen))]


@lru_cache(maxsize=4)
def _loaded(method: str, weights: Path, changed: int, device: str) -> Estimator:
    return load_estimator(method, weights, device)
