"""What is known before a clip is seen: how skin moves, how heads move, and how they differ in shape."""

from bisect import bisect

import numpy as np

from mer_prep.face.head.shape import squared_distances

# Where muscles act on the right half of a face: the centre, the reach along x and y, and how far they pull.
MUSCLES = [
    ((0.4, -0.42), (0.45, 0.25), 1.0),  # brow
    ((0.55, 0.55), (0.3, 0.25), 0.7),  # cheek
    ((0.3, 1.15), (0.45, 0.42), 1.0),  # lips
    ((0.0, 1.6), (0.5, 0.3), 1.0),  # chin
]
EYE_CORNERS = ((0.4, 0.02), (0.45, 0.1), 0.6)  # ligaments tie them to the bone, which absorbs this much of a pull
LEAST_MOBILITY = 0.12
SKIN_REACH = 0.14  # eye distances over which skin moves together
SYMMETRY = 0.7  # the correlation of the two halves of a face
DEPTH_ERRORS = [(0.07, 0.14), (0.07, 0.6)]  # of an assumed depth: their size and their reach, in eye distances
DEPTH_TILT = 0.07
PERSPECTIVE_ERROR = 0.04  # which spans cameras from 40 cm to far away

HEAD_TIME = 0.3  # the fraction of a clip over which a head's course is smooth
MOST_TIMES = 48
NEAR_KEYS = 4  # on each side of a frame, which tell how steady the head is there
SWERVE = 4  # between the keys, a head may change its course this many times as sharply as at them
WANDERS, JITTERS = np.geomspace(0.3, 1000, 12), np.array([0.7, 2, 6])  # in units of a pose's noise


def mobility(points: np.ndarray) -> np.ndarray:
    """How far the skin at N×2 points of the head may move, as a fraction of an expression's peak."""
    right = np.column_stack([np.abs(points[:, 0]), points[:, 1]])
    *pulls, held = (
        share * np.exp(-0.5 * np.square((right - centre) / reach).sum(axis=1))
        for centre, reach, share in (*MUSCLES, EYE_CORNERS)
    )
    return np.max(pulls, axis=0).clip(LEAST_MOBILITY) * (1 - held)


def skin_correlation(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The correlation of the skin's motion at N×2 points, along the N×2×2 axes of their patches: 2N×2N."""
    directions, total = axes.reshape(-1, 2).astype(np.float32), 0.02 * np.eye(2 * len(points), dtype=np.float32)
    for mirror, share in zip(np.array([[1, 1], [-1, 1]], np.float32), (1, SYMMETRY), strict=True):
        apart = np.sqrt(squared_distances(points, points * mirror)) / SKIN_REACH
        nearness = (share * (1 + apart) * np.exp(-apart)).repeat(2, axis=1).repeat(2, axis=0)
        total += nearness * (directions @ (directions * mirror).T)
    return total


def depth_covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The covariance of the errors of an assumed depth, between two sets of the head's points."""
    squared = squared_distances(first, second)
    bumps = sum(size**2 * _bell(squared, reach) for size, reach in DEPTH_ERRORS)
    return bumps + DEPTH_TILT**2 * first @ second.T


def depth_field(points: np.ndarray, weights: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """`depth_covariance(grid, points) @ weights` on the grid of these coordinates, one axis at a time."""
    across, down = np.subtract.outer(xs, points[:, 0]) ** 2, np.subtract.outer(ys, points[:, 1]) ** 2
    bumps = sum(size**2 * weights * _bell(down, reach) @ _bell(across, reach).T for size, reach in DEPTH_ERRORS)
    tilt = DEPTH_TILT**2 * weights @ points
    return bumps + np.add.outer(tilt[1] * ys, tilt[0] * xs)


def pooling(points: np.ndarray, reach: float) -> np.ndarray:
    """The N×N weights of a mean over each point's surroundings."""
    nearness = _bell(squared_distances(points, points), reach).astype(float)
    return nearness / nearness.sum(axis=1, keepdims=True)


def _bell(squared: np.ndarray, reach: float) -> np.ndarray:
    return np.exp(np.maximum(squared * (-0.5 / reach**2), -30))  # smaller numbers would be slow to multiply


def smoothing_steps(
    times: np.ndarray, poses: np.ndarray, courses: np.ndarray, precision: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """A head has inertia, so a part of its path that rises and falls with the expression is probably not the head's.

    `poses` is T×6 and `courses` T×K; `precision` is that of one pose. For each course, this gives the mean and the
    covariance of the step that takes it out of the path. The more the head wanders, the wider that covariance is.
    """
    kept = np.linspace(0, len(times) - 1, min(len(times), MOST_TIMES)).round().astype(int)
    time = times[kept] / times[-1]
    design = np.column_stack([courses[kept], np.ones(len(time)), time])
    # Each principal direction of the wandering is judged by itself, since a head may sway and not nod.
    whitening = np.linalg.cholesky(precision).T
    path = poses[kept] @ whitening.T
    rest = path - design @ np.linalg.lstsq(design, path)[0]
    directions = np.linalg.eigh(rest.T @ rest)[1]
    spectrum, waves = np.linalg.eigh(np.exp(-0.5 * np.square(np.subtract.outer(time, time) / HEAD_TIME)))
    design, path = waves.T @ design, waves.T @ path @ directions

    # A regression under each amount of wandering and jitter, and their mean by how likely each is.
    variances = (WANDERS[:, None, None] ** 2 * (spectrum + 1e-4) + JITTERS[:, None] ** 2).reshape(-1, len(time))
    weighted = design.T / variances[:, None]
    covariances = np.linalg.inv(weighted @ design + 1e-10 * np.eye(design.shape[1]))
    fits = covariances @ weighted @ path
    misfits = (np.square(path - design @ fits) / variances[..., None]).sum(axis=1)
    surprises = misfits + (np.log(variances).sum(axis=1) - np.linalg.slogdet(covariances)[1])[:, None]
    odds = np.exp(-0.5 * (surprises - surprises.min(axis=0)))[:, None]
    odds /= odds.sum(axis=0)
    means = (odds * fits).sum(axis=0)
    spreads = (odds * (covariances.diagonal(axis1=1, axis2=2)[..., None] + (fits - means) ** 2)).sum(axis=0)
    back = np.linalg.solve(whitening, directions)
    return [(-back @ means[k], back * (spreads[k] + 1) @ back.T) for k in range(courses.shape[1])]


def between_keys(keys: list[int], poses: np.ndarray, position: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the covariance of the pose at a position that lies between two of three or more K×6 key poses."""
    later = bisect(keys, position)
    since, until = position - keys[later - 1], keys[later] - position
    near = slice(max(0, later - NEAR_KEYS), later + NEAR_KEYS)
    gaps = np.diff(keys[near])[:, None]
    bends = np.diff(np.diff(poses[near], axis=0) / gaps, axis=0) / (gaps[1:] + gaps[:-1])
    swerves = SWERVE * since * until * bends
    return (until * poses[later - 1] + since * poses[later]) / (since + until), swerves.T @ swerves / len(swerves)
