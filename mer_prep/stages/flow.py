"""Optical flow from onset to apex."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import check_call, is_plugin
from mer_prep.datasets.clips import Clip
from mer_prep.flow.registry import is_network, module_of, network_weights
from mer_prep.stages.base import PAIR, Context, Item, Record, Requirements, Size
from mer_prep.stages.settings import Learned

QUICK = ("subpixel", "dis", "farneback")


class Flow(Learned):
    method: str = "subpixel"
    mask: bool = True
    own: dict[str, Any] = Field({}, alias="set")  # the settings of a user's method

    inputs = {"apex": "pair"}
    gives = ("flow",)
    axes: ClassVar[tuple[str, ...]] = ("y", "x", "uv")
    units = "motion in pixels of this array, with x to the right and y down"
    shows_face = False
    extras: ClassVar[tuple[str, ...]] = (*PAIR, "mask")

    @model_validator(mode="before")
    @classmethod
    def _own_settings(cls, values: Any) -> Any:
        """A user's method receives every key that the stage does not know."""
        if not is_plugin(str(values.get("method"))) or not isinstance(values.get("set", {}), dict):
            return values
        keys = {field.alias or name for name, field in cls.model_fields.items()}
        own = {key: value for key, value in values.items() if key not in keys}
        return {key: values[key] for key in values.keys() & keys} | {"set": own | values.get("set", {})}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        module_of(self.method)  # raises for an unknown or unsupported method
        if is_plugin(self.method):
            check_call(self.method, [*self.own, *self.files(), *["checkpoint"] * bool(self.checkpoint)], "two images")
        elif self.own:
            raise InputError(f"{self.method} has no settings of its own. Remove `set`.")
        elif not is_network(self.method) and (self.checkpoint or self.weights):
            raise InputError(f"{self.method} has no weights. Remove `checkpoint` and `weights`.")
        return self

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        del settings["own"]
        return settings | ({"set": own} if (own := self._arguments()) else {})

    def _arguments(self) -> dict[str, Any]:
        named = {"checkpoint": self.checkpoint} if self.checkpoint and is_plugin(self.method) else {}
        return self.model_dump(mode="json", include={"own"})["own"] | named

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        module, own = module_of(self.method), self.own_weights(folder)
        if is_network(self.method):
            return Requirements([module], [own or network_weights(self.method, self.checkpoint, folder)])
        return Requirements([module], [own] if own else [], quick=self.method in QUICK)

    def output_size(self, parent: Size) -> Size:
        return Size(parent.grid, parent.views, each=9 * parent.grid[0] * parent.grid[1])

    def setup(self, context: Context) -> None:
        from mer_prep.flow.estimator import load_estimator

        weights = next(iter(context.weights), None)
        self._estimate = load_estimator(self.method, weights, context.device, self._arguments())

    def compute(self, item: Item) -> Record:
        from mer_prep.face.masks import FaceMask
        from mer_prep.flow.estimator import face_flows

        first, second = item.parent["onset_face"], item.parent["apex_face"]
        mask = FaceMask.of(first.shape, item.parent["landmarks"]).where_seen(item.parent["visibility"])
        [flow] = face_flows(self._estimate, [(first, second)], [mask] if self.mask else None)
        return {"data": flow, "mask": mask.weights > 0}

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.report.pictures import flow_picture, flow_summary

        flow, landmarks = record["data"], record["landmarks"]
        return flow_picture(flow, landmarks) | {"summary": flow_summary(flow, landmarks)}
