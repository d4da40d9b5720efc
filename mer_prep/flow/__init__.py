"""Optical flow between two RGB images, by any method."""

from typing import TYPE_CHECKING

from mer_cache._shared.lazy import lazy_names

if TYPE_CHECKING:
    from mer_prep.flow.api import estimate_flow as estimate_flow

AFFECTS_RESULTS = False

__all__, __getattr__ = lazy_names(__name__, {"api": ["estimate_flow"]})
