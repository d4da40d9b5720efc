"""The action units of a flow."""

from functools import cache

import numpy as np

from mer_cache._shared.action_units import UNITS
from mer_cache._shared.errors import InputError
from mer_prep.face.actions import SHIPPED_WEIGHTS, inputs
from mer_prep.face.actions.network import Layers, load_layers, logits
from mer_prep.face.framing import EYE_DISTANCE, EYE_HEIGHT
from mer_prep.face.scheme import eye_centres

SMALLEST = 16  # pixels a side
LARGEST_VALUE = 1e6


def action_units(flow: np.ndarray, landmarks: np.ndarray | None = None) -> dict[int, float]:
    """The probability of each of twelve FACS action units, by its number. A unit is present at 0.5 or more.

    `flow` is a face crop's H×W×2 flow from onset to apex, in its own pixels. Unless the crop has the default
    framing, give its 68×2 `landmarks` too. `flow` may also be an H×W×3 image of u, v and strain of a tightly
    cropped face, whose channels may each have been stretched.
    """
    return dict(zip(UNITS, probabilities(flow, landmarks, _shipped()).tolist(), strict=True))


def probabilities(flow: np.ndarray, landmarks: np.ndarray | None, layers: Layers) -> np.ndarray:
    """As `action_units`, in the order of `UNITS`. A face and its mirror image get the same result."""
    flow = _checked(flow)
    ready_made = flow.shape[2] == 3
    if ready_made and landmarks is not None:
        raise InputError("landmarks can be given only with an H×W×2 flow, not with an H×W×3 image. Leave them out.")
    seen = flow if ready_made else inputs.window(flow, *_eyes(flow.shape, landmarks))
    if not np.ptp(seen[..., :2], axis=(0, 1)).any():
        return np.zeros(len(UNITS), np.float32)
    shown = inputs.from_image(seen) if ready_made else inputs.from_flow(seen)
    odds = logits(layers, np.stack([shown, inputs.mirrored(shown)])).mean(axis=0)
    return (1 + np.tanh(odds / 2)) / 2


@cache
def _shipped() -> Layers:
    return load_layers(SHIPPED_WEIGHTS)


def _checked(given: np.ndarray) -> np.ndarray:
    flow = np.asarray(given)
    if flow.dtype.kind not in "fiu" or flow.ndim != 3 or flow.shape[2] not in (2, 3) or min(flow.shape[:2]) < SMALLEST:
        raise InputError(
            f"action units are read from one flow of shape H×W×2, or one H×W×3 image of u, v and strain, "
            f"of at least {SMALLEST} pixels a side, not from {flow.dtype} {flow.shape}."
        )
    if flow.shape[2] == 2 and flow.dtype.kind == "u":
        raise InputError(
            f"a flow must be signed displacements in pixels, but this array is {flow.dtype}. "
            "If u and v were stretched, give their strain as a third channel."
        )
    if not max(-float(flow.min()), float(flow.max())) <= LARGEST_VALUE:
        raise InputError("the flow has values that are NaN, infinite or huge. Set it to 0 where it is unknown.")
    return np.ascontiguousarray(flow, np.float32)


def _eyes(shape: tuple[int, ...], landmarks: np.ndarray | None) -> np.ndarray:
    last = np.array(shape[1::-1]) - 1
    if landmarks is None:
        return last * (0.5, EYE_HEIGHT) + np.outer([-0.5, 0.5], [EYE_DISTANCE * shape[1], 0])
    points = np.asarray(landmarks)
    if points.shape != (68, 2) or points.dtype.kind not in "fiu":
        raise InputError(f"landmarks must be a 68×2 array of numbers, not {points.dtype} {points.shape}.")
    eyes = np.array(eye_centres(points.astype(float)))
    if not ((eyes >= 0).all() and (eyes <= last).all() and np.linalg.norm(eyes[1] - eyes[0]) >= 2):
        raise InputError("the two eyes must be apart and inside the flow. Give the landmarks in the flow's pixels.")
    return eyes
