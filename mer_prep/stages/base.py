"""The base class of stages. A stage has settings and inputs, and computes a clip's record from its inputs' records.

Planning imports every stage that a config uses, and may run where only the `workflow` extra is installed. A stage
therefore imports OpenCV, torch and the modules that need them inside its methods.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pydantic import Field

from mer_cache._shared.errors import InputError as InputError  # a stage raises it for a clip that it cannot process
from mer_cache._shared.section import Section
from mer_cache._shared.weights import Weights

if TYPE_CHECKING:
    from mer_prep.datasets.clips import Clip

# Named arrays. `data` is the feature itself. A missing extra is copied from the first input. Two keys are special:
# `facts` holds columns of `clips.parquet`, and `views` maps each training view's name to the arrays that differ in it.
Record = dict[str, Any]

GRID = ("to_source", "landmarks")  # the extras of every feature that is in the pixels of a crop
PAIR = (*GRID, "apex", "apex_source")  # the extras of a feature that is computed from an onset and an apex


class Requirements(NamedTuple):
    """What one subject's job requires. `modules` lists the modules that the stage imports by their names."""

    modules: Sequence[str] = ()
    weights: Sequence[Weights] = ()
    environment: str | None = None  # by default `torch` for code that imports it, and otherwise `light`
    quick: bool = False  # a clip takes less time than starting a process does


class Size(NamedTuple):
    """The approximate size of one clip's feature. `each` is the bytes per view, or per frame for a sequence."""

    grid: tuple[int, int] = (0, 0)
    views: int = 1
    each: int = 0
    stored: int | None = None  # the bytes of a view in the working file, if they differ


class Context(NamedTuple):
    """The files of `Requirements.weights`, and the config's `device`."""

    weights: Sequence[Path] = ()
    device: str = "cpu"


@dataclass(frozen=True)
class Item:
    """One view of a clip: its `Stage.clip_inputs`, each input's record, and the facts from earlier stages."""

    name: str
    clip_inputs: Mapping[str, Any]
    inputs: Mapping[str, Mapping[str, Any]]
    facts: Mapping[str, Any]

    @property
    def parent(self) -> Mapping[str, Any]:
        """The record of the first input."""
        return next(iter(self.inputs.values()), {})


class Stage(Section):
    """A subclass declares its settings as pydantic fields, and overrides `compute` or `compute_batch`."""

    stage: str = ""
    sources: str | dict[str, str] = Field({}, alias="from")

    # The kind of feature that each input accepts. Without `from`, the input is the feature that has the same name.
    inputs: ClassVar[Mapping[str, str | tuple[str, ...]]] = {}
    gives: ClassVar[tuple[str, ...]] = ()  # the kinds of the feature that this stage computes
    axes: ClassVar[tuple[str, ...] | None] = None  # of `data`; "time" first makes it a sequence of varying length
    units: ClassVar[str | None] = None
    shows_face: ClassVar[bool] = True
    extras: ClassVar[tuple[str, ...]] = ()  # the arrays that a bundle stores with `data`, per clip
    step_extras: ClassVar[tuple[str, ...]] = ()  # the same, per frame
    passes_on: ClassVar[tuple[str, ...]] = ()  # arrays of the first input that only later stages need
    lazy: ClassVar[bool] = False  # `compute` returns a small record, which `unfold` completes on demand

    __setattr__ = object.__setattr__  # so that `setup` can keep what it loads

    def parents(self) -> dict[str, str]:
        """The name of the feature for each input."""
        named = self.sources if isinstance(self.sources, dict) else dict(zip(self.inputs, [self.sources], strict=False))
        return {name: name for name in self.inputs} | named

    def settings(self) -> dict[str, Any]:
        """The settings for the recipe. A file is identified by its contents, so its path is left out."""
        return self.model_dump(mode="json", exclude={"stage", "sources", *self.files()})

    def files(self) -> dict[str, Path]:
        """The settings that name a file."""
        return {name: value for name, value in self if isinstance(value, Path)}

    def clip_inputs(self, clip: "Clip") -> dict[str, Any]:
        """The clip's values that `compute` may use. Changing one, or the file that a `Path` names, causes a rerun."""
        return {}

    def requirements(self, clips: Sequence["Clip"], folder: Path) -> Requirements:
        """`folder` is the weights folder."""
        return Requirements(weights=[Weights(path) for path in self.files().values()])

    def output_size(self, parent: Size) -> Size | None:
        """The feature's size, given the size of the first input. It is used to estimate a run's disk space."""
        return None

    def setup(self, context: Context) -> None:
        """Load what all clips share, once for each job."""

    def batch_size(self) -> int:
        return 1

    def compute(self, item: Item) -> Record:
        raise NotImplementedError(f"{type(self).__name__} must define compute or compute_batch.")

    def compute_batch(self, items: list[Item]) -> list[Record]:
        return [self.compute(item) for item in items]

    def unfold(self, item: Item, stored: Mapping[str, Any]) -> Iterator[tuple[str, Record]]:
        """For a lazy stage, each view's name and remaining arrays. An entry that is a function is called on use."""
        raise NotImplementedError

    def output_axes(self, parent: Sequence[str] | None) -> Sequence[str] | None:
        """For a stage whose axes depend on those of its first input."""
        return self.axes

    def preview(self, record: Mapping[str, Any]) -> Any:
        """The report's picture of a clip: a grey or RGB uint8 image, or a `Picture`. An edit reruns only reports."""


class QuickStage(Stage):
    """A stage that has no weights, and processes a clip in less time than a process needs to start."""

    def requirements(self, clips: Sequence["Clip"], folder: Path) -> Requirements:
        return Requirements(quick=True)
