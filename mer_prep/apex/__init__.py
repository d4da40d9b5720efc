"""Apex spotters, which find the frame at which an expression peaks."""

from importlib import import_module
from typing import Any

# Each module has `spot(frames, landmarks, fps) -> int`, a position among the frames.
METHODS = {
    "motion": "mer_prep.apex.motion",
    "strcn": "mer_prep.apex.strcn",
    "dc-rois": "mer_prep.apex.dc_rois",
    "fft3d": "mer_prep.apex.fft3d",
    "middle": "mer_prep.apex.middle",
}


def spot_apex(method: str, frames: Any, landmarks: Any, fps: float | None = None) -> int:
    """The position of the apex among two or more aligned RGB frames. It is never the first."""
    return max(1, import_module(METHODS[method]).spot(frames, landmarks, fps))
