"""Faces with the eyes level and the head's motion removed."""

from collections.abc import Iterator

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.face.crop import place_crop
from mer_prep.face.findings.recording import blink_findings, cover_findings, turn_findings
from mer_prep.face.head.motion import Motion, track_head
from mer_prep.face.head.shape import Head
from mer_prep.face.head.steadying import steady_faces
from mer_prep.face.head.tracker import FaceLost
from mer_prep.geometry.affine import pixel_grid, scale_of, transform
from mer_prep.stages.base import Context, Item, Record
from mer_prep.stages.faces import Faces
from mer_prep.video.frames import Frames

KEPT_BYTES = 200_000_000  # of a clip's frames. A longer clip is decoded twice, to track it and to crop it.


class Crop(Faces):
    def __init__(
        self, context: Context, size: list[int], eye_distance: float, eye_height: float, stabilize: bool, head: str
    ) -> None:
        self.shape = (size[0], size[1])
        self.eyes = (eye_distance, eye_height)
        self.stabilize, self.solid = stabilize, stabilize and head == "solid"

    def compute(self, item: Item) -> Record:
        landmarks = item.parent["data"][()].astype(float)
        surface = item.parent["surface"][()] if "surface" in item.parent else None
        head = Head.solid(landmarks, surface) if self.solid else Head.flat(landmarks)
        frames = Frames(**item.given["frames"])
        motion, numbers, kept = self._track(frames, landmarks, head)

        to_source = place_crop(landmarks, self.shape, *self.eyes)
        points = transform(np.linalg.inv(to_source), landmarks)
        pixels, again = transform(to_source, pixel_grid(self.shape)), kept or frames
        steady, poses = steady_faces(again, motion, pixels, scale_of(to_source), points), motion.readable()
        findings = [
            *cover_findings(steady.covers, numbers),
            *blink_findings(list(steady.faces), numbers, points),
            *turn_findings(poses, numbers),
        ]
        return {
            "data": steady.faces,
            "frame": np.array(numbers),
            "head_motion": motion.affine(landmarks),
            "head_pose": poses,
            "to_source": to_source[:2],
            "landmarks": points.astype(np.float32),
            "visibility": steady.visibility,
            **{f"head_{name}": value for name, value in vars(motion.head).items()},
            "facts": {"offset": numbers[-1], "fps": frames.fps, "findings": [*item.findings, *findings]},
        }

    def _track(self, frames: Frames, landmarks: np.ndarray, head: Head) -> tuple[Motion, list[int], list[np.ndarray]]:
        """The head's motion, the frames' numbers, and the frames themselves unless they are too many to keep."""
        numbers: list[int] = []
        kept: list[np.ndarray] = []

        def reading() -> Iterator[np.ndarray]:
            for number, frame in zip(frames.numbers, frames, strict=True):
                numbers.append(number)
                kept.append(frame)
                if len(numbers) * frame.nbytes > KEPT_BYTES:
                    kept.clear()
                yield frame

        if not self.stabilize:
            return Motion(head, np.array([np.eye(4) for _ in reading()])), numbers, kept
        try:
            return track_head(reading(), landmarks, head), numbers, kept
        except FaceLost as error:
            raise InputError(f"at {frames.name(numbers[-1])}, {error}") from error
