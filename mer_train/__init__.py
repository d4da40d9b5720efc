"""Train and score models on a bundle. `cross_validate` runs an experiment from Python, and returns its `Results`."""

from mer_cache._shared.lazy import lazy_names

AFFECTS_RESULTS = False

__all__, __getattr__ = lazy_names(__name__, {"api": ["cross_validate"], "storage.results": ["Results"]})
