"""Apex methods, which estimate the frame in which an expression is strongest."""

from importlib import import_module
from typing import Any

from mer_prep.apex.registry import METHODS


def spot_apex(method: str, frames: Any, landmarks: Any, fps: float | None = None) -> int:
    """The position of the apex among two or more aligned RGB frames. It is never the first."""
    return max(1, import_module(METHODS[method]).spot(frames, landmarks, fps))
