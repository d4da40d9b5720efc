"""From a bundle to leave-one-subject-out scores."""

from mer_cache._shared.lazy import lazy_names

AFFECTS_RESULTS = False

__all__, __getattr__ = lazy_names(__name__, {"api": ["cross_validate"], "storage.results": ["Results"]})
