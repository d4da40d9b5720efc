"""Move landmarks from one frame to another along the flow. Unlike a detector, the flow does not jitter."""

import cv2
import numpy as np

from mer_prep.flow.subpixel import grey, subpixel_flow


def follow(landmarks: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where the N×2 points of one RGB frame lie in another."""
    flow, points = subpixel_flow(grey(first), grey(second)), landmarks.astype(np.float32)
    return points + cv2.remap(flow, points[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
