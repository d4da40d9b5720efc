"""Tell the head's motion from the expression, and correct the head's depth, from all of a clip's frames at once.

One frame cannot do it: a smile moves half of the face, and looks much like a nod. But over the clip, the patches'
shifts are a sum of few patterns, each with its own course in time.

- Along the expression's courses, the skin's motion is a smooth field that is large only in some places. Its size is
  learnt place by place, so the pose comes to rest on whatever stays still in this clip.
- Along the courses of the nod and the turn, what no pose explains is parallax, which corrects the depth and the
  camera's distance.
- What remains is the head's motion and noise.
"""

from typing import NamedTuple

import numpy as np

from mer_prep.face.head import priors
from mer_prep.face.head.shape import DEPTH_SHAPE, FROM_DEPTH, Head, numbers, stepped
from mer_prep.face.head.tracker import HeadTracker, Level
from mer_prep.geometry.affine import pixel_grid, transform

ROUNDS = 3  # each of which may find one more course of the expression
CLEAR = 2.5  # times the median strength, from which a course is more than noise
MOST_CHANGE = 0.15  # of the patches' response, up to which one linear model serves
SIZINGS = 2  # of the expression, place by place, in each round
NEARBY = 0.15  # eye distances over which its size is pooled
STILL = 0.02  # of its possible motion, which is left to skin that seems to rest
LID_PLAY = 0.1  # of the expression's peak, by which lids and eyeballs move on their own
DOUBT = 7  # times their own variance: real patches also err with the light, the codec and the gaze
RIDGE = 1e-3 * np.eye(6)


class Fit(NamedTuple):
    """Along one course: the head's step, and how it and the misfit answer to a change of the shifts."""

    step: np.ndarray
    gain: np.ndarray  # 6×2N
    stiffness: np.ndarray  # 2N×2N
    pull: np.ndarray  # 2N


def separate(tracker: HeadTracker) -> tuple[Head, np.ndarray]:
    """The head with its depth corrected, and its T×4×4 poses."""
    level = tracker.levels[-1]
    tracked, shifts, designs, steps = map(np.array, zip(*tracker.sightings, strict=True))
    # Frames in which the head has turned far keep the tracker's own poses.
    near = np.flatnonzero(_norms(designs - designs[0]) <= MOST_CHANGE * _norms(designs)[0])
    if len(near) < 2:
        return tracker.head, stepped(tracked, steps)

    shifts = shifts[near]
    model = _Model(level, near, designs[near].mean(axis=0), np.median(shifts[1:, 1], axis=0))
    for done in range(ROUNDS):
        poses = stepped(tracked[near], steps[near])
        if done < 2:  # after which the poses hardly change
            parallax = _centred(level.parallax(poses).reshape(2, len(near), -1))
        left = (shifts[:, 0] - (designs[near] @ steps[near, None, :, None])[..., 0]).reshape(len(near), -1)
        change = model.improve(poses, _centred(left), parallax, most=done + 1)
        steps[near] += change - change[0]

    grid = transform(FROM_DEPTH, pixel_grid(DEPTH_SHAPE)).reshape(-1, 2).astype(np.float32)
    spread = priors.depth_covariance(grid, model.points.astype(np.float32)) @ (model.prior @ model.errors)[:-1]
    depth = tracker.head.depth + spread.reshape(DEPTH_SHAPE).astype(np.float32)
    head = Head(tracker.head.to_frame, depth, tracker.head.perspective + float(model.errors[-1]))
    return head, stepped(tracked, steps)


