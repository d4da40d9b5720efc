"""The bundle format: write, read, verify and merge cached features."""

from typing import TYPE_CHECKING

from mer_cache._shared.lazy import lazy_names

if TYPE_CHECKING:
    from mer_cache.layout import BundleError as BundleError
    from mer_cache.merge import merge_bundles as merge_bundles
    from mer_cache.read import Bundle as Bundle
    from mer_cache.read import Feature as Feature
    from mer_cache.read import open_bundle as open_bundle
    from mer_cache.verify import verify_bundle as verify_bundle
    from mer_cache.write import FeatureRows as FeatureRows
    from mer_cache.write import Row as Row
    from mer_cache.write import write_bundle as write_bundle

AFFECTS_RESULTS = False

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "layout": ["BundleError"],
        "merge": ["merge_bundles"],
        "read": ["Bundle", "Feature", "open_bundle"],
        "verify": ["verify_bundle"],
        "write": ["FeatureRows", "Row", "write_bundle"],
    },
)
