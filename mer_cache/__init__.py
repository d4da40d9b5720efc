"""The bundle format: write, read and verify cached features."""

from mer_cache.layout import BundleError
from mer_cache.read import Bundle, Feature, open_bundle
from mer_cache.verify import verify_bundle
from mer_cache.write import FeatureRows, Row, write_bundle

__all__ = [
    "Bundle",
    "BundleError",
    "Feature",
    "FeatureRows",
    "Row",
    "open_bundle",
    "verify_bundle",
    "write_bundle",
]
