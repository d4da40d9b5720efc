"""Previews: what reports show of a clip, as JSON. They are stages, so they are cached like features.

A preview knows nothing of labels, so it is made once and serves every report that has these clips.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mer_prep.datasets.clips import Clip
from mer_prep.stages.base import Context, Item, Record, Requirements, Stage
from mer_prep.stages.faces import raw_frames, read_faces
from mer_prep.stages.registry import find_stage


class Preview(Stage):
    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(environment="light", quick=True)

    def compute(self, item: Item) -> Record:
        return {"data": json.dumps(self.entry(item), default=lambda value: value.tolist())}

    def entry(self, item: Item) -> Any:
        raise NotImplementedError


class Tile(Preview):
    """The picture that a feature's own stage draws. `of` is that stage's entry of the config."""

    of: dict[str, Any]

    def settings(self) -> dict[str, Any]:
        return {}  # the feature's digest has them

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        stage = find_stage(self.of["stage"])
        shipped = stage.__module__.startswith("mer_prep.")  # whose previews run no network
        return Requirements([stage.__module__], environment="light" if shipped else None, quick=not stage.lazy)

    def setup(self, context: Context) -> None:
        self._stage = find_stage(self.of["stage"]).model_validate(self.of)

    def entry(self, item: Item) -> Any:
        from mer_prep.report.pictures import picture, stretched

        shown = self._stage.preview(item.parent)
        if isinstance(shown, np.ndarray):
            return picture(shown if shown.dtype == np.uint8 else stretched(shown))
        return shown


class Checks(Preview):
    """The crop's onset and apex, its motion curve and its faults. With no `apex` input, the curve's peak is taken."""

    def entry(self, item: Item) -> Any:
        from mer_prep.apex.motion import motion_curve
        from mer_prep.face.findings.motion import expression_findings
        from mer_prep.face.masks import unseen_held
        from mer_prep.report.pictures import picture

        crop, chosen = item.inputs["crop"], item.inputs.get("apex")
        numbers, landmarks = crop["frame"].tolist(), crop["landmarks"].astype(float)
        positions = sorted({*crop["aligned"].key_positions, *([numbers.index(chosen["apex"])] if chosen else [])})
        numbers, (faces, visibility) = [numbers[position] for position in positions], read_faces(crop, positions)
        curve = motion_curve(unseen_held(faces.copy(), visibility, landmarks), landmarks)
        peak = 1 + int(curve[1:].argmax())
        apex = numbers.index(chosen["apex"]) if chosen else peak
        found = expression_findings(faces[0], faces[apex], landmarks, float(curve[apex]))
        return {
            "onset": _onset(faces[0], landmarks, numbers[0]),
            "apex": picture(faces[apex]) | {"before": "", "caption": f"frame {numbers[apex]}"},
            "numbers": numbers,
            "curve": curve.astype(float).round(3),
            "estimate": numbers[apex if chosen and chosen["source"] != "annotated" else peak],
            "findings": [*item.facts["findings"], *found],
        }


class Onset(Preview):
    """For a bundle with no crop: the face in the raw onset frame."""

    def clip_inputs(self, clip: Clip) -> dict[str, Any]:
        return {"frames": raw_frames(clip, last=clip.onset)}

    def entry(self, item: Item) -> Any:
        from mer_prep.face.crop import place_crop
        from mer_prep.geometry.affine import transform
        from mer_prep.geometry.resample import resample
        from mer_prep.video.frames import Frames

        frames, landmarks, shape = Frames(**item.clip_inputs["frames"]), item.parent["data"].astype(float), (256, 256)
        to_frame = place_crop(landmarks, shape, 1 / 3, 1 / 3)
        image, points = resample(frames[0], to_frame, shape), transform(np.linalg.inv(to_frame), landmarks)
        return {"onset": _onset(image, points, frames.numbers[0]), "findings": item.facts["findings"]}


def _onset(image: np.ndarray, landmarks: np.ndarray, number: int) -> Mapping[str, Any]:
    from mer_prep.face.scheme import strokes
    from mer_prep.report.pictures import picture

    dots: Iterable[np.ndarray] = landmarks[:, None]
    return picture(image, lines=strokes(landmarks), dots=dots) | {"caption": f"frame {number}"}
