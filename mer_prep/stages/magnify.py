"""The apex, with its motion since the onset magnified by MagNet."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from mer_cache._shared.weights import Weights
from mer_prep.datasets.clips import Clip
from mer_prep.magnify.weights import SHIPPED_WEIGHTS, published_weights
from mer_prep.stages.base import PAIR, Context, Item, Record, Requirements, Size
from mer_prep.stages.faces import Faces
from mer_prep.stages.settings import Learned, Magnifying


class MagNetStage(Magnifying, Learned):
    checkpoint: Literal["published"] | None = None

    inputs = {"apex": "apex"}

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        chosen = published_weights(folder) if self.checkpoint else Weights(SHIPPED_WEIGHTS)
        return Requirements(weights=[self.own_weights(folder) or chosen])

    def setup(self, context: Context) -> None:
        from mer_prep.magnify.magnifier import Magnifier

        self._magnifier = Magnifier(context.weights[0], context.device)
        self._factors = [self.factor, *self.training_factors]

    def _with_views(self, records: Iterable[Record]) -> Record:
        main, *others = records
        return main | {"views": dict(zip(self.factor_views(), others, strict=True))}


class Magnify(MagNetStage):
    gives = ("pair",)
    axes = ("y", "x", "rgb")
    units = Faces.units
    extras = PAIR
    passes_on = ("onset_face", "visibility")

    def output_size(self, parent: Size) -> Size:
        face, factors = 3 * parent.grid[0] * parent.grid[1], 1 + len(self.training_factors)
        return Size(parent.grid, parent.views * factors, each=face, stored=face + face // factors)

    def compute(self, item: Item) -> Record:
        frames = self._magnifier.frames(item.parent["onset_face"], item.parent["apex_face"], self._factors)
        return self._with_views({"data": frame, "apex_face": frame} for frame in frames)

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.report.pictures import flicking

        return flicking(record["onset_face"], record["data"], "by MagNet")
