"""What the plan must know of any feature: its code, its weights and its share of a clip."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from mer_cache._shared.weights import Weights
from mer_prep.config.section import Section
from mer_prep.datasets.clips import Clip


@dataclass(frozen=True)
class Needs:
    """What one subject's job takes. `modules` are those that its stage imports by name."""

    modules: list[str] = field(default_factory=list)
    weights: list[Weights] = field(default_factory=list)
    environment: str = "light"


class Feature(Section):
    stage: str

    implementation: ClassVar[str]
    parent_stages: ClassVar[tuple[str, ...]] = ()

    def parent_name(self) -> str | None:
        return None

    def settings(self) -> dict[str, Any]:
        """The arguments of the stage. Weights count by their contents, so their names are left out."""
        return self.model_dump(mode="json", exclude={"stage", "parent", "weights", "checkpoint"})

    def given(self, clip: Clip) -> dict[str, Any]:
        """All that the stage may know of a clip, so all that can make it rerun. A `Path` counts by its contents."""
        return {}

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        return Needs()


class Derived(Feature):
    parent: str = Field(alias="from")

    def parent_name(self) -> str:
        return self.parent
