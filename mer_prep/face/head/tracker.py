"""Find the head in a frame, by the pose that most patches of the face agree on."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.face import scheme
from mer_prep.face.crop import place_crop
from mer_prep.face.head.patches import Patches, Shifts
from mer_prep.face.head.shape import Head, jacobian, rigid
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.geometry.cholesky import solve
from mer_prep.geometry.median import middle
from mer_prep.geometry.resample import mapped_grid, sample, within

SIZES = (48, 96, 192)  # sides of the tracked views, coarse to fine
COUNTS = (8, 12, 16)  # of patches along each side of a view
VIEW = (SIZES[-1], SIZES[-1])
EYE_DISTANCE, EYE_HEIGHT = 0.35, 0.31
UNIT = EYE_DISTANCE * SIZES[-1]  # pixels of the view in an eye distance
SKIN_SLACK = 0.02  # pixels by which a patch at rest may differ from the head
MOBILE_VOTE = 0.4  # of brows, lips and chin; much less, and raised cheeks would outvote the rest
LID_VOTE = 0.02
MIN_LIKENESS = 0.15
IN_PLACE = 0.98  # of its likeness. A face that is 10 px astray still has 0.9, and the finest patches cannot tell.
MIN_FACING = 0.4  # the area of a patch that has turned away, against the others'
NEIGHBOUR = 4.0  # pixels of the view
SPREADS = np.geomspace(4, 1, 5)  # how tolerant each round of the robust fit is
SETTLED = 0.15  # pixels of the view: a smaller step is taken without another look


class FaceLost(InputError):
    """A separate error class, because the caller must add the frame's name to the message."""

    def __init__(self, position: int) -> None:
        super().__init__("the face is lost: it leaves the frame, turns away or is covered.")
        self.position = position


