"""What a stage is: its settings, its inputs, and how it turns one clip's records of those into its own.

Planning imports every stage that a config uses, perhaps where only the `workflow` extra is installed. So a stage
imports OpenCV, torch and the modules that need them inside its methods.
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

# Named arrays. `data` is the feature itself. An extra that is left out is the first input's. Two keys are special:
# `facts` holds columns of `clips.parquet`, and `views` maps the name of each training view to what differs in it.
Record = dict[str, Any]

GRID = ("to_source", "landmarks")  # the extras of everything that lies on a crop's grid
PAIR = (*GRID, "apex", "apex_source")  # and of what is made from an onset and an apex


class Requirements(NamedTuple):
    """What one subject's job takes. `modules` are those that the stage imports by name."""

    modules: Sequence[str] = ()
    weights: Sequence[Weights] = ()
    environment: str | None = None  # by default `torch` for code that imports it, and otherwise `light`
    quick: bool = False  # a clip takes less time than starting a process does


class Size(NamedTuple):
    """About how large one clip's feature is. `each` is the bytes of a view, or in a sequence those of a frame."""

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
    """One view of a clip: its `Stage.clip_inputs`, each input's record, and what earlier stages have learnt."""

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

    # The kind of feature that each input takes. Unless `from` says otherwise, it is the feature of the input's name.
    inputs: ClassVar[Mapping[str, str | tuple[str, ...]]] = {}
    gives: ClassVar[tuple[str, ...]] = ()  # the kinds that its own feature is of
    axes: ClassVar[tuple[str, ...] | None] = None  # of `data`; "time" first makes it a sequence of varying length
    units: ClassVar[str | None] = None
    shows_face: ClassVar[bool] = True
    extras: ClassVar[tuple[str, ...]] = ()  # what a bundle keeps beside `data`, once a clip
    step_extras: ClassVar[tuple[str, ...]] = ()  # and once a frame
    passes_on: ClassVar[tuple[str, ...]] = ()  # what only later stages need of the first input
    lazy: ClassVar[bool] = False  # `compute` gives only what `unfold` makes the whole record from

    __setattr__ = object.__setattr__  # so that `setup` can keep what it loads

    def parents(self) -> dict[str, str]:
        """The feature that each input takes."""
        named = self.sources if isinstance(self.sources, dict) else dict(zip(self.inputs, [self.sources], strict=False))
        return {name: name for name in self.inputs} | named

    def settings(self) -> dict[str, Any]:
        """As a recipe states them. Files count by their contents, so their paths are left out."""
        return self.model_dump(mode="json", exclude={"stage", "sources", *self.files()})

    def files(self) -> dict[str, Path]:
        """The settings that name a file."""
        return {name: value for name, value in self if isinstance(value, Path)}

    def clip_inputs(self, clip: "Clip") -> dict[str, Any]:
        """All that the stage may know of a clip, so all that can make it rerun. A `Path` counts by its contents."""
        return {}

    def requirements(self, clips: Sequence["Clip"], folder: Path) -> Requirements:
        """`folder` is the one for weights."""
        return Requirements(weights=[Weights(path) for path in self.files().values()])

    def output_size(self, parent: Size) -> Size | None:
        """For the estimate of a run's disk space, from that of the first input."""
        return None

    def setup(self, context: Context) -> None:
        """Load what all clips share, once for each job."""

    def batch_size(self) -> int:
        return 1

    def compute(self, item: Item) -> Record:
        raise NotImplementedError(f"{type(self).__name__} has neither compute nor compute_batch.")

    def compute_batch(self, items: list[Item]) -> list[Record]:
        return [self.compute(item) for item in items]

    def unfold(self, item: Item, stored: Mapping[str, Any]) -> Iterator[tuple[str, Record]]:
        """For a lazy stage, the name of each view and the rest of its record. A function is called on first use."""
        raise NotImplementedError

    def output_axes(self, parent: Sequence[str] | None) -> Sequence[str] | None:
        """For a stage whose axes depend on those of its first input."""
        return self.axes

    def preview(self, record: Mapping[str, Any]) -> Any:
        """What a report shows of a clip: a grey or RGB uint8 image, or a `Picture`. Editing it reruns only reports."""
