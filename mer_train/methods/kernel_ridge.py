"""Kernel ridge regression, for one training set, or for many that each leave out a few samples of one kernel.

1 is added to every kernel here, which lets the regression learn an offset. Training sets share only work that uses none
of their left-out labels. So a left-out label cannot change its own scores, not even their rounding.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from mer_cache._shared.errors import InputError

FEW_SAMPLES = 300  # Up to this many, each problem is solved alone.
OPEN_BATCHES = 8  # The inner folds of a search come in turns, and each is like the same one of the last turn.
TOLERANCE = 1e-8


class Problem(NamedTuple):
    """Rows of the kernel to learn from and to score. `labels` and `groups` have an entry for each row in `train`."""

    train: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    test: np.ndarray


def scores(kernel: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`kernel` is between the samples to score and those that `weights` belong to."""
    return _with_offset(kernel) @ weights


def class_weights(kernel: np.ndarray, labels: np.ndarray, classes: int, ridge: float) -> np.ndarray:
    """N×classes weights. Every class counts the same, however few its samples are."""
    return _solve(_factor(_with_offset(kernel), _balanced(labels, ridge)), np.eye(classes)[labels])


def class_scores(kernel: np.ndarray, problems: Sequence[Problem], classes: int, ridge: float) -> list[np.ndarray]:
    """For each problem, the scores that its `class_weights` give to its test rows."""
    found: dict[int, np.ndarray] = {}
    for numbers in _batches(problems, len(kernel)):
        batch = [problems[number] for number in numbers]
        if len(batch) > 1:
            found.update(zip(numbers, _shared_class_scores(kernel, batch, classes, ridge), strict=True))
        else:
            train, labels, _, test = batch[0]
            weights = class_weights(_part(kernel, train, train), labels, classes, ridge)
            found[numbers[0]] = scores(_part(kernel, test, train), weights)
    return [found[number] for number in range(len(problems))]


