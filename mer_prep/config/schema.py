"""Every key of the configuration, with its type and default. A feature's settings are in its stage's file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from mer_prep.config.section import Section
from mer_prep.datasets.clips import FACE_CHOICES, Clip, FaceChoice, parse_face
from mer_prep.datasets.readers import READERS, mark_excluded, read_dataset, synthetic
from mer_prep.pipeline.paths import raw_folder
from mer_prep.stages.base import Stage

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Dataset(Section):
    reader: str
    exclude: list[str] = []

    def read(self, name: str) -> list[Clip]:
        raise NotImplementedError


class OnDisk(Dataset):
    root: UserPath
    sheet: UserPath | None = None
    landmarks: UserPath | None = None
    face: Literal["left", "right"] | tuple[float, float] | None = None

    @field_validator("face", mode="before")
    @classmethod
    def _as_in_a_sheet(cls, face: object) -> FaceChoice | None:
        if face is None:
            return None
        if not (choice := parse_face(str(face))):
            raise ValueError(f"{face!r} will not do. Give {FACE_CHOICES}, such as [320, 240].")
        return choice

    def read(self, name: str) -> list[Clip]:
        return read_dataset(name, self.reader, self.root, self.sheet, self.landmarks, self.exclude, face=self.face)


class Published(OnDisk):
    cropped: bool = False

    def read(self, name: str) -> list[Clip]:
        return read_dataset(
            name, self.reader, self.root, self.sheet, self.landmarks, self.exclude, self.cropped, self.face
        )


class Synthetic(Dataset):
    subjects: int = Field(8, ge=1, le=999)
    clips: int = Field(9, ge=1, le=999)
    frames: int = Field(24, ge=5, le=2000)
    seed: int = Field(0, ge=0)

    def read(self, name: str) -> list[Clip]:
        clips = synthetic.read(name, raw_folder(name), self.subjects, self.clips, self.frames, self.seed)
        mark_excluded(clips, self.exclude)
        return clips


DATASETS: dict[str, type[Dataset]] = {**dict.fromkeys(READERS, Published), "manifest": OnDisk, "synthetic": Synthetic}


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
