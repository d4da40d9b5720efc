"""The number of the apex frame. The onset and apex faces are stored with it for later stages."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.views import MAIN, view_name
from mer_prep.apex import spot_apex
from mer_prep.apex.registry import METHODS
from mer_prep.datasets.clips import Clip
from mer_prep.face.findings import Finding
from mer_prep.geometry.affine import window
from mer_prep.stages.base import GRID, Item, Record, Requirements, Size, Stage
from mer_prep.stages.faces import read_faces, regridded
from mer_prep.stages.settings import Fractions

CORNERS = {"top-left": (0, 0), "top-right": (1, 0), "bottom-left": (0, 1), "bottom-right": (1, 1), "centre": (0.5, 0.5)}


class Apex(Stage):
    method: str = "annotated"
    dual_terminal: bool = False
    training_subsets: Fractions = []
    training_crops: float | None = Field(None, ge=0.5, lt=1)

    inputs = {"faces": "faces"}
    gives = ("pair", "apex")
    axes = ()
    units = "source frame number"
    shows_face = False
    extras = ("source",)

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        check_choice("apex method", method, ["annotated", *METHODS])
        return method

    @property
    def _automatic_method(self) -> str:
        """The method for a clip whose apex does not come from the sheet."""
        return "motion" if self.method == "annotated" else self.method

    def clip_inputs(self, clip: Clip) -> dict[str, Any]:
        rate = {"fps": clip.fps} if self.method == "fft3d" else {}
        return {"apex": clip.apex if self.method == "annotated" else None} | rate

    def requirements(self, clips: Sequence[Clip], folder: Path) -> Requirements:
        return Requirements(
            [METHODS[self._automatic_method]], quick=self.method == "annotated" and all(clip.apex for clip in clips)
        )

    def output_size(self, parent: Size) -> Size:
        # About a third of the subsets lead to another apex.
        pairs = (1 + len(self.training_subsets) / 3) * (1 + self.dual_terminal) * (6 if self.training_crops else 1)
        return Size(parent.grid, round(parent.views * pairs), each=100, stored=2 * parent.each + 12_000)

    def compute(self, item: Item) -> Record:
        views = {}
        for name, pair in self._pairs(item):
            views[name] = pair
            for corner, place in CORNERS.items() if self.training_crops else ():
                views[view_name(name, f"crop={corner}")] = pair | self._cropped(pair, np.array(place))
        main = views.pop(MAIN)
        return main | {"views": views, "facts": lambda: {"findings": self._findings(item, main)}}

    def _findings(self, item: Item, pair: Record) -> list[Finding]:
        from mer_prep.face.findings.pair import pair_findings

        numbers, faces = item.parent["frame"].tolist(), [pair["onset_face"], pair["apex_face"]]
        earlier, position = [Finding(*found) for found in item.facts.get("findings", [])], numbers.index(pair["apex"])
        pose, cover = item.parent["head_pose"][position], item.parent["cover"][position]
        return pair_findings(earlier, faces, [numbers[0], pair["apex"]], pair["landmarks"], pose, cover)

    def _pairs(self, item: Item) -> Iterator[tuple[str, Record]]:
        from mer_prep.face.track_landmarks import follow

        faces, visibility, numbers = item.parent["data"], item.parent["visibility"], item.parent["frame"].tolist()
        source = self._automatic_method if item.clip_inputs["apex"] is None else "annotated"
        shared = {name: item.parent[name] for name in GRID}
        shared |= {"onset_face": faces[0], "source": source, "apex_source": source}
        ends: dict[str, Record] = {MAIN: {"visibility": visibility[0]}}
        if self.dual_terminal:
            last = {"onset_face": faces[-1], "visibility": visibility[-1]}
            landmarks = follow(shared["landmarks"], shared["onset_face"], last["onset_face"])
            ends["terminal=offset"] = last | {"landmarks": landmarks}
        for position, kept in self._apexes(item, numbers).items():
            pair = shared | {"data": numbers[position], "apex": numbers[position], "apex_face": faces[position]}
            for end, changes in ends.items():
                if end == MAIN or position < len(numbers) - 1:  # there is no motion from the offset to itself
                    seen = np.minimum(changes["visibility"], visibility[position])
                    yield view_name(kept, end), pair | changes | {"visibility": seen}

    def _apexes(self, item: Item, numbers: list[int]) -> dict[int, str]:
        """Map the position of each distinct apex to the name of the first subset of frames that gives it."""
        from mer_prep.face.masks import unseen_held
        from mer_prep.video.timeline import subset

        annotated, landmarks = item.clip_inputs["apex"], item.parent["landmarks"]
        if annotated is not None and annotated not in numbers:
            raise InputError(f"the apex is frame {annotated}, but the video ends at frame {numbers[-1]}.")
        faces = unseen_held(*read_faces(item.parent), landmarks) if annotated is None else None
        fps = item.clip_inputs.get("fps") or item.facts.get("fps")
        found: dict[int, str] = {}
        for fraction in (1, *self.training_subsets):
            kept = subset(len(numbers), fraction, item.name)
            if faces is None:
                position = min(kept[1:], key=lambda position: abs(numbers[position] - annotated))
            else:
                frames = faces if fraction == 1 else faces[kept]
                position = kept[spot_apex(self._automatic_method, frames, landmarks, fps and fps * fraction)]
            found.setdefault(position, MAIN if fraction == 1 else f"keep={fraction:g}")
        return found

    def _cropped(self, pair: Record, place: np.ndarray) -> Record:
        import cv2

        from mer_prep.geometry.resample import resample

        shape, fraction = pair["onset_face"].shape[:2], self.training_crops or 1
        size = np.array(shape[::-1])
        to_old = window(place * (size - fraction * size), fraction * size, shape)
        faces = {name: resample(pair[name], to_old, shape) for name in ("onset_face", "apex_face")}
        seen = resample(cv2.resize(pair["visibility"], size.tolist()), to_old, shape)
        visibility = cv2.resize(seen, pair["visibility"].shape[::-1], interpolation=cv2.INTER_AREA)
        return faces | regridded(pair, to_old) | {"visibility": visibility}

    def preview(self, record: Mapping[str, Any]) -> Any:
        from mer_prep.report.pictures import flicking

        return flicking(record["onset_face"], record["apex_face"], f"frame {record['apex']}")