class _Model:
    """One clip's patches, with their shifts flattened to 2N. `errors` has their depths', then the perspective's."""

    def __init__(self, level: Level, times: np.ndarray, design: np.ndarray, variance: np.ndarray) -> None:
        self.points, self.design = level.points[:, :2].astype(float), design.reshape(-1, 6)
        self.times, self.errors = times, np.zeros(len(self.points) + 1)
        self.shares: dict[int, np.ndarray] = {}  # for each course of the expression, its size against its peak
        self.variance = DOUBT * variance.ravel() + 0.01**2
        self.belief = 1 / (1 + self.variance / (3 * np.median(self.variance)))  # blank skin gives wild shifts
        self.lids = (level.votes < 0.1).repeat(2)
        self.weights = np.where(self.lids, 0.1, 1) / np.sqrt(self.variance + np.median(self.variance))
        self.mobility = priors.mobility(self.points)
        self.skin = priors.skin_correlation(self.points, level.patches.axes)
        covariance = priors.depth_covariance(self.points, self.points) + 0.02**2 * np.eye(len(self.points))
        self.prior = np.pad(np.linalg.inv(covariance), (0, 1))  # the precision of the errors
        self.prior[-1, -1] = priors.PERSPECTIVE_ERROR**-2
        nearness = np.exp(-0.5 * np.square(priors.distances(self.points, self.points) / NEARBY).clip(max=60))
        self.pooling = nearness / nearness.sum(axis=1, keepdims=True)

    def improve(self, poses: np.ndarray, shifts: np.ndarray, parallax: np.ndarray, most: int) -> np.ndarray:
        """Correct `errors`, and give the T×6 change of the poses, from the T×2N shifts that they leave.

        The expression may take up to `most` courses.
        """
        shifts = shifts - parallax[0] * self.errors[:-1].repeat(2) - parallax[1] * self.errors[-1]
        courses, strengths = _courses(shifts * self.weights)
        moving = courses[:, : np.clip((strengths > CLEAR * np.median(strengths)).sum(), 1, most)]
        turning, strengths = _courses(parallax[0] - moving @ (moving.T @ parallax[0]))
        courses = np.column_stack([moving, turning[:, :2][:, strengths[:2] > 1e-3]])
        patterns = courses.T @ shifts
        rest = shifts - courses @ patterns

        precision = self.design.T / self.variance @ self.design + RIDGE
        expected = priors.smoothing_steps(self.times, numbers(poses), moving, precision)
        fits = [self._under_expression(k, patterns[k], *prior) for k, prior in enumerate(expected)]
        fits += self._under_turn(patterns[len(fits) :], rest)
        steps = self._correct_shape(fits, courses.T @ parallax)
        weighted = self.design.T / np.maximum(self.variance, np.square(rest).mean(axis=0))
        return courses @ steps + np.linalg.solve(weighted @ self.design + RIDGE, weighted @ rest.T).T

    def _correct_shape(self, fits: list[Fit], parallax: np.ndarray) -> np.ndarray:
        """Correct `errors` by what all courses' fits leave over, and give the steps that then suit those courses."""
        own = np.eye(len(self.points)).repeat(2, axis=0)
        effects = [np.column_stack([own * depth[:, None], camera]) for depth, camera in zip(*parallax, strict=True)]
        system, pull = self.prior.copy(), -self.prior @ self.errors
        for fit, effect in zip(fits, effects, strict=True):
            system += effect.T @ fit.stiffness @ effect
            pull += fit.pull @ effect
        change = np.linalg.solve(system, pull)
        self.errors += change
        return np.array([fit.step - fit.gain @ (effect @ change) for fit, effect in zip(fits, effects, strict=True)])

    def _under_expression(self, course: int, pattern: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> Fit:
        """`mean` and `covariance` are of the step that the head's inertia leads one to expect."""
        peak = self._size(self.belief * pattern).max() + 1e-9
        noise = np.diag(self.variance + self.lids * (LID_PLAY * peak) ** 2)
        for _ in range(SIZINGS):
            skin = self._skin(peak * self.shares.get(course, self.mobility))
            solved = np.linalg.solve(skin + noise, np.column_stack([self.design, pattern]))
            normal, pull = self.design.T @ solved[:, :6] + RIDGE, self.design.T @ solved[:, 6]
            # A head may really move with its expression, so the face is believed where it clearly disagrees.
            gap = np.linalg.solve(normal, pull) - mean
            surprise = gap @ np.linalg.solve(covariance + np.linalg.inv(normal), gap)
            trust = np.linalg.inv(covariance) * min(1, 10 / (4 + surprise)) ** 4
            step = np.linalg.solve(normal + trust, pull + trust @ mean)
            self.shares[course] = np.hypot(self._size(skin @ (solved @ [*-step, 1])) / peak, STILL * self.mobility)
        return self._fit(pattern, np.linalg.inv(skin + noise), trust, mean)

    def _under_turn(self, patterns: np.ndarray, rest: np.ndarray) -> list[Fit]:
        """Skin that stirs along the other courses does so along these too, and must not pass for parallax."""
        if not len(patterns):
            return []
        unrest = self._size(self.belief * (_courses(rest * self.weights)[0][:, 0] @ rest))
        inverse = np.linalg.inv(self._skin(unrest) + np.diag(self.variance + 0.2 * unrest.repeat(2) ** 2))
        return [self._fit(pattern, inverse, 0 * RIDGE, np.zeros(6)) for pattern in patterns]

    def _fit(self, pattern: np.ndarray, inverse: np.ndarray, trust: np.ndarray, mean: np.ndarray) -> Fit:
        """Least squares, with `inverse` as the precision of the shifts and `trust` as that of the step's `mean`."""
        weighted = inverse @ self.design
        spread = np.linalg.inv(self.design.T @ weighted + trust + RIDGE)
        step, gain = spread @ (pattern @ weighted + trust @ mean), spread @ weighted.T
        return Fit(step, gain, inverse - weighted @ gain, inverse @ pattern - weighted @ step)

    def _skin(self, size: np.ndarray) -> np.ndarray:
        """The covariance of the shifts of skin that moves by about this much at each patch."""
        return self.skin * size.repeat(2) * size.repeat(2)[:, None]

    def _size(self, pattern: np.ndarray) -> np.ndarray:
        """The length of a pattern's shifts around each patch."""
        return np.sqrt(self.pooling @ np.square(pattern).reshape(-1, 2).sum(axis=1))


def _courses(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The orthonormal courses in time of T×M values, as columns, and their falling strengths."""
    courses, strengths, _ = np.linalg.svd(values, full_matrices=False)
    return courses[:, : len(values) - 1], strengths[: len(values) - 1]


def _centred(values: np.ndarray) -> np.ndarray:
    """The first frame's noise is in every frame's shifts, and has no course."""
    return values - values.mean(axis=-2, keepdims=True)


def _norms(designs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(designs.reshape(len(designs), -1), axis=1)
