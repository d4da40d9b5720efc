"""Every key of the configuration, with its type and default. A feature's settings are in its stage's file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from mer_cache._shared.errors import check_choice
from mer_cache._shared.section import Section
from mer_prep.datasets.clips import FACE_CHOICES, Clip, FaceChoice, Unit, parse_face
from mer_prep.datasets.clocks import Clocks
from mer_prep.datasets.corrections import Corrections, apply_corrections, mark_excluded
from mer_prep.datasets.own_recordings import find_recordings
from mer_prep.datasets.readers import READERS, read_dataset, synthetic
from mer_prep.datasets.readers.long import ANNOTATED, LONG_READERS, read_recordings
from mer_prep.datasets.recordings import EventType, Recording
from mer_prep.datasets.spotted import read_spotted
from mer_prep.datasets.synthetic import MARKER
from mer_prep.pipeline.paths import STATE, raw_folder
from mer_prep.spotting.request import Spotting
from mer_prep.spotting.results.stored import Found
from mer_prep.stages.base import Stage


def _as_in_a_sheet(face: object) -> FaceChoice | None:
    if face is None:
        return None
    if not (choice := parse_face(" ".join(map(str, face)) if isinstance(face, list | tuple) else str(face))):
        raise ValueError(f"{face!r} is invalid. Give {FACE_CHOICES}, such as [320, 240].")
    return choice


def _as_written(name: object) -> object:
    """Names from a config file are text. A name that arrives as a number has already lost its spelling."""
    if isinstance(name, int | float):
        raise ValueError(f"{name!r} was read as a number, which loses spellings such as 010 or 1.10. Put it in quotes.")
    return name


def _joined(names: object) -> object:
    """Join several names with commas, as the trainer's command line expects them."""
    if isinstance(names, list):
        names = ",".join(map(str, names))
    return ",".join(name.strip() for name in names.split(",")) if isinstance(names, str) else names


def _classes_as_text(task: object) -> object:
    """YAML reads `no` as false, and nothing as null."""
    for label, name in task.items() if isinstance(task, dict) else ():
        if not {type(label), type(name)} <= {str, int}:
            raise ValueError(f"{label!r}: {name!r} is invalid. Map each label to one class, and put both in quotes.")
    return task


UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Face = Annotated[Literal["left", "right"] | tuple[float, float] | None, BeforeValidator(_as_in_a_sheet)]
Name = Annotated[str, BeforeValidator(_as_written)]
Names = Annotated[str, BeforeValidator(_joined)]
Frame = Annotated[int, Field(ge=0, lt=10**15)]


class Correction(Section):
    """The right values for one clip. A key that is left out keeps the sheet's value, and null removes it."""

    onset: Frame | None = None
    apex: Frame | None = None
    offset: Frame | None = None
    label: str | None = None
    aus: str | None = None
    landmarks: UserPath | None = None
    face: Face = None

    @field_validator("*", mode="before")
    @classmethod
    def _null(cls, value: object) -> object:
        """Snakemake's --config gives every value as text."""
        if isinstance(value, bool):
            raise ValueError(f"{value} is invalid. If it is meant as text, put it in quotes.")
        return None if value in ("", "null", "~") else value


class Dataset(Section):
    reader: str
    exclude: list[Name] = []
    corrections: dict[Name, Correction] = {}

    @field_validator("corrections", mode="before")
    @classmethod
    def _each(cls, entries: object) -> object:
        """Each correction is parsed separately, so that the error for a misspelt key suggests a correction's keys."""
        if not isinstance(entries, dict):
            return entries or {}
        return {name: Correction.parse(entry, str(name)) for name, entry in entries.items()}

    @property
    def right_values(self) -> Corrections:
        return {name: entry.model_dump(exclude_unset=True) for name, entry in self.corrections.items()}

    def read(self, name: str) -> list[Clip]:
        raise NotImplementedError


class OnDisk(Dataset):
    root: UserPath
    sheet: UserPath | None = None
    landmarks: UserPath | None = None
    face: Face = None

    def read(self, name: str) -> list[Clip]:
        """Each of its keys is an argument of `read_dataset`."""
        settings: dict[str, Any] = dict(self) | {"corrections": self.right_values}
        return read_dataset(name, **settings, clocks=Clocks(STATE / "times"))


class Published(OnDisk):
    cropped: bool = False


class Manifest(OnDisk):
    unit: Unit | None = None


class Spot(Section):
    """A user's own spotter with its settings, and the one type of event that is to give clips."""

    method: str | None = None
    set: dict[str, Any] = {}
    type: EventType | None = None


