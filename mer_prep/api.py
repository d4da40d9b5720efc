"""The workflow's stages on arrays, with no config and no results folder."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.weights import DEFAULT_FOLDER, fetch
from mer_prep.apex import registry as apex_methods
from mer_prep.apex import spot_apex
from mer_prep.datasets.clips import FACE_CHOICES, Clip, FaceChoice, parse_face
from mer_prep.datasets.numbering import list_frames, settle_frames
from mer_prep.face.detectors import Detector, Found, mesh
from mer_prep.face.detectors import registry as detectors
from mer_prep.face.detectors.plausible import check_landmarks
from mer_prep.face.findings.landmarks import landmark_findings
from mer_prep.face.findings.wording import worded
from mer_prep.face.masks import unseen_held
from mer_prep.flow.api import Face
from mer_prep.spotting.events import REGIONS, Blink, Curves, Event, Progress, Unseen
from mer_prep.spotting.stream import spot_stream
from mer_prep.stages.base import Item
from mer_prep.stages.crop import Crop
from mer_prep.stages.faces import Steps, raw_frames, read_faces
from mer_prep.stages.records import unfolded
from mer_prep.video.frames import Frames
from mer_prep.video.limits import check_length
from mer_prep.video.recording import Arrays, Recording

log = logging.getLogger(__name__)


class Faces(Steps):
    """A clip's aligned faces. `faces[i]` computes one, as RGB uint8 H×W×3, and `np.asarray(faces)` all of them."""

    def __init__(self, record: Mapping[str, Any]) -> None:
        super().__init__(len(record["data"]), self._face)
        self.record, self.fps = record, record["facts"]["fps"]
        self.findings = [worded(finding) for finding in record["facts"]["findings"]]
        self.numbers: list[int] = record["frame"].tolist()
        self.landmarks, self.to_source, self.head_pose = (record[k] for k in ("landmarks", "to_source", "head_pose"))

    def _face(self, position: int) -> Face:
        face = self.record["data"][position].copy().view(Face)
        face.landmarks, face.visibility = self.landmarks, self.record["visibility"][position]
        return face


def open_video(path: str | Path, onset: int | None = None, offset: int | None = None) -> Frames:
    """The RGB uint8 frames of a video or of a folder of numbered images, from `onset` to `offset` inclusive.

    A frame is decoded when it is asked for. The result also has the frames' `numbers`, and a video's `fps`.
    """
    clip = Clip("", "", Path(path).expanduser(), onset=onset, offset=offset)
    settle_frames(clip, list_frames)
    for repair in clip.repairs:
        log.warning("%s: %s", path, repair)
    given = raw_frames(clip, clip.offset)
    source = str(clip.path) if clip.files is None else [(number, str(file)) for number, file in given["source"]]
    return Frames(source, given["onset"], given["offset"])


def detect_landmarks(
    image: np.ndarray,
    method: str = "mesh",
    *,
    face: FaceChoice | None = None,
    weights: str | Path = DEFAULT_FOLDER,
    device: str = "auto",
) -> Found:
    """The face in an RGB uint8 image: its 68×2 `points`, and from `mesh` its `surface`. `weights` is a folder."""
    check_choice("landmark method", method, detectors.METHODS)
    files = tuple(fetch(file).absolute() for file in detectors.METHODS[method].weights(Path(weights).expanduser()))
    return _detector(method, files, device)(_checked(image), face)


def align(
    frames: Sequence[np.ndarray] | np.ndarray,
    landmarks: str | Found | np.ndarray = "mesh",
    *,
    face: FaceChoice | None = None,
    weights: str | Path = DEFAULT_FOLDER,
    device: str = "auto",
    **settings: Any,
) -> Faces:
    """Crop the face in RGB uint8 frames, and remove the head's motion. `settings` are those of the crop stage.

    `landmarks` names a detector, or gives the first frame's 68×2 points or what `detect_landmarks` returned.
    """
    stage, clip = Crop.parse(settings, "align"), frames if isinstance(frames, Frames) else _InMemory(frames)
    first = clip[0]
    if isinstance(landmarks, str):
        landmarks = detect_landmarks(first, landmarks, face=face, weights=weights, device=device)
    found = landmarks if isinstance(landmarks, Found) else Found(np.asarray(landmarks, float))
    if found.points.shape != (68, 2):
        raise InputError(
            f"`landmarks` must be the 68×2 points of the first frame, but its shape is {found.points.shape}."
        )
    check_landmarks(found.points, first.shape)
    parent = {"data": found.points.astype(np.float32), "surface": found.surface}
    item = Item("", {"frames": clip}, {"landmarks": parent}, {"findings": list(landmark_findings(first, found.points))})
    stored = stage.compute(item)
    [(_, record)] = unfolded(stage, item, stored)
    return Faces(record)


