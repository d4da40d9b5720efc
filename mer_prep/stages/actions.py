"""The probability of each of twelve FACS action units, read from a flow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mer_cache._shared.action_units import UNITS
from mer_cache._shared.weights import Weights
from mer_prep.datasets.clips import Clip
from mer_prep.face.actions import PRESENT, SHIPPED_WEIGHTS
from mer_prep.stages.base import Context, Item, Record, Requirements, Size
from mer_prep.stages.settings import Learned


class Actions(Learned):
    checkpoint: None = None

    inputs = {"flow": "flow"}
    gives = ("actions",)
    axes = ("unit",)
    units = f"probability of the action units {', '.join(map(str, UNITS))}"
    shows_face = False

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(weights=[self.own_weights(folder) or Weights(SHIPPED_WEIGHTS)], quick=True)

    def output_size(self, parent: Size) -> Size:
        return Size(views=parent.views, each=4 * len(UNITS), stored=3_000)

    def setup(self, context: Context) -> None:
        from mer_prep.face.actions.network import load_layers

        self._layers = load_layers(context.weights[0])

    def compute(self, item: Item) -> Record:
        from mer_prep.face.actions.reading import probabilities

        return {"data": probabilities(item.parent["data"], item.parent["landmarks"], self._layers)}

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.report.pictures import bars

        values = dict(zip((f"AU{unit}" for unit in UNITS), record["data"], strict=True))
        present = ", ".join(name for name, value in values.items() if value >= PRESENT)
        return bars(values, PRESENT) | {"caption": present or "no unit"}
