"""Each stage's settings, and what the plan must know of it: its code, weights and share of a clip."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from mer_prep import flow, landmarks
from mer_prep.clips import Clip
from mer_prep.config.section import Section
from mer_prep.errors import InputError, check_choice
from mer_prep.weights import Weights

Side = Annotated[int, Field(ge=32, le=1024)]


@dataclass(frozen=True)
class Needs:
    """What one subject's job takes. `modules` are those that its stage imports by name."""

    modules: list[str] = field(default_factory=list)
    weights: list[Weights] = field(default_factory=list)
    environment: str = "light"


class Feature(Section):
    stage: str

    implementation: ClassVar[str]
    parent_stage: ClassVar[str | None] = None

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


class Landmarks(Feature):
    method: str = "fan"

    implementation = "mer_prep.stages.landmarks:Landmarks"

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        check_choice("landmark method", method, landmarks.METHODS)
        return method

    def given(self, clip: Clip) -> dict[str, Any]:
        brought = None
        if clip.landmarks:
            span = None if clip.offset is None else clip.offset - (clip.onset or 0) + 1
            brought = {
                "path": clip.landmarks,
                "position": clip.position,
                "length": len(clip.files or ()) or span,
            }
        return {"frames": _frames(clip, last=clip.onset), "landmarks": brought}

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        if all(clip.landmarks for clip in clips):
            return Needs()
        method = landmarks.METHODS[self.method]
        return Needs([method.module], method.weights(folder), method.environment)


class Crop(Derived):
    parent: str = Field("landmarks", alias="from")
    size: tuple[Side, Side] = (256, 256)
    eye_distance: float = Field(0.4, ge=0.1, le=0.8)
    eye_height: float = Field(0.28, gt=0, lt=1)
    stabilize: bool = True

    implementation = "mer_prep.stages.crop:Crop"
    parent_stage = "landmarks"

    @field_validator("size", mode="before")
    @classmethod
    def _square(cls, size: Any) -> Any:
        return (size, size) if isinstance(size, int) else size

    def given(self, clip: Clip) -> dict[str, Any]:
        return {"frames": _frames(clip, last=clip.offset)}


class Apex(Derived):
    parent: str = Field("faces", alias="from")
    method: Literal["annotated", "motion"] = "annotated"

    implementation = "mer_prep.stages.apex:Apex"
    parent_stage = "crop"

    def given(self, clip: Clip) -> dict[str, Any]:
        return {"apex": clip.apex if self.method == "annotated" else None}


class Flow(Derived):
    parent: str = Field("apex", alias="from")
    method: str = "subpixel"
    checkpoint: str | None = None
    weights: Path | None = None

    implementation = "mer_prep.stages.flow:Flow"
    parent_stage = "apex"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if flow.module_of(self.method) != flow.NETWORKS and (self.checkpoint or self.weights):
            raise InputError(f"{self.method} has no weights. Remove `checkpoint` and `weights`.")
        if self.checkpoint and self.weights:
            raise InputError("`checkpoint` and `weights` both choose the weights. Keep one.")
        return self

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        module = flow.module_of(self.method)
        if module != flow.NETWORKS:
            return Needs([module])
        if self.weights is None:
            weights = flow.network_weights(self.method, self.checkpoint, folder)
        else:
            own = self.weights.expanduser()
            weights = Weights(own if own.exists() else folder / own)
        return Needs([module], [weights], "torch")


STAGES: dict[str, type[Feature]] = {"landmarks": Landmarks, "crop": Crop, "apex": Apex, "flow": Flow}


def _frames(clip: Clip, last: int | None) -> dict[str, Any]:
    """The arguments of `Frames`, from the onset to `last`."""
    assert clip.path
    if clip.files is None:
        source: object = clip.path
    else:
        source = [(n, clip.path / name) for n, name in clip.files.items() if last is None or n <= last]
    return {"source": source, "onset": clip.onset, "offset": last}
