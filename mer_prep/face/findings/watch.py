"""Look for occlusions and blinks in the key frames while they are tracked."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mer_prep.face.crop import place_crop
from mer_prep.face.findings import Finding
from mer_prep.face.findings.recording import blink_findings, cover_findings
from mer_prep.face.head.keys import Key
from mer_prep.face.head.tracker import HeadTracker
from mer_prep.face.visibility import Lookout
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.geometry.median import middle
from mer_prep.geometry.resample import mapped_grid, sample

VIEW, VIEW_EYES = (128, 128), (0.34, 0.23)
STRANGE = 0.35  # of a patch's contrast and the noise: more change than this, that no shift explains, may be a cover
FEWEST_STRANGE = 2
LEAST_LIKENESS = 0.9  # for a cover so large that it would pass for the noise


class Watch:
    """`points` are the landmarks in the `first` RGB frame, and `numbers` are those of all the clip's frames."""

    def __init__(self, tracker: HeadTracker, first: np.ndarray, points: np.ndarray, numbers: Sequence[int]) -> None:
        self._tracker, self._first, self._points, self._numbers = tracker, first, points, numbers
        self._to_source = place_crop(points, VIEW, *VIEW_EYES)
        self._covers: list[Finding] = []
        self._blinks: list[Finding] = []

    def see(self, key: Key) -> None:
        tracker, number = self._tracker, self._numbers[key.position]
        views = tracker.first_view, key.look.view
        self._blinks += blink_findings(views, (self._numbers[0], number), tracker.landmarks)
        # The search for a cover costs more than tracking, so it is made only where the tracker has seen a change.
        change, level = key.look.sighting.shifts.unexplained, tracker.finest
        strange = change > STRANGE * (level.patches.contrast + 4 * middle(change))
        if (strange & level.on_skin).sum() >= FEWEST_STRANGE or key.look.likeness < LEAST_LIKENESS:
            cover = self._lookout.look(*self._face(key.frame, key.look.sighting.pose))[1]
            self._covers += cover_findings(np.array([cover]), [number])

    def findings(self) -> list[Finding]:
        """The worst of each kind."""
        return [max(kind, key=lambda finding: finding.severity) for kind in (self._covers, self._blinks) if kind]

    def _face(self, frame: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = self._tracker.head.project(self._lifted, pose)
        return sample(frame, places, scale_of(self._to_source)), places

    @cached_property
    def _lifted(self) -> np.ndarray:
        return self._tracker.head.lift(mapped_grid(self._to_source, VIEW))

    @cached_property
    def _lookout(self) -> Lookout:
        landmarks = transform(np.linalg.inv(self._to_source), self._points)
        return Lookout(*self._face(self._first, np.eye(4)), self._first.shape, landmarks)
