"""The face's landmarks in the onset frame."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import field_validator

from mer_cache._shared.errors import InputError, check_choice
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.landmark_sources import describe
from mer_prep.face.detectors.registry import METHODS
from mer_prep.stages.base import Context, Item, Record, Requirements, Size, Stage
from mer_prep.stages.faces import raw_frames


class Landmarks(Stage):
    method: str = "mesh"

    gives = ("landmarks",)
    axes = ("landmark", "xy")
    units = "pixels of the onset frame"
    shows_face = False
    extras = ("source",)

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        check_choice("landmark method", method, METHODS)
        return method

    def clip_inputs(self, clip: Clip) -> dict[str, Any]:
        # A synthetic clip uses all frames of its folder, and its files are not listed during planning.
        brought = (clip.brought or describe(clip, clip.files)) if clip.landmarks else None
        return {"frames": raw_frames(clip, last=clip.onset), "landmarks": brought, "face": clip.face}

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        if all(clip.landmarks for clip in clips):
            return Requirements(quick=True)
        method = METHODS[self.method]
        return Requirements([method.module], method.weights(folder), method.environment, quick=True)

    def output_size(self, parent: Size) -> Size:
        return Size(each=600, stored=16_000)

    def setup(self, context: Context) -> None:
        # There are no weights when every clip brings its own landmarks.
        if context.weights:
            self._detect = import_module(METHODS[self.method].module).load(context.weights, context.device)

    def compute(self, item: Item) -> Record:
        from mer_prep.face.detectors.files import read_landmarks, subject_among
        from mer_prep.face.detectors.plausible import check_landmarks
        from mer_prep.face.findings.landmarks import landmark_findings
        from mer_prep.video.frames import Frames

        frames = Frames(**item.clip_inputs["frames"])
        frame, where = frames[0], frames.name(frames.numbers[0])
        if brought := item.clip_inputs["landmarks"]:
            file, faces = read_landmarks(brought, frames.path if isinstance(frames.source, str) else None)
            where = f"{file}, for {where}"
        try:
            if brought:
                found = subject_among(frames.from_stored(faces), item.clip_inputs["face"])
            else:
                found = self._detect(frame, item.clip_inputs["face"])
            check_landmarks(found.points, frame.shape)
        except InputError as error:
            raise InputError(f"in {where}, {error}") from error
        return {
            "data": found.points.astype(np.float32),
            "source": "dataset" if brought else self.method,
            "facts": {"findings": list(landmark_findings(frame, found.points))},
        } | ({} if found.surface is None else {"surface": found.surface})