def find_apex(faces: Faces, method: str = "motion", *, fps: float | None = None, progress: bool = True) -> int:
    """The position of the apex among the faces from `align`. Its frame number is `faces.numbers[position]`."""
    check_choice("apex method", method, apex_methods.METHODS)
    if not isinstance(faces, Faces):
        raise InputError(f"find_apex needs the result of align, which has landmarks, but got {type(faces).__name__}.")
    # The bar shows only in a terminal or a notebook, and only once a second has passed.
    positions = tqdm(
        range(len(faces)), "Aligning", unit=" frames", delay=1, leave=False, disable=None if progress else True
    )
    held = unseen_held(*read_faces(faces.record, positions), faces.landmarks)
    return spot_apex(method, held, faces.landmarks, fps or faces.fps)


class Spots(NamedTuple):
    """Everything that `spot` has found in a recording, sorted by time."""

    events: list[Event]
    blinks: list[Blink]
    unseen: list[Unseen]
    curves: Curves


def spot(
    recording: str | Path | Iterable[np.ndarray],
    fps: float | None = None,
    *,
    face: FaceChoice | None = None,
    evidence: bool = False,
    weights: str | Path = DEFAULT_FOLDER,
    progress: bool = True,
) -> Spots:
    """The events in a video, a folder of numbered images or RGB uint8 frames, of any length.

    Give `fps` unless it is a video. With `evidence`, each event keeps its aligned onset, apex and flow (1 MB).
    """
    if face is not None and (face := parse_face(face if isinstance(face, str) else " ".join(map(str, face)))) is None:
        raise InputError(f"`face` must be {FACE_CHOICES}.")
    frames, found = _recording(recording, fps), Spots([], [], [], Curves(np.zeros(0), np.zeros((0, len(REGIONS)), "f")))
    detector = mesh.load([fetch(file) for file in detectors.METHODS["mesh"].weights(Path(weights).expanduser())], "cpu")
    pieces = [found.curves]
    lists: dict[type, list[Any]] = {Event: found.events, Blink: found.blinks, Unseen: found.unseen, Curves: pieces}
    with tqdm(
        None, "Spotting", frames.length, False, unit=" frames", delay=1, disable=None if progress else True
    ) as bar:
        for item in spot_stream(frames, detector, face, evidence=evidence):
            if isinstance(item, Progress):
                bar.update(item.frames - bar.n)
            else:
                lists[type(item)].append(item)
    return found._replace(curves=Curves(*map(np.concatenate, zip(*pieces, strict=True))))


def _recording(source: str | Path | Iterable[np.ndarray], fps: float | None) -> Recording:
    if isinstance(source, Frames):
        return Arrays(source, source.fps if fps is None else fps, len(source), source.numbers)
    if not isinstance(source, str | Path):
        return Arrays(map(_checked, source), fps, len(source) if isinstance(source, Sized) else None)
    path = Path(source).expanduser()
    return Recording([(n, str(path / name)) for n, name in list_frames(path).items()] if path.is_dir() else path, fps)


class _InMemory(Sequence[np.ndarray]):
    """A user's arrays, with what a stage expects of `Frames`."""

    fps = None

    def __init__(self, frames: Sequence[np.ndarray] | np.ndarray) -> None:
        if isinstance(frames, str | Path):
            raise InputError(f"align takes frames, not a path. Give it open_video({str(frames)!r}).")
        self._frames = [_checked(frame) for frame in frames]
        self.numbers = list(range(len(self._frames)))
        check_length(len(self))
        if len(self) < 2 or len({frame.shape for frame in self._frames}) > 1:
            raise InputError("a clip must have two or more frames, all of the same size.")

    def name(self, number: int) -> str:
        return f"frame {number}"

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, position: Any) -> Any:
        return self._frames[position]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._frames)


def _checked(image: np.ndarray) -> np.ndarray:
    image = np.ascontiguousarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InputError(f"a frame must be an RGB uint8 image of shape H×W×3, not {image.dtype} {image.shape}.")
    return image


@lru_cache(maxsize=3)
def _detector(method: str, files: tuple[Path, ...], device: str) -> Detector:
    return import_module(detectors.METHODS[method].module).load(files, device)
