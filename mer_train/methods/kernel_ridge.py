"""Kernel ridge regression, for one training set, or for many that each leave out a few samples of one kernel.

`kernel` is N×N, and 1 is added to it here, which lets the regression learn an offset. The many training sets share one
inverse, into which no label goes. So a label that a split leaves out cannot change even the rounding of its scores.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from mer_cache._shared.errors import InputError

# Up to this many samples, or if a split leaves out more than this share, each split is as quickly solved alone.
FEW_SAMPLES, LARGE_SHARE = 300, 1 / 8
BATCH_ROWS = 1024
TOLERANCE = 1e-8


class Problem(NamedTuple):
    """Rows of the kernel to learn from and to score. `labels` and `groups` have an entry for each row in `train`."""

    train: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    test: np.ndarray


def class_weights(kernel: np.ndarray, labels: np.ndarray, classes: int, ridge: float) -> np.ndarray:
    """N×classes weights. Every class counts the same, however few its samples are."""
    return cho_solve((_factor(kernel, _balanced(labels, ridge)), True), _one_hot(labels, classes).T, check_finite=False)


def class_scores(kernel: np.ndarray, problems: Sequence[Problem], classes: int, ridge: float) -> Iterator[np.ndarray]:
    """For each problem, the scores that its `class_weights` give to its test rows."""
    if not _worth_sharing(kernel, problems):
        for train, labels, _, test in problems:
            weights = class_weights(kernel[np.ix_(train, train)], labels, classes, ridge)
            yield scores(kernel[np.ix_(test, train)], weights)
        return
    inverse = _inverse(kernel, ridge)
    for batch in _batches(problems, len(kernel), classes):
        # The system is symmetric, so it can be solved for the classes or for the test rows, whichever are fewer.
        sides = [
            (kernel[np.ix_(test, train)].astype(np.float64) + 1, _one_hot(labels, classes))
            for train, labels, _, test in batch
        ]
        solved = _conjugate_gradients(
            Inverses(inverse, [problem.train for problem in batch]),
            [_balanced(problem.labels, ridge) - ridge for problem in batch],
            [min(pair, key=len) for pair in sides],
        )
        for (alike, targets), rows in zip(sides, solved, strict=True):
            yield rows @ targets.T if len(alike) <= classes else alike @ rows.T


def flag_weights(
    kernel: np.ndarray, flags: np.ndarray, groups: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights for N×k flags, and the N×k scores that each sample gets when its whole group is left out."""
    return next(_flag_weights(Inverses(_inverse(kernel, ridge), [np.arange(len(kernel))]), [flags], [groups]))


