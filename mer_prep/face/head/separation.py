"""Separate the head's motion from the expression, and correct the head's depth, using all key frames together.

One frame is not enough: a smile moves half of the face, and looks much like a nod. But over the clip, the patches'
shifts are a sum of few patterns, each with its own course in time.

- Along the expression's courses, `Skin` finds the parts of the face that stay still in this clip.
- Along the courses of the nod and the turn, what no pose explains is parallax, which corrects the depth and the
  camera's distance.
- What remains is the head's motion and noise.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mer_prep.face.head import priors
from mer_prep.face.head.shape import DEPTH_SHAPE, FROM_DEPTH, Head, numbers, stepped
from mer_prep.face.head.skin import RIDGE, Expected, Skin, believed
from mer_prep.face.head.tracker import HeadTracker, Level, Sighting
from mer_prep.geometry.cholesky import inverse, solve
from mer_prep.geometry.median import median_along_first_axis, middle

ROUNDS = 3  # each of which may find one more course of the expression
CLEAR = 2.5  # times the median strength, from which a course is more than noise
MOST_CHANGE = 0.15  # of the patches' response, up to which one linear model serves
DOUBT = 7  # times their own variance: real patches also err with the light, the codec and the gaze
MOST_PATTERNS = 6  # of the skin's motion, that are kept for the frames between the keys


class Fit(NamedTuple):
    """Along one course: the head's step, and how it and the misfit answer to a change of the head's shape."""

    step: np.ndarray
    gain: np.ndarray  # 6×(N+1)
    stiffness: np.ndarray  # (N+1)×(N+1)
    pull: np.ndarray  # N+1


def separate(tracker: HeadTracker, sightings: Mapping[int, Sighting]) -> tuple[Head, np.ndarray, np.ndarray | None]:
    """From the sighting at each position: the corrected head, its T×4×4 poses, and the skin's patterns.

    These are K×N×2: the main ways in which it has moved the finest patches, along the view's x and y.
    """
    level, times = tracker.finest, np.array(list(sightings))
    tracked, measured, responses, designs, steps = zip(*sightings.values(), strict=True)
    tracked, responses, designs, steps = map(np.array, (tracked, responses, designs, steps))
    near = _norms(designs - designs[0]) <= MOST_CHANGE * _norms(designs)[0]
    if near.sum() < 2:
        return tracker.head, stepped(tracked, steps), None

    shifts, variances = np.array([each.along for each in measured]), np.array([each.variance for each in measured])
    model = _Model(level, times[near], designs[near].mean(axis=0), median_along_first_axis(variances[near][1:]))

    def left() -> np.ndarray:
        """The residual shifts after the steps."""
        return (shifts - (designs @ steps[:, None, :, None])[..., 0]).reshape(len(times), -1)[near]

    for done in range(ROUNDS):
        poses = stepped(tracked, steps)
        if done < 2:  # after which the poses hardly change
            parallax = level.parallax(poses, responses).reshape(2, len(times), -1)
        change = model.improve(poses[near], _centred(left()), _centred(parallax[:, near]), most=done + 1)
        steps[near] += change - change[0]

    shifts -= model.explained(parallax).reshape(shifts.shape)
    # A frame in which the head has turned far is fitted alone.
    for far in np.flatnonzero(~near):
        steps[far] = level.fit(measured[far]._replace(along=shifts[far]), designs[far])
    patterns = _courses(left() * model.weights)[0][:, :MOST_PATTERNS].T @ left() / np.sqrt(near.sum())
    patterns = (patterns.reshape(len(patterns), -1, 1, 2) @ level.patches.axes)[:, :, 0]
    return model.corrected(tracker.head), stepped(tracked, steps), patterns


class _Model:
    """One clip's patches, with their shifts flattened to 2N. `errors` has their depths', then the perspective's."""

    def __init__(self, level: Level, times: np.ndarray, design: np.ndarray, variance: np.ndarray) -> None:
        self.skin = Skin(level)
        self.points, self.design = self.skin.points, design.reshape(-1, 6)
        self.times, self.errors = times, np.zeros(len(self.points) + 1)
        self.shares: dict[int, np.ndarray] = {}  # for each course of the expression, its size against its peak
        self.variance = DOUBT * variance.ravel() + 0.01**2
        self.weights = np.where(self.skin.lids, 0.1, 1) / np.sqrt(self.variance + middle(self.variance))
        covariance = priors.depth_covariance(self.points, self.points) + 0.02**2 * np.eye(len(self.points))
        self.prior = np.zeros((len(self.errors),) * 2)  # the precision of the errors
        self.prior[:-1, :-1], self.prior[-1, -1] = inverse(covariance), priors.PERSPECTIVE_ERROR**-2

    def explained(self, parallax: np.ndarray) -> np.ndarray:
        """The T×2N shifts that `errors` account for."""
        return parallax[0] * self.errors[:-1].repeat(2) + parallax[1] * self.errors[-1]

    def corrected(self, head: Head) -> Head:
        xs, ys = (FROM_DEPTH[k, k] * np.arange(DEPTH_SHAPE[1 - k]) + FROM_DEPTH[k, 2] for k in (0, 1))
        change = priors.depth_field(self.points, (self.prior @ self.errors)[:-1], xs, ys)
        return Head(head.to_frame, head.depth + change.astype(np.float32), head.perspective + float(self.errors[-1]))

    def improve(self, poses: np.ndarray, shifts: np.ndarray, parallax: np.ndarray, most: int) -> np.ndarray:
        """Correct `errors`, and give the T×6 change of the poses, from the T×2N shifts that they leave.

        The expression may take up to `most` courses.
        """
        shifts = shifts - self.explained(parallax)
        courses, strengths = _courses(shifts * self.weights)
        moving = courses[:, : np.clip((strengths > CLEAR * median_along_first_axis(strengths)).sum(), 1, most)]
        turning, strengths = _courses(parallax[0] - moving @ (moving.T @ parallax[0]))
        courses = np.column_stack([moving, turning[:, :2][:, strengths[:2] > 1e-3]])
        patterns, effects = courses.T @ shifts, (courses.T @ parallax).swapaxes(0, 1)
        rest = shifts - courses @ patterns

        precision = self.design.T / self.variance @ self.design + RIDGE
        expected = priors.smoothing_steps(self.times, numbers(poses), moving, precision)
        fits = [
            self._under_expression(k, patterns[k], effects[k], Expected(*prior)) for k, prior in enumerate(expected)
        ]
        fits += self._under_turn(patterns[len(fits) :], effects[len(fits) :], rest)
        weighted = self.design.T / np.maximum(self.variance, np.square(rest).mean(axis=0))
        return courses @ self._correct_shape(fits) + solve(weighted @ self.design + RIDGE, weighted @ rest.T).T

    def _correct_shape(self, fits: list[Fit]) -> np.ndarray:
        """Correct `errors` by what all courses' fits leave over, and give the steps that then suit those courses."""
        system = sum((fit.stiffness for fit in fits), self.prior)
        change = solve(system, sum((fit.pull for fit in fits), -self.prior @ self.errors))
        self.errors += change
        return np.array([fit.step - fit.gain @ change for fit in fits])

    def _under_expression(self, course: int, pattern: np.ndarray, effect: np.ndarray, expected: Expected) -> Fit:
        peak, shares = self.skin.peak(pattern, self.variance), self.shares.get(course, self.skin.mobility)
        split = self.skin.split(pattern, self.design, self.variance, expected, peak, shares)
        self.shares[course] = split.shares
        return self._fit(pattern, effect, split.covariance, split.trust, expected.mean)

    def _under_turn(self, patterns: np.ndarray, effects: np.ndarray, rest: np.ndarray) -> list[Fit]:
        """Skin that moves along the other courses also moves along these, and must not be mistaken for parallax."""
        if not len(patterns):
            return []
        unrest = self.skin.size(believed(_courses(rest * self.weights)[0][:, 0] @ rest, self.variance))
        total = self.skin.covariance(unrest, self.variance + 0.2 * unrest.repeat(2) ** 2)
        return [self._fit(*course, total, 0 * RIDGE, np.zeros(6)) for course in zip(patterns, effects, strict=True)]

    def _fit(
        self, pattern: np.ndarray, effect: np.ndarray, total: np.ndarray, trust: np.ndarray, mean: np.ndarray
    ) -> Fit:
        """Least squares, with `total` as the covariance of the shifts and `trust` as the precision of the `mean` step.

        `effect` is 2×2N: the shifts for a unit more of each patch's own depth, and for a unit more of perspective.
        """
        count, rows = len(self.points), np.arange(len(pattern))
        columns = np.zeros((len(pattern), count + 8), np.float32)  # for the errors, the step and the pattern
        columns[rows, rows // 2], columns[:, count] = effect
        columns[:, -7:-1], columns[:, -1] = self.design, pattern
        normal = (columns.T @ solve(total, columns)).astype(float)
        shape, pose = slice(count + 1), slice(-7, -1)
        spread = inverse(normal[pose, pose] + trust + RIDGE)
        step, gain = spread @ (normal[pose, -1] + trust @ mean), spread @ normal[pose, shape]
        stiffness = normal[shape, shape] - normal[shape, pose] @ gain
        return Fit(step, gain, stiffness, normal[shape, -1] - normal[shape, pose] @ step)


def _courses(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The orthonormal courses in time of T×M values, as columns, and their falling strengths."""
    if len(values) > values.shape[1]:
        courses, strengths, _ = np.linalg.svd(values, full_matrices=False)
        return courses, strengths
    powers, courses = np.linalg.eigh(values @ values.T)
    return courses[:, :0:-1], np.sqrt(powers[:0:-1].clip(0))


def _centred(values: np.ndarray) -> np.ndarray:
    """The first frame's noise is in every frame's shifts, and has no course."""
    return values - values.mean(axis=-2, keepdims=True)


def _norms(designs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(designs.reshape(len(designs), -1), axis=1)
