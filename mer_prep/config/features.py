"""Each stage's settings."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.weights import Weights
from mer_prep import apex as spotters
from mer_prep import flow
from mer_prep.config.feature import Derived, Feature, Needs
from mer_prep.datasets.clips import Clip
from mer_prep.face import detectors as landmarks
from mer_prep.magnify import weights as magnet

FACES = ("crop", "lwm", "evm")  # the stages that give a sequence of faces

Side = Annotated[int, Field(ge=32, le=1024)]
Size = Annotated[tuple[Side, Side], BeforeValidator(lambda size: (size, size) if isinstance(size, int) else size)]
FrameCount = Annotated[int, Field(ge=2, le=200)]
# They name views, so they have few digits and do not repeat.
Factor = Annotated[float, Field(ge=0, le=100), AfterValidator(lambda factor: round(factor, 3))]
Share = Annotated[float, Field(ge=0.1, le=1), AfterValidator(lambda share: round(share, 3))]
Shares = Annotated[list[Share], Field(max_length=16), AfterValidator(lambda shares: sorted({*shares} - {1})[::-1])]


class Landmarks(Feature):
    method: str = "mesh"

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
        return {"frames": _frames(clip, last=clip.onset), "landmarks": brought, "face": clip.face}

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        if all(clip.landmarks for clip in clips):
            return Needs()
        method = landmarks.METHODS[self.method]
        return Needs([method.module], method.weights(folder), method.environment)


class FromFrames(Derived):
    """A stage that reads the clip's raw frames as well as its parent."""

    def given(self, clip: Clip) -> dict[str, Any]:
        return {"frames": _frames(clip, last=clip.offset)}


class Crop(FromFrames):
    parent: str = Field("landmarks", alias="from")
    size: Size = (256, 256)
    eye_distance: float = Field(0.34, ge=0.1, le=0.8)
    eye_height: float = Field(0.23, gt=0, lt=1)
    stabilize: bool = True
    head: Literal["solid", "flat"] = "solid"

    implementation = "mer_prep.stages.crop:Crop"
    parent_stages = ("landmarks",)


class Lwm(FromFrames):
    parent: str = Field("faces", alias="from")
    neighbours: int = Field(12, ge=6, le=68)
    per_frame: bool = False

    implementation = "mer_prep.stages.lwm:Lwm"
    parent_stages = ("crop",)


class Magnifying(Derived):
    factor: Factor = 3.0
    training_factors: list[Factor] = Field([], max_length=32)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"training_factors": sorted({*self.training_factors} - {self.factor})}


class Evm(Magnifying):
    parent: str = Field("lwm", alias="from")
    factor: Factor = 8.0
    r1: float = Field(0.4, gt=0, le=1)
    r2: float = Field(0.05, ge=0, lt=1)
    cutoff: float = Field(16.0, gt=0, le=1024)
    chroma: float = Field(0.1, ge=0, le=1)

    implementation = "mer_prep.stages.evm:Evm"
    parent_stages = ("crop", "lwm")

    @model_validator(mode="after")
    def _band(self) -> Self:
        if self.r1 <= self.r2:
            raise InputError("r1 is the faster average, so it must be above r2.")
        return self


class Apex(Derived):
    parent: str = Field("faces", alias="from")
    method: str = "annotated"
    dual_terminal: bool = False
    training_subsets: Shares = []
    training_crops: float | None = Field(None, ge=0.5, lt=1)

    implementation = "mer_prep.stages.apex:Apex"
    parent_stages = FACES

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        check_choice("apex method", method, ["annotated", *spotters.METHODS])
        return method

    def given(self, clip: Clip) -> dict[str, Any]:
        rate = {"fps": clip.fps} if self.method == "fft3d" else {}
        return {"apex": clip.apex if self.method == "annotated" else None} | rate

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        return Needs([spotters.METHODS.get(self.method, spotters.METHODS["motion"])])


class Learned(Derived):
    """A stage that may run a network, with published weights or the user's own."""

    checkpoint: str | None = None
    weights: Path | None = None

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.checkpoint and self.weights:
            raise InputError("`checkpoint` and `weights` both choose the weights. Keep one.")
        return self

    def own_weights(self, folder: Path) -> Weights | None:
        own = self.weights and self.weights.expanduser()
        return Weights(own if own.exists() else folder / own) if own else None


class Flow(Learned):
    parent: str = Field("apex", alias="from")
    method: str = "subpixel"
    mask: bool = True

    implementation = "mer_prep.stages.flow:Flow"
    parent_stages: ClassVar[tuple[str, ...]] = ("apex", "magnify")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if flow.module_of(self.method) != flow.NETWORKS and (self.checkpoint or self.weights):
            raise InputError(f"{self.method} has no weights. Remove `checkpoint` and `weights`.")
        return self

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        module = flow.module_of(self.method)
        if module != flow.NETWORKS:
            return Needs([module])
        weights = self.own_weights(folder) or flow.network_weights(self.method, self.checkpoint, folder)
        return Needs([module], [weights], "torch")


class Sequence(Flow):
    parent: str = Field("faces", alias="from")
    frames: FrameCount = 20
    size: Size = (192, 192)
    reference: Literal["previous", "onset"] = "previous"

    implementation = "mer_prep.stages.sequence:Sequence"
    parent_stages = FACES


class Strain(Derived):
    parent: str = Field("flow", alias="from")

    implementation = "mer_prep.stages.strain:Strain"
    parent_stages = ("flow", "sequence")


class Volume(Derived):
    parent: str = Field("evm", alias="from")
    frames: FrameCount = 30
    size: Size = (64, 48)
    training_subsets: Shares = []

    implementation = "mer_prep.stages.volume:Volume"
    parent_stages = FACES


class Magnify(Magnifying, Learned):
    parent: str = Field("apex", alias="from")
    checkpoint: Literal["published"] | None = None

    implementation = "mer_prep.stages.magnet:Magnify"
    parent_stages = ("apex",)

    def needs(self, clips: list[Clip], folder: Path) -> Needs:
        chosen = magnet.published_weights(folder) if self.checkpoint else Weights(magnet.SHIPPED_WEIGHTS)
        return Needs([], [self.own_weights(folder) or chosen], "torch")


class Shape(Magnify):
    implementation = "mer_prep.stages.magnet:Shape"


class Graph(Derived):
    parent: str = Field("shape", alias="from")

    implementation = "mer_prep.stages.graph:Graph"
    parent_stages = ("shape",)


class Regions(Derived):
    parent: str = Field("apex", alias="from")
    window: int = Field(64, ge=4, le=256)

    implementation = "mer_prep.stages.regions:Regions"
    parent_stages = ("apex", "magnify")


STAGES: dict[str, type[Feature]] = {
    model.__name__.lower(): model
    for model in (Landmarks, Crop, Lwm, Evm, Apex, Magnify, Flow, Sequence, Strain, Volume, Shape, Graph, Regions)
}


def _frames(clip: Clip, last: int | None) -> dict[str, Any]:
    """The arguments of `Frames`, from the onset to `last`."""
    assert clip.path
    if clip.files is None:
        source: object = clip.path
    else:
        source = [(n, clip.path / name) for n, name in clip.files.items() if last is None or n <= last]
    return {"source": source, "onset": clip.onset, "offset": last}
