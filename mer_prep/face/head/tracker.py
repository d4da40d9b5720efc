"""Keep up with the head from frame to frame, by the pose that most patches of the face agree on."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.head.patches import Patches, Shifts
from mer_prep.face.head.shape import Head, jacobian, numbers, rigid
from mer_prep.geometry.affine import pixel_grid, scale_of, transform
from mer_prep.geometry.median import middle
from mer_prep.geometry.resample import sample, within

SIZES = (48, 96, 192)  # sides of the tracked views, coarse to fine
COUNTS = (8, 12, 16)  # of patches along each side of a view
VIEW = (SIZES[-1], SIZES[-1])
EYE_DISTANCE, EYE_HEIGHT = 0.35, 0.31
UNIT = EYE_DISTANCE * SIZES[-1]  # pixels of the view in an eye distance
SKIN_SLACK = 0.02  # pixels by which a patch at rest may differ from the head
MOBILE_VOTE = 0.4  # of brows, lips and chin; much less, and raised cheeks would outvote the rest
MIN_LIKENESS = 0.15
MIN_FACING = 0.4  # the area of a patch that has turned away, against the others'
NEIGHBOUR = 4.0  # pixels of the view
SPREADS = np.geomspace(4, 1, 5)  # how tolerant each round of the robust fit is
MOMENTUM = 0.8  # the share of its last step that the head is expected to repeat


class FaceLost(InputError):
    """Apart from other faults of a clip, because the caller must say at which frame."""

    def __init__(self, position: int) -> None:
        super().__init__("the face is lost: it leaves the frame, turns away or is covered.")
        self.position = position


class Level:
    """The patches of one size, as points of the head. `placement` maps their view to the first frame."""

    def __init__(self, patches: Patches, placement: np.ndarray, head: Head, votes: np.ndarray) -> None:
        self.patches, self.votes, self._head = patches, votes, head
        self._pixels = transform(placement, patches.centres)
        self._free = np.array([head.is_solid] * 2 + [True] * 4)  # a flat head neither nods nor turns
        # Each centre, and its neighbours to the right and below, which show how a turn stretches the patch.
        self._corners = head.lift(transform(placement, patches.centres + NEIGHBOUR * np.eye(3)[:, None, 1:]))
        self.points = self._corners[0]

    def response(self, pose: np.ndarray) -> np.ndarray:
        """N×2×2: each patch's shifts when its point moves in the image. It is zero for those that have turned away."""
        centre, right, below = cv2.perspectiveTransform(self._corners, self._head.camera(pose))
        (a, c), (b, d) = (right - centre).T, (below - centre).T
        area = a * d - b * c
        facing = area > MIN_FACING * middle(area)
        return self.patches.axes @ (np.array([[d, -c], [-b, a]]) * facing * NEIGHBOUR / np.where(facing, area, 1)).T

    def design(self, pose: np.ndarray) -> np.ndarray:
        """N×2×6: the patches' shifts for a small step from this pose."""
        return self.response(pose) @ jacobian(self.points @ pose[:3, :3].T + pose[:3, 3]) * self._free

    def parallax(self, poses: np.ndarray) -> np.ndarray:
        """2×T×N×2: the patches' shifts at each pose, for a unit more of depth and for a unit more of perspective."""
        head, small = self._head, 0.02
        heads = head, replace(head, depth=head.depth + small), replace(head, perspective=head.perspective + small)
        points = [other.lift(self._pixels)[None].astype(float) for other in heads]
        shifts = []
        for pose in poses:
            usual, *others = (
                cv2.perspectiveTransform(p, h.camera(pose))[0] for p, h in zip(points, heads, strict=True)
            )
            shifts.append(np.vecdot(self.response(pose), (np.array(others) - usual)[:, :, None]) / small)
        return np.stack(shifts, axis=1)

    def fit(self, shifts: Shifts, design: np.ndarray) -> np.ndarray:
        """The step that most patches agree on.

        Every textured patch starts with about one vote however strong its edges are, since the strongest edges,
        of brows, lids and lips, are the ones that move by themselves.
        """
        design, along, votes = design.reshape(-1, 6), shifts.along.ravel(), self.votes[:, None]
        variance = shifts.variance + (self.patches.zoom * SKIN_SLACK) ** 2
        weights, precise = votes / (variance + middle(variance)), votes / variance
        # A coarse view says little of a nod or a turn, which is then left to the finer ones.
        ridge = np.diag([1e3, 1e3, 1, 1, 1, 1])
        for spread in SPREADS:
            weighted = design.T * weights.ravel()
            step = cv2.solve(weighted @ design + ridge, weighted @ along)[1].ravel()
            misfit = (along - design @ step).reshape(-1, 2) ** 2 / variance
            misfit = misfit[:, :1] + misfit[:, 1:]
            weights = precise / (1 + misfit / (spread * (middle(misfit) + 2e-3))) ** 2
        return step


