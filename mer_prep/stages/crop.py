"""Faces with the eyes level and the head's motion removed. Only the head's track is stored."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from mer_cache._shared.views import MAIN
from mer_prep.datasets.clips import Clip
from mer_prep.face.detectors import Found
from mer_prep.face.framing import EYE_DISTANCE, EYE_HEIGHT, SIZE
from mer_prep.stages.base import Item, QuickStage, Record, Size
from mer_prep.stages.faces import Faces, Steps, raw_frames
from mer_prep.stages.settings import Grid
from mer_prep.video.errors import FrameError

if TYPE_CHECKING:
    from mer_prep.face.aligned import AlignedFaces


class Crop(Faces, QuickStage):
    size: Grid = SIZE
    eye_distance: float = Field(EYE_DISTANCE, ge=0.1, le=0.8)
    eye_height: float = Field(EYE_HEIGHT, gt=0, lt=1)
    stabilize: bool = True
    head: Literal["solid", "flat"] = "solid"

    inputs = {"landmarks": "landmarks"}
    gives = ("faces", "crop")
    lazy = True

    def clip_inputs(self, clip: Clip) -> dict[str, Any]:
        return {"frames": raw_frames(clip, last=clip.offset)}

    def output_size(self, parent: Size) -> Size:
        return Size(self.size, each=3 * self.size[0] * self.size[1], stored=50_000)

    def compute(self, item: Item) -> Record:
        from mer_prep.face.aligned import track_face

        frames, found = self._frames(item), Found(item.parent["data"], item.parent.get("surface"))
        with _naming_the_frame(frames):
            track, findings = track_face(frames, frames.numbers, found, self.head if self.stabilize else None)
        facts = {"offset": frames.numbers[-1], "fps": frames.fps, "findings": item.facts.get("findings", []) + findings}
        return {**track, "frame": np.array(frames.numbers), "facts": facts}

    def unfold(self, item: Item, stored: Mapping[str, Any]) -> Iterator[tuple[str, Record]]:
        from mer_prep.face.aligned import AlignedFaces

        faces = AlignedFaces.cropped(self._frames(item), stored, self.size, self.eye_distance, self.eye_height)
        grid = {"to_source": faces.to_source[:2], "landmarks": faces.landmarks.astype(np.float32)}
        yield MAIN, face_record(faces) | grid

    @staticmethod
    def _frames(item: Item) -> Any:
        from mer_prep.video.frames import Frames

        # The Python API passes frames that are already open.
        frames = item.clip_inputs["frames"]
        return Frames(**frames) if isinstance(frames, Mapping) else frames


def face_record(faces: "AlignedFaces") -> Record:
    """The per-frame entries of a record. Each is computed on demand."""
    makers = {
        "data": faces.__getitem__,
        "visibility": faces.visibility,
        "cover": faces.cover,
        "head_pose": faces.head_pose,
        "head_motion": faces.head_motion,
    }
    named = _naming_the_frame(faces.frames)
    return {name: Steps(len(faces), named(make)) for name, make in makers.items()} | {"aligned": faces}


@contextmanager
def _naming_the_frame(frames: Any) -> Iterator[None]:
    from mer_prep.face.head.tracker import FaceLost

    try:
        yield
    except FaceLost as error:
        number = frames.numbers[error.position]
        raise FrameError(f"at {frames.name(number)}, {error}", number) from error
