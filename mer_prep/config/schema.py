"""Every key of the configuration, with its type and default. A feature's settings are in its stage's file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from mer_cache._shared.section import Section
from mer_prep.datasets.clips import FACE_CHOICES, Clip, FaceChoice, Unit, parse_face
from mer_prep.datasets.clocks import Clocks
from mer_prep.datasets.corrections import Corrections, apply_corrections, mark_excluded
from mer_prep.datasets.readers import READERS, read_dataset, synthetic
from mer_prep.pipeline.paths import STATE, raw_folder
from mer_prep.stages.base import Stage


def _as_in_a_sheet(face: object) -> FaceChoice | None:
    if face is None:
        return None
    if not (choice := parse_face(" ".join(map(str, face)) if isinstance(face, list | tuple) else str(face))):
        raise ValueError(f"{face!r} will not do. Give {FACE_CHOICES}, such as [320, 240].")
    return choice


def _as_written(name: object) -> object:
    """A config file's names come as text. One that comes as a number has lost its spelling on the way."""
    if isinstance(name, int | float):
        raise ValueError(
            f"{name!r} is not text, so it may have been spelt otherwise, as 010 or 1.10. Put it in quotes."
        )
    return name


UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Face = Annotated[Literal["left", "right"] | tuple[float, float] | None, BeforeValidator(_as_in_a_sheet)]
Name = Annotated[str, BeforeValidator(_as_written)]
Frame = Annotated[int, Field(ge=0, lt=10**15)]


class Correction(Section):
    """The right values for one clip. A key that is left out keeps the sheet's value, and null takes it away."""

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
            raise ValueError(f"{value} will not do. If it is meant as text, put it in quotes.")
        return None if value in ("", "null", "~") else value


class Dataset(Section):
    reader: str
    exclude: list[Name] = []
    corrections: dict[Name, Correction] = {}

    @field_validator("corrections", mode="before")
    @classmethod
    def _each(cls, entries: object) -> object:
        """Parsed by itself, a correction answers a misspelt key with its own keys."""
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


DATASETS: dict[str, type[Dataset]] = {**dict.fromkeys(READERS, Published), "manifest": Manifest, "synthetic": Synthetic}


class Bundle(Section):
    datasets: list[str] = Field(min_length=1)
    features: list[str] = Field(min_length=1)


class Experiment(Section):
    bundle: str
    method: str
    feature: str
    task: str | None = None
    protocol: str = "loso"
    seeds: int = Field(1, ge=1)
    set: dict[str, Any] = {}


class Config(Section):
    datasets: dict[str, Dataset]
    features: dict[str, Stage]
    bundles: dict[str, Bundle]
    experiments: dict[str, Experiment]
    targets: list[str]
    weights: UserPath
    device: str = Field(pattern=r"^(auto|cpu|cuda(:[0-9]+)?)$")
    torch_build: str | None = Field(None, pattern=r"^(cpu|cu[0-9]{3})$")