class Sighting(NamedTuple):
    """What one level's patches measure when the head is `assumed` to have a pose, and the step that they ask for."""

    assumed: np.ndarray
    shifts: Shifts
    design: np.ndarray
    step: np.ndarray

    @property
    def pose(self) -> np.ndarray:
        return rigid(self.step) @ self.assumed

    @property
    def moved(self) -> float:
        """The step's size in pixels of the view."""
        return float(np.sqrt(2 * np.square(self.design.reshape(-1, 6) @ self.step).mean()))


class HeadTracker:
    """Tracks a head from the first frame. It keeps the finest level's last sighting of each frame."""

    def __init__(self, first: np.ndarray, landmarks: np.ndarray, head: Head) -> None:
        self.head, self._pose, self._coasting = head, np.eye(4), np.zeros(6)
        placement = place_crop(landmarks, VIEW, EYE_DISTANCE, EYE_HEIGHT)
        pixels, points = transform(placement, pixel_grid(VIEW)), transform(np.linalg.inv(placement), landmarks)
        self._scale, self._nose = scale_of(placement), head.lift(landmarks[[scheme.NOSE_TIP]])
        self._points = head.lift(pixels)
        view = self._view(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY))
        mask = scheme.region(VIEW, scheme.outline(points, scheme.FOREHEAD), -0.03 * UNIT) & within(
            first.shape, pixels, 2
        )
        votes = _votes(points)
        self.levels = []
        for size, count in zip(SIZES, COUNTS, strict=True):
            patches = Patches(view, mask, size, count)
            column, row = np.rint(patches.centres).astype(int).T
            self.levels.append(Level(patches, placement, head, votes[row, column]))
        self.sightings = [self._align(self.levels[-1], view)._replace(step=np.zeros(6))]

    def track(self, frame: np.ndarray) -> None:
        """Follow the head into this RGB frame. Give the frames in order."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        *coarse, finest = self.levels
        before = self._pose
        self._pose = rigid(self._coasting) @ before
        view = self._view(grey)
        likeness, seen = coarse[0].patches.likeness(view), self._align(finest, view)
        steady = seen.moved < 0.7 and likeness > 0.9
        if not steady:  # too far for the finest view to be sure of
            for level in coarse:
                seen, view = self._settle(level, grey, self._align(level, view), view, tolerance=0.2, most=8)
            likeness, seen = coarse[0].patches.likeness(view), self._align(finest, view)
        seen, _ = self._settle(finest, grey, seen, view, tolerance=0.15, most=3)
        self.sightings.append(seen)
        self._pose = seen.pose
        self._coasting = steady * MOMENTUM * numbers(self._pose @ np.linalg.inv(before))

        if likeness < MIN_LIKENESS or not within(frame.shape, self.head.project(self._nose, self._pose)).all():
            raise FaceLost(len(self.sightings) - 1)

    def _settle(
        self, level: Level, grey: np.ndarray, seen: Sighting, view: np.ndarray, tolerance: float, most: int
    ) -> tuple[Sighting, np.ndarray]:
        """Take steps until the next would be smaller than `tolerance`."""
        for _ in range(most):
            if seen.moved < tolerance:
                break
            self._pose = seen.pose
            view = self._view(grey)
            seen = self._align(level, view)
        return seen, view

    def _align(self, level: Level, view: np.ndarray) -> Sighting:
        shifts, design = level.patches.measure(view), level.design(self._pose)
        return Sighting(self._pose, shifts, design, level.fit(shifts, design))

    def _view(self, grey: np.ndarray) -> np.ndarray:
        return sample(grey, self.head.project(self._points, self._pose), self._scale, rough=True)


def _votes(landmarks: np.ndarray) -> np.ndarray:
    """How much each pixel of the view may say about the head: next to nothing on the lids, less on brows and lips."""
    votes = np.ones(VIEW)
    for part in (scheme.LEFT_BROW, scheme.RIGHT_BROW, scheme.MOUTH + scheme.CHIN):
        votes[scheme.region(VIEW, landmarks[part], 0.1 * UNIT)] = MOBILE_VOTE
    votes[scheme.eyes_region(VIEW, landmarks, 0.05)] = 0.02
    return votes
