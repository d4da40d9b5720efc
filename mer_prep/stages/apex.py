"""The number of the apex frame. The frames at onset and apex are kept with it, for the stages that follow."""

from collections.abc import Iterator

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.apex import spot_apex
from mer_prep.face.findings import Finding
from mer_prep.face.findings.motion import drift_findings
from mer_prep.face.findings.recording import blink_findings, turn_findings
from mer_prep.face.masks import unseen_held
from mer_prep.face.track_landmarks import follow
from mer_prep.geometry.affine import window
from mer_prep.geometry.resample import resample
from mer_prep.stages.base import GRID, Context, Item, Record, Stage, regridded
from mer_prep.stages.working import MAIN, view_name
from mer_prep.video.timeline import subset

CORNERS = {"top-left": (0, 0), "top-right": (1, 0), "bottom-left": (0, 1), "bottom-right": (1, 1), "centre": (0.5, 0.5)}


class Apex(Stage):
    axes = ()
    units = "source frame number"
    extras = ("source",)

    def __init__(
        self,
        context: Context,
        method: str,
        dual_terminal: bool,
        training_subsets: list[float],
        training_crops: float | None,
    ) -> None:
        self.spotter = "motion" if method == "annotated" else method
        self.dual_terminal, self.subsets, self.crop = dual_terminal, training_subsets, training_crops

    def compute(self, item: Item) -> Record:
        views = {}
        for name, pair in self._pairs(item):
            views[name] = pair
            for corner, place in CORNERS.items() if self.crop else ():
                views[view_name(name, f"crop={corner}")] = pair | self._cropped(pair, np.array(place))
        main = views.pop(MAIN)
        return main | {"views": views, "facts": {"findings": self._findings(item, main)}}

    def _findings(self, item: Item, pair: Record) -> list[Finding]:
        """A blink or a turn now matters only if it lies between onset and apex."""
        numbers, faces = item.parent["frame"][()].tolist(), [pair["onset_face"], pair["apex_face"]]
        ends, poses = [numbers[0], pair["apex"]], item.parent["head_pose"][[0, numbers.index(pair["apex"])]]
        return [
            *(finding for finding in item.findings if finding.check not in ("blink", "turn")),
            *blink_findings(faces, ends, pair["landmarks"]),
            *(list(turn_findings(poses, ends)) or drift_findings(faces[0], faces[1], pair["landmarks"])),
        ]

    def _pairs(self, item: Item) -> Iterator[tuple[str, Record]]:
        faces, numbers = item.parent["data"], item.parent["frame"][()].tolist()
        source = self.spotter if item.given["apex"] is None else "annotated"
        shared = {name: item.parent[name][()] for name in GRID}
        shared |= {"onset_face": faces[0], "source": source, "apex_source": source}
        visibility = item.parent["visibility"][()]
        ends: dict[str, Record] = {MAIN: {"visibility": visibility[0]}}
        if self.dual_terminal:
            landmarks = follow(shared["landmarks"], faces[0], faces[-1])
            ends["terminal=offset"] = {"onset_face": faces[-1], "landmarks": landmarks, "visibility": visibility[-1]}
        for position, kept in self._apexes(item, numbers).items():
            pair = shared | {"data": numbers[position], "apex": numbers[position], "apex_face": faces[position]}
            for end, changes in ends.items():
                if end == MAIN or position < len(numbers) - 1:  # an apex at the offset has no motion from it
                    seen = np.minimum(changes["visibility"], visibility[position])
                    yield view_name(kept, end), pair | changes | {"visibility": seen}

    def _apexes(self, item: Item, numbers: list[int]) -> dict[int, str]:
        """The position of each different apex, with the first subset of the frames that leads to it."""
        annotated, count = item.given["apex"], len(numbers)
        if annotated is not None and annotated not in numbers:
            raise InputError(f"the apex is frame {annotated}, but the video ends at frame {numbers[-1]}.")
        faces, landmarks = None, item.parent["landmarks"][()]
        if annotated is None:
            faces = unseen_held(item.parent["data"][()], item.parent["visibility"][()], landmarks)
        fps = item.given.get("fps") or item.facts.get("fps")
        found: dict[int, str] = {}
        for share in (1, *self.subsets):
            kept = subset(count, share, item.name)
            if faces is None:
                position = min(kept[1:], key=lambda position: abs(numbers[position] - annotated))
            else:
                frames = faces if share == 1 else faces[kept]
                position = kept[spot_apex(self.spotter, frames, landmarks, fps and fps * share)]
            found.setdefault(position, MAIN if share == 1 else f"keep={share:g}")
        return found

    def _cropped(self, pair: Record, place: np.ndarray) -> Record:
        shape = pair["onset_face"].shape[:2]
        size = np.array(shape[::-1])
        to_old = window(place * (size - self.crop * size), self.crop * size, shape)
        faces = {name: resample(pair[name], to_old, shape) for name in ("onset_face", "apex_face")}
        seen = resample(cv2.resize(pair["visibility"], size.tolist()), to_old, shape)
        visibility = cv2.resize(seen, pair["visibility"].shape[::-1], interpolation=cv2.INTER_AREA)
        return faces | regridded(pair, to_old) | {"visibility": visibility}