def flag_scores(
    kernel: np.ndarray, problems: Sequence[Problem], ridge: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """As `flag_weights` for each problem, with the scores of its test rows in place of the weights."""
    for (train, _, _, test), (weights, left_out) in zip(problems, _flag_fits(kernel, problems, ridge), strict=True):
        yield scores(kernel[np.ix_(test, train)], weights), left_out


def scores(kernel: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`kernel` is between the samples to score and those that `weights` belong to."""
    return (kernel.astype(np.float64) + 1) @ weights


class Inverses:
    """The inverses of a matrix's parts, each with the rows and columns of one of `trains`, from that of the whole.

    With H for the rows that a part lacks, its inverse is G - G[:, H] G[H, H]⁻¹ G[H, :], or G - CᵀC for short.
    """

    def __init__(self, whole: np.ndarray, trains: list[np.ndarray]) -> None:
        self.whole, self.trains = whole, trains
        self.lacking = [np.flatnonzero(np.bincount(train, minlength=len(whole)) == 0) for train in trains]
        self.corrections = [
            solve_triangular(cholesky(whole[np.ix_(rows, rows)], lower=True), whole[rows], lower=True)
            if len(rows)
            else whole[:0]
            for rows in self.lacking
        ]

    def stack(self, parts: list[np.ndarray]) -> tuple[np.ndarray, list[slice]]:
        """The vectors of all parts as rows of full length, and where those of each part are."""
        ends = np.cumsum([len(part) for part in parts])
        places = [slice(end - len(part), end) for part, end in zip(parts, ends, strict=True)]
        rows = np.zeros((ends[-1], len(self.whole)))
        for part, place, train in zip(parts, places, self.trains, strict=True):
            rows[place, train] = part
        return rows, places

    def unstack(self, rows: np.ndarray, places: list[slice]) -> list[np.ndarray]:
        return [rows[place, train] for place, train in zip(places, self.trains, strict=True)]

    def times(self, rows: np.ndarray, places: list[slice]) -> np.ndarray:
        """Each row of a `stack` times the inverse of its part. All share one large product."""
        product = rows @ self.whole
        for place, lacking, correction in zip(places, self.lacking, self.corrections, strict=True):
            product[place] -= (rows[place] @ correction.T) @ correction
            product[place, lacking] = 0
        return product

    def blocks(self, part: int, members: np.ndarray) -> np.ndarray:
        """For m×s positions within a part, the m blocks of s×s on the diagonal of its inverse."""
        rows = self.trains[part][members]
        correction = self.corrections[part].T[rows]
        return self.whole[rows[:, :, None], rows[:, None, :]] - correction @ correction.mT


def _conjugate_gradients(inverses: Inverses, extras: list[np.ndarray], sides: list[np.ndarray]) -> list[np.ndarray]:
    """For each part M and each row b of its side, solve (M + diag(extra)) x = b, with M as the preconditioner."""
    residual, places = inverses.stack(sides)
    extra, _ = inverses.stack([np.broadcast_to(row, side.shape) for row, side in zip(extras, sides, strict=True)])
    solution, direction = np.zeros_like(residual), inverses.times(residual, places)
    image = residual.copy()  # M times the direction, which can be updated without M
    error = np.vecdot(residual, direction)
    goal = TOLERANCE**2 * error
    # A finished row stays in the product and takes steps of 0, or its neighbours' rounding would depend on it.
    while (active := error > goal).any():
        change = image + extra * direction
        step = np.divide(error, np.vecdot(direction, change), out=np.zeros_like(error), where=active)[:, None]
        solution += step * direction
        residual -= step * change
        preconditioned = inverses.times(residual, places)
        before, error = error, np.vecdot(residual, preconditioned)
        kept = np.divide(error, before, out=np.zeros_like(error), where=active)[:, None]
        direction, image = preconditioned + kept * direction, residual + kept * image
    return inverses.unstack(solution, places)


def _flag_fits(
    kernel: np.ndarray, problems: Sequence[Problem], ridge: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if not _worth_sharing(kernel, problems):
        for train, flags, groups, _ in problems:
            yield flag_weights(kernel[np.ix_(train, train)], flags, groups, ridge)
        return
    inverse = _inverse(kernel, ridge)
    for batch in _batches(problems, len(kernel), problems[0].labels.shape[1]):
        trains, all_flags, all_groups, _ = zip(*batch, strict=True)
        yield from _flag_weights(Inverses(inverse, list(trains)), all_flags, all_groups)


def _flag_weights(
    inverses: Inverses, flags: Sequence[np.ndarray], groups: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rows, places = inverses.stack([values.T for values in flags])
    for part, weights in enumerate(inverses.unstack(inverses.times(rows, places), places)):
        left_out = flags[part].astype(np.float64)
        # The errors of a group that is left out are its weights, divided by its block of the inverse.
        for members in _members_by_size(groups[part]):
            left_out[members] -= np.linalg.solve(inverses.blocks(part, members), weights.T[members])
        yield weights.T, left_out


def _members_by_size(groups: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of each group's members, as an m×s array for the m groups of each size s."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))


def _worth_sharing(kernel: np.ndarray, problems: Sequence[Problem]) -> bool:
    kept = np.mean([len(problem.train) for problem in problems]) / len(kernel)
    return len(kernel) > FEW_SAMPLES and len(problems) > 1 and bool(kept >= 1 - LARGE_SHARE)


def _batches(problems: Sequence[Problem], samples: int, targets: int) -> Iterator[list[Problem]]:
    """As many problems at a time as keep the vectors of their targets and of their left-out rows small."""
    batch: list[Problem] = []
    rows = 0
    for problem in problems:
        batch.append(problem)
        rows += targets + samples - len(problem.train)
        if rows >= max(BATCH_ROWS, samples // 8):
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _balanced(labels: np.ndarray, ridge: float) -> np.ndarray:
    """Each sample's ridge, in proportion to the size of its class."""
    counts = np.bincount(labels)
    return ridge * np.count_nonzero(counts) * counts[labels] / len(labels)


def _one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    return (np.arange(classes)[:, None] == labels).astype(np.float64)


def _factor(kernel: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The lower Cholesky factor of the system, made in one copy of the kernel."""
    system = np.add(kernel, 1, dtype=np.float64)
    system[np.diag_indices(len(system))] += ridge
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise InputError("some samples are too alike to be fitted with so small a `ridge`. Set a larger one.")
    return factor


def _inverse(kernel: np.ndarray, ridge: float) -> np.ndarray:
    inverse = lapack.dpotri(_factor(kernel, ridge), lower=True, overwrite_c=True)[0].T
    for row in range(len(inverse)):  # LAPACK fills in one triangle.
        inverse[row, :row] = inverse[:row, row]
    return inverse