def flag_weights(
    kernel: np.ndarray, problems: Sequence[Problem], ridge: float
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For labels that are N×k flags, and in any order: a problem's number, its weights, and its left-out scores.

    A training sample's left-out score comes from a fit without the sample's group.
    """
    inverted, inverse = np.empty(0, np.intp), np.empty(0)
    for numbers in _batches(problems, len(kernel)):
        batch = [problems[number] for number in numbers]
        rows = np.flatnonzero(_uses(batch, len(kernel)))
        if not np.array_equal(rows, inverted):
            del inverse  # so that there are never two
            inverted, inverse = rows, _inverse(_with_offset(_part(kernel, rows, rows)), ridge)
        batch = [problem._replace(train=np.searchsorted(rows, problem.train)) for problem in batch]
        for number, fitted in zip(numbers, _shared_flag_weights(inverse, batch), strict=True):
            yield number, *fitted


def _batches(problems: Sequence[Problem], samples: int) -> list[list[int]]:
    """Group problems that differ in so few rows that the factors of those rows are together smaller than the kernel."""
    batches: list[tuple[list[int], np.ndarray]] = []
    for number, problem in enumerate(problems):
        own = _uses([problem], samples)
        for numbers, uses in batches[-OPEN_BATCHES:] if samples > FEW_SAMPLES else ():
            in_any, in_all = np.count_nonzero(uses + own), np.count_nonzero(uses + own > len(numbers))
            if in_any - in_all <= in_any / max(4, np.sqrt(len(numbers) + 1)):
                numbers.append(number)
                uses += own
                break
        else:
            batches.append(([number], own))
    return [numbers for numbers, _ in batches]


def _uses(problems: list[Problem], samples: int) -> np.ndarray:
    """For each row, how many of the problems learn from it."""
    return np.bincount(np.concatenate([problem.train for problem in problems]), minlength=samples)


def _shared_class_scores(kernel: np.ndarray, batch: list[Problem], classes: int, ridge: float) -> Iterator[np.ndarray]:
    """The problems' ridges differ a little with their class proportions, so one factor cannot solve them exactly.

    Each is solved by conjugate gradients instead. Its preconditioner is its own system, except that the rows which all
    problems have take the ridge of these rows alone. That part is factored once, and the small rest for each problem.
    """
    uses = _uses(batch, len(kernel))
    in_all = uses[batch[0].train] == len(batch)
    common, rest = batch[0].train[in_all], np.flatnonzero((uses > 0) & (uses < len(batch)))
    common_ridge = _balanced(batch[0].labels[in_all], ridge)
    factor = _factor(_with_offset(_part(kernel, common, common)), common_ridge)
    link = _half_solve(factor, _with_offset(_part(kernel, common, rest)))
    complement = _with_offset(_part(kernel, rest, rest)) - link.T @ link

    # A symmetric system can be solved for the classes or for the test rows, whichever are fewer.
    places = _places([min(classes, len(problem.test)) for problem in batch])
    sides, extra = np.zeros((2, len(kernel), places[-1].stop))
    own_factors = []
    for (train, labels, _, test), place in zip(batch, places, strict=True):
        by_test = len(test) <= classes
        sides[train, place] = _with_offset(_part(kernel, test, train)).T if by_test else np.eye(classes)[labels]
        ridges = np.zeros(len(kernel))
        ridges[train] = _balanced(labels, ridge)
        extra[common, place] = (ridges[common] - common_ridge)[:, None]
        own = np.flatnonzero(ridges[rest])
        own_factors.append((own, _factor(_part(complement, own, own), ridges[rest[own]])))

    def precondition(columns: np.ndarray) -> np.ndarray:
        half = _half_solve(factor, columns[common])
        remainder, solved = columns[rest] - link.T @ half, np.zeros_like(columns)
        for (own, own_factor), place in zip(own_factors, places, strict=True):
            solved[rest[own], place] = _solve(own_factor, remainder[own, place])
        solved[common] = _half_solve(factor, half - link @ solved[rest], trans="T")
        return solved

    solution = _conjugate_gradients(precondition, extra, sides)
    for (train, labels, _, test), place in zip(batch, places, strict=True):
        solved = solution[train, place]
        yield solved.T @ np.eye(classes)[labels] if len(test) <= classes else scores(_part(kernel, test, train), solved)


def _conjugate_gradients(
    precondition: Callable[[np.ndarray], np.ndarray], extra: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """Solve (M + diag(e)) x = b for each column e of `extra` and b of `sides`. `precondition` solves M x = b."""
    solution, residual, direction = np.zeros_like(sides), sides.copy(), precondition(sides)
    image = sides  # M times the direction, which can be updated without M
    error = np.einsum("nc,nc->c", residual, direction)
    goal = TOLERANCE**2 * error
    # A finished column stays in the products and takes steps of 0, or its neighbours' rounding would depend on it.
    while (active := error > goal).any():
        change = image + extra * direction
        step = np.divide(error, np.einsum("nc,nc->c", direction, change), out=np.zeros_like(error), where=active)
        solution += step * direction
        residual -= step * change
        preconditioned = precondition(residual)
        before, error = error, np.einsum("nc,nc->c", residual, preconditioned)
        kept = np.divide(error, before, out=np.zeros_like(error), where=active)
        direction, image = preconditioned + kept * direction, residual + kept * image
    return solution


def _shared_flag_weights(inverse: np.ndarray, batch: list[Problem]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Without the rows H, a system whose inverse is G has the inverse G - G[:, H] G[H, H]⁻¹ G[H, :], or G - CCᵀ."""
    places = _places([problem.labels.shape[1] for problem in batch])
    targets = np.zeros((len(inverse), places[-1].stop))
    for problem, place in zip(batch, places, strict=True):
        targets[problem.train, place] = problem.labels
    product = inverse @ targets
    for (train, flags, groups, _), place in zip(batch, places, strict=True):
        lacking = np.setdiff1d(np.arange(len(inverse)), train, assume_unique=True)
        correction = _half_solve(_factor(_part(inverse, lacking, lacking), 0), inverse[lacking]).T[train]
        left_out = flags.astype(np.float64)
        weights = product[train, place] - correction @ (correction.T @ left_out)
        # The errors of a group that is left out are its weights, divided by its block of the inverse.
        for members in _members_by_size(groups):
            rows, corrections = train[members], correction[members]
            blocks = inverse[rows[:, :, None], rows[:, None, :]] - corrections @ corrections.mT
            left_out[members] -= np.linalg.solve(blocks, weights[members])
        yield weights, left_out


def _members_by_size(groups: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of each group's members, as an m×s array for the m groups of each size s."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))


def _places(widths: list[int]) -> list[slice]:
    return [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]


def _balanced(labels: np.ndarray, ridge: float) -> np.ndarray:
    """Each sample's ridge, in proportion to the size of its class."""
    counts = np.bincount(labels)
    return ridge * np.count_nonzero(counts) * counts[labels] / len(labels)


def _part(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[rows].take(columns, axis=1)  # several times quicker than np.ix_


def _with_offset(kernel: np.ndarray) -> np.ndarray:
    return np.add(kernel, 1, dtype=np.float64)


def _factor(system: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The lower Cholesky factor of `system` with `ridge` on its diagonal, written over it."""
    system[np.diag_indices(len(system))] += ridge
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise InputError("some samples are too similar to be fitted with such a small `ridge`. Set a larger one.")
    return factor


def _half_solve(factor: np.ndarray, columns: np.ndarray, trans: str = "N") -> np.ndarray:
    """Either half of `_solve`."""
    return solve_triangular(factor, columns, trans=trans, lower=True, check_finite=False)


def _solve(factor: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return cho_solve((factor, True), columns, check_finite=False)


def _inverse(system: np.ndarray, ridge: float) -> np.ndarray:
    inverse = lapack.dpotri(_factor(system, ridge), lower=True, overwrite_c=True)[0].T
    for row in range(len(inverse)):  # LAPACK fills in one triangle.
        inverse[row, :row] = inverse[:row, row]
    return inverse