class Spotted(Dataset):
    """Long recordings, whose clips are the events that are spotted in them."""

    root: UserPath
    face: Face = None
    spot: Spot = Field(default_factory=Spot)

    @field_validator("spot", mode="before")
    @classmethod
    def _settings(cls, values: object) -> object:
        """`spot` is parsed separately, so that the error for a misspelt key suggests the keys of `spot`."""
        return Spot.parse(values, "") if isinstance(values, dict) else values

    def spotting(self, weights: Path) -> Spotting:
        return Spotting(weights, self.face, self.spot.method, self.spot.model_dump(mode="json")["set"])

    def recordings(self) -> list[Recording]:
        raise NotImplementedError

    def clips(self, name: str, recordings: list[Recording], found: Mapping[str, Found | None]) -> list[Clip]:
        clips = read_spotted(name, recordings, found, self.spot.type, self.exclude, self.right_values)
        synthetic = (self.root / MARKER).exists()
        return [replace(clip, synthetic=synthetic) for clip in clips]


class OwnRecordings(Spotted):
    fps: float | None = Field(None, gt=0, allow_inf_nan=False)

    def recordings(self) -> list[Recording]:
        return find_recordings([self.root], self.fps)


class PublishedRecordings(Spotted):
    sheet: UserPath | None = None

    def recordings(self) -> list[Recording]:
        return read_recordings(self.reader, self.root, self.sheet)


class Synthetic(Dataset):
    subjects: int = Field(8, ge=1, le=999)
    clips: int = Field(9, ge=1, le=999)
    frames: int = Field(24, ge=5, le=2000)
    seed: int = Field(0, ge=0)

    def read(self, name: str) -> list[Clip]:
        clips = synthetic.read(name, raw_folder(name), self.subjects, self.clips, self.frames, self.seed)
        mark_excluded(clips, self.exclude)
        apply_corrections(clips, self.right_values)
        for clip in (clip for clip in clips if clip.corrected and clip.usable):
            synthetic.settle_corrected(clip)
        return clips


DATASETS: dict[str, type[Dataset]] = {
    **dict.fromkeys(READERS, Published),
    **dict.fromkeys(LONG_READERS, PublishedRecordings),
    **dict.fromkeys(ANNOTATED, OnDisk),
    "manifest": Manifest,
    "recordings": OwnRecordings,
    "synthetic": Synthetic,
}


class Bundle(Section):
    datasets: list[str] = Field(min_length=1)
    features: list[str] = Field(min_length=1)

    def name_of(self, feature: str) -> str:
        """What the bundle calls a feature of the config."""
        return feature


class VariantBundle(Bundle):
    """A grid's bundle. It stores the varied features under their `plain` names, which models and tables use."""

    plain: dict[str, str]

    def name_of(self, feature: str) -> str:
        return self.plain[feature]


class Experiment(Section):
    bundle: str
    method: str
    feature: Names
    task: Annotated[str | dict[str, str] | None, BeforeValidator(_classes_as_text)] = None
    protocol: str = "loso"
    seeds: int = Field(1, ge=1)
    set: dict[str, Any] = {}
    search: dict[str, Any] = {}
    train: Names = ""
    test: Names = ""

    @property
    def features(self) -> list[str]:
        return self.feature.split(",")


class Variant(Experiment):
    """One experiment `of` a grid."""

    of: str


class Config(Section):
    datasets: dict[str, Dataset]
    features: dict[str, Stage]
    bundles: dict[str, Bundle]
    experiments: dict[str, Experiment]
    targets: list[str]
    weights: UserPath
    device: str = Field(pattern=r"^(auto|cpu|cuda(:[0-9]+)?)$")
    torch_build: str | None = Field(None, pattern=r"^(cpu|cu[0-9]{3})$")

    @property
    def grids(self) -> dict[str, list[str]]:
        """The experiments of each grid, in the order in which its values were given."""
        grids: dict[str, list[str]] = {}
        for name, experiment in self.experiments.items():
            if isinstance(experiment, Variant):
                grids.setdefault(experiment.of, []).append(name)
        return grids

    @property
    def spotted(self) -> list[str]:
        """The datasets of long recordings."""
        return [name for name, dataset in self.datasets.items() if isinstance(dataset, Spotted)]

    def experiments_among(self, names: Iterable[object]) -> list[str]:
        """The experiments that these names stand for, where a grid's stands for all of its own."""
        grids = self.grids
        found = (each for name in map(str, names) for each in grids.get(name, [name]))
        return [name for name in dict.fromkeys(found) if name in self.experiments]

    def inputs(self, experiment: str) -> list[str]:
        """The features that an experiment reads, by their names in the config."""
        asked = self.experiments[experiment]
        bundle = self.bundles[asked.bundle]
        named = {bundle.name_of(feature): feature for feature in bundle.features}
        for name in asked.features:
            check_choice("bundled feature", name, named, f"experiments.{experiment}.feature")
        return [named[name] for name in asked.features]