class Level:
    """The patches of one size, as points of the head. `placement` maps their view to the first frame."""

    def __init__(self, patches: Patches, placement: np.ndarray, head: Head, votes: np.ndarray) -> None:
        self.patches, self.votes, self._head = patches, votes, head
        self.on_skin = votes > LID_VOTE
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

    def design(self, pose: np.ndarray, response: np.ndarray) -> np.ndarray:
        """N×2×6: the patches' shifts for a small step from this pose."""
        return response @ jacobian(self.points @ pose[:3, :3].T + pose[:3, 3]) * self._free

    def parallax(self, poses: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """2×T×N×2: the patches' shifts at each pose, for a unit more of depth and for a unit more of perspective."""
        head, small = self._head, 0.02

        def places(other: Head) -> np.ndarray:
            cameras = other.camera(poses)
            seen = cameras[..., :3] @ other.lift(self._pixels).T + cameras[..., 3:]
            return seen[:, :2] / seen[:, 2:]

        others = replace(head, depth=head.depth + small), replace(head, perspective=head.perspective + small)
        moves = (np.array([places(other) for other in others]) - places(head))[..., None] / small
        return responses[..., 0] * moves[:, :, 0] + responses[..., 1] * moves[:, :, 1]

    def distance(self, first: np.ndarray, second: np.ndarray) -> float:
        """How far the patches move from one pose to another, in eye distances."""
        a, b = (cv2.perspectiveTransform(self._corners[:1], self._head.camera(pose)) for pose in (first, second))
        return cv2.norm(a, b) / np.sqrt(len(self.points))

    def fit(self, shifts: Shifts, design: np.ndarray) -> np.ndarray:
        """The step that most patches agree on.

        Every textured patch starts with about one vote however strong its edges are, since the strongest edges,
        of brows, lids and lips, are the ones that move by themselves.
        """
        design, along, votes = design.reshape(-1, 6), shifts.along.ravel(), self.votes[:, None]
        variance = shifts.variance + (self.patches.zoom * SKIN_SLACK) ** 2
        weights, precise = votes / (variance + middle(variance)), votes / variance
        # A coarse view hardly shows a nod or a turn, so the finer views estimate them.
        ridge = np.diag([1e3, 1e3, 1, 1, 1, 1])
        for spread in SPREADS:
            weighted = design.T * weights.ravel()
            step = solve(weighted @ design + ridge, weighted @ along)
            misfit = (along - design @ step).reshape(-1, 2) ** 2 / variance
            misfit = misfit[:, :1] + misfit[:, 1:]
            weights = precise / (1 + misfit / (spread * (middle(misfit) + 2e-3))) ** 2
        return step


class Sighting(NamedTuple):
    """What one level's patches measure when the head is `assumed` to have a pose, and the step that they ask for."""

    assumed: np.ndarray
    shifts: Shifts
    response: np.ndarray
    design: np.ndarray
    step: np.ndarray

    @property
    def pose(self) -> np.ndarray:
        return rigid(self.step) @ self.assumed

    @property
    def moved(self) -> float:
        """The step's size in pixels of the view."""
        moves = self.design.reshape(-1, 6) @ self.step
        return float(np.sqrt(moves @ moves / len(self.design)))


class Look(NamedTuple):
    """The finest level's sighting, the grey view that it was made of, and that view's likeness to the first."""

    sighting: Sighting
    view: np.ndarray
    likeness: float
    lost: bool = False


class HeadTracker:
    """Compares RGB frames with the first. It remembers none of the others, so their order does not matter.

    `landmarks` are on the views.
    """

    def __init__(self, first: np.ndarray, landmarks: np.ndarray, head: Head) -> None:
        self.head, self._placement = head, place_crop(landmarks, VIEW, EYE_DISTANCE, EYE_HEIGHT)
        pixels, self.landmarks = (
            mapped_grid(self._placement, VIEW),
            transform(np.linalg.inv(self._placement), landmarks),
        )
        self._points, self._nose = head.lift(pixels), head.lift(landmarks[[scheme.NOSE_TIP]])
        self.first_view = self._view(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY), np.eye(4))
        face = scheme.region(VIEW, scheme.outline(self.landmarks, scheme.FOREHEAD), -0.03 * UNIT)
        self._mask, self._votes = face & within(first.shape, pixels, 2), _votes(self.landmarks)
        self._coarsest, self.finest = self._level(0), self._level(2)

    def first_sighting(self) -> Sighting:
        return self._unmoved(self.first_view)

    def unmoved(self, frame: np.ndarray) -> Look:
        """The frame as it is where the head was at first."""
        view = self._view(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.eye(4))
        return Look(self._unmoved(view), view, self._coarsest.patches.likeness(view))

    def find(self, frame: np.ndarray, start: np.ndarray, likeness: float = 1) -> Look:
        """Follow the head into this frame from a pose nearby. `likeness` is what it should have once it is found."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        look = self._look(self._view(grey, start), start)
        # The finest view is unreliable if the head has moved far.
        if look.sighting.moved > 0.7 or look.likeness < IN_PLACE * likeness:
            view, pose = look.view, start
            for level in (self._coarsest, self._middle):
                seen, view = self._settle(level, grey, self._align(level, view, pose), view, tolerance=0.2, most=8)
                pose = seen.assumed
            look = look if view is look.view else self._look(view, pose)
        seen, view = self._settle(self.finest, grey, look.sighting, look.view, SETTLED, most=3)
        inside = within(frame.shape, self.head.project(self._nose, seen.pose)).all()
        return Look(seen, view, look.likeness, lost=look.likeness < MIN_LIKENESS or not inside)

    @cached_property
    def _middle(self) -> Level:
        return self._level(1)

    def _level(self, index: int) -> Level:
        patches = Patches(self.first_view, self._mask, SIZES[index], COUNTS[index])
        column, row = np.rint(patches.centres).astype(int).T
        return Level(patches, self._placement, self.head, self._votes[row, column])

    def _look(self, view: np.ndarray, pose: np.ndarray) -> Look:
        return Look(self._align(self.finest, view, pose), view, self._coarsest.patches.likeness(view))

    def _unmoved(self, view: np.ndarray) -> Sighting:
        pose, level = np.eye(4), self.finest
        response = level.response(pose)
        return Sighting(pose, level.patches.measure(view), response, level.design(pose, response), np.zeros(6))

    def _settle(
        self, level: Level, grey: np.ndarray, seen: Sighting, view: np.ndarray, tolerance: float, most: int
    ) -> tuple[Sighting, np.ndarray]:
        """Take steps until the next would be smaller than `tolerance`."""
        for _ in range(most):
            if seen.moved < tolerance:
                break
            pose = seen.pose
            view = self._view(grey, pose)
            seen = self._align(level, view, pose)
        return seen, view

    def _align(self, level: Level, view: np.ndarray, pose: np.ndarray) -> Sighting:
        shifts, response = level.patches.measure(view), level.response(pose)
        design = level.design(pose, response)
        return Sighting(pose, shifts, response, design, level.fit(shifts, design))

    def _view(self, grey: np.ndarray, pose: np.ndarray) -> np.ndarray:
        return sample(grey, self.head.project(self._points, pose), scale_of(self._placement), rough=True)


def _votes(landmarks: np.ndarray) -> np.ndarray:
    """Each pixel's weight in the pose fit: almost zero on the eyelids, and reduced on the brows and lips."""
    votes = np.ones(VIEW)
    for part in (scheme.LEFT_BROW, scheme.RIGHT_BROW, scheme.MOUTH + scheme.CHIN):
        votes[scheme.region(VIEW, landmarks[part], 0.1 * UNIT)] = MOBILE_VOTE
    votes[scheme.eyes_region(VIEW, landmarks, 0.05)] = LID_VOTE
    return votes
