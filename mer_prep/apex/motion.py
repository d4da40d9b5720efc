"""Our apex method: the frame that has moved furthest along the clip's main pattern of flow."""

from itertools import islice

import cv2
import numpy as np

from mer_prep.apex.linear import linear_flows
from mer_prep.face import scheme
from mer_prep.flow.subpixel import grey, subpixel_flow
from mer_prep.video.timeline import blends

LINEAR_REACH = 0.7  # pixels of their own grid, up to which the linear flows are reliable
EYE_DISTANCE = 40  # pixels, at which a larger motion is measured
MOVING_FRACTION = 0.05  # of the face
MIN_SWELL = 0.42  # of the largest motion
POOLED = 3  # frames at most


def motion_curve(frames: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """For each aligned RGB frame, how far the expression has gone since the first, as a fraction of its peak."""
    flows, skin = linear_flows(frames, landmarks)
    if _largest(flows).max() > LINEAR_REACH:
        flows, skin = _full_flows(frames, landmarks)
    # Residual head motion is close to an affine flow, and an expression is not.
    rigid = np.linalg.qr(np.column_stack([*np.nonzero(skin), np.ones(skin.sum())]))[0].astype(np.float32)
    flows -= rigid @ (rigid.T @ flows)

    # A residual turn grows throughout the clip, while an expression usually rises and falls. `swells` omits the trend.
    curve = _along_main_pattern(flows, flows)
    swells = flows - np.linspace(0, 1, len(flows), dtype=np.float32)[:, None, None] * flows[-1]
    if _largest(swells).max() > MIN_SWELL * _largest(flows).max():
        swelling = _along_main_pattern(flows, swells)
        curve = swelling if swelling.max() > -MIN_SWELL * swelling.min() else curve
    return curve / max(float(curve.max()), 1e-12)


def spot(frames: np.ndarray, landmarks: np.ndarray, fps: float | None) -> int:
    return 1 + int(motion_curve(frames, landmarks)[1:].argmax())


def _along_main_pattern(flows: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Each frame's projection on the pattern of the largest `samples`.

    Noise inflates the lengths of vectors, but cancels in a projection. Lengths are used only to choose the pattern.
    """
    rough = _smooth(_largest(samples))
    pattern = samples[rough >= 0.8 * rough.max()].mean(axis=0)
    pattern *= np.linalg.norm(pattern, axis=1, keepdims=True)
    return _smooth(flows.reshape(len(flows), -1) @ pattern.ravel())


def _full_flows(frames: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = min(1.0, EYE_DISTANCE / scheme.eye_distance(landmarks))
    views = (cv2.resize(grey(frame), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for frame in frames)
    first = next(views)
    points = (landmarks + 0.5) * scale - 0.5
    skin = scheme.skin_region(first.shape, points)[::2, ::2]
    # In a long clip, neighbouring frames differ mostly by noise, so a few frames are averaged for each flow.
    later = np.arange(1, len(frames))
    groups = np.array_split(later, -(-len(later) // np.clip(len(frames) // 16, 1, POOLED)))
    means = (np.mean(list(islice(views, len(group))), axis=0) for group in groups)
    flows = np.array([np.zeros((skin.sum(), 2), np.float32), *(subpixel_flow(first, m)[::2, ::2][skin] for m in means)])
    places = np.interp(range(len(frames)), [0, *(group.mean() for group in groups)], range(len(flows)))
    return np.array(list(blends(flows, places))), skin


def _largest(flows: np.ndarray) -> np.ndarray:
    """For each frame, the mean length of the flow where it is longest."""
    moving = max(1, round(MOVING_FRACTION * flows.shape[1]))
    return np.sort(np.hypot(flows[..., 0], flows[..., 1]), axis=1)[:, -moving:].mean(axis=1)


def _smooth(curve: np.ndarray) -> np.ndarray:
    sigma = float(np.clip(len(curve) / 40, 0.5, 2))
    return cv2.GaussianBlur(curve[None], (0, 1), sigma, borderType=cv2.BORDER_REPLICATE)[0]
