"""An estimate of the disk space that a run needs, from the clips and the stages' own estimates."""

from functools import cache
from typing import NamedTuple

from mer_prep.config.load import lineage
from mer_prep.config.schema import Synthetic
from mer_prep.datasets.clips import Clip
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.targets import spotted_targets, target_bundles
from mer_prep.stages.base import Size

PACKED = 0.55  # the size of a training view in a working file, as a fraction of the main view's
PICTURE_BYTES = 35_000  # of a clip's feature: in its preview, on the page, and in Snakemake's copy of that
SYNTHETIC_FRAME_BYTES, SYNTHETIC_TRUTH_BYTES = 60_000, 700_000


class Estimate(NamedTuple):
    working: float
    bundles: float
    unknown: list[str]  # features with no estimate or with clips of unknown length, and spotted datasets


def estimate(plan: Plan) -> Estimate:
    features, spotted = plan.config.features, spotted_targets(plan)

    @cache
    def size(name: str) -> Size | None:
        parent = next((size(parent) for parent in features[name].parents().values()), Size())
        return parent and features[name].output_size(parent)

    def clips(dataset: str) -> list[Clip]:
        return [] if dataset in spotted else [clip for clip in plan.clips(dataset) if clip.usable]

    bundles = [plan.config.bundles[name] for name in target_bundles(plan)]
    made = {(d, feature) for b in bundles for d in b.datasets for feature in lineage(plan.config, *b.features)}
    working, bundled, unknown = 0.0, 0.0, {feature for _, feature in made if not size(feature)}
    for dataset, feature in made:
        if found := size(feature):
            each = (1 + PACKED * (found.views - 1)) * (found.each if found.stored is None else found.stored)
            working += len(clips(dataset)) * (each + PICTURE_BYTES * (feature != "landmarks") / 2)
    for dataset in {dataset for dataset, _ in made if isinstance(plan.config.datasets[dataset], Synthetic)}:
        working += sum(_frames(clip) * SYNTHETIC_FRAME_BYTES + SYNTHETIC_TRUTH_BYTES for clip in clips(dataset))
    for dataset, feature in ((d, feature) for b in bundles for d in b.datasets for feature in b.features):
        if found := size(feature):
            in_time = (features[feature].axes or ())[:1] == ("time",)
            counts = [_frames(clip) if in_time else 1 for clip in clips(dataset)]
            bundled += found.views * found.each * sum(counts)
            unknown |= set() if all(counts) else {feature}
    return Estimate(working, bundled, sorted(unknown) + spotted)


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _frames(clip: Clip) -> int:
    """The number of frames, or 0 if it is not known."""
    return len(clip.files or range(clip.onset or 0, (clip.offset or -1) + 1))
