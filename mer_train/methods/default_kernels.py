"""The default model's similarity of two clips: over the whole face, and where each action unit acts.

A clip has two vectors for each of its flows, one for each half of the face. A vector holds SIZE rows, SIZE/2 columns
from the ear to the midline, and in each cell the directions and then the strain.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from mer_cache._shared.action_units import UNITS

SIZE = 28
# Gaussian windows on a half, in cells: row, column, and their standard deviations. They are wide, because crops differ.
REGIONS = {
    (1, 2, 4): (2.5, 9, 4, 7),  # brow
    (5, 7): (7, 8, 4, 6),  # eye
    (6, 9, 10): (13, 10, 4.5, 4.5),  # cheek and nose
    (12, 14, 15, 17): (20.5, 9, 4.5, 6),  # mouth and chin
}
WINDOW_EDGE = 0.1
UNIT_STRAIN_WEIGHT = 2
WHOLE_FACE_WEIGHT = 0.25
BLOCK = 256


def class_kernel(first: np.ndarray, second: np.ndarray, falloff: float) -> np.ndarray:
    # The blank halves of a still clip count as unit vectors too.
    return _kernel(first, second, np.ones_like(first[..., 0]), np.ones_like(second[..., 0]), falloff)


def unit_kernels(first: np.ndarray, second: np.ndarray, falloff: float) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each region, the places of its units in `UNITS`, and their kernel."""
    sets = [_softened(clips) for clips in ([first] if second is first else [first, second])]
    whole = WHOLE_FACE_WEIGHT * class_kernel(sets[0], sets[-1], falloff)
    for units, window in REGIONS.items():
        parts = [_within(clips, *window) for clips in sets]
        kernel = _kernel(parts[0], parts[-1], np.vecdot(parts[0], parts[0]), np.vecdot(parts[-1], parts[-1]), falloff)
        kernel *= 1 - WHOLE_FACE_WEIGHT
        kernel += whole
        yield [UNITS.index(unit) for unit in units], kernel


def _softened(halves: np.ndarray) -> np.ndarray:
    """Unit vectors of square roots, in which a weak action shows beside a strong one."""
    cells = halves.reshape(*halves.shape[:2], SIZE * SIZE // 2, -1).copy()
    cells[..., -1] *= UNIT_STRAIN_WEIGHT
    roots = np.copysign(np.sqrt(np.abs(cells)), cells).reshape(halves.shape)
    roots /= np.sqrt(np.vecdot(roots, roots))[..., None] + 1e-12
    return roots


def _within(halves: np.ndarray, row: float, column: float, height: float, width: float) -> np.ndarray:
    """What a window shows, scaled halfway to a unit vector: both the motion's form and its strength there count."""
    rows, columns = np.indices((SIZE, SIZE // 2)).reshape(2, -1)
    window = np.exp(-(((rows - row) / height) ** 2 + ((columns - column) / width) ** 2) / 2)
    inside = np.flatnonzero(window > WINDOW_EDGE)
    cells = halves.reshape(*halves.shape[:2], len(window), -1).take(inside, axis=2)
    cells *= (window[inside, None] / np.sqrt(np.mean(window**2))).astype(np.float32)
    part = cells.reshape(*halves.shape[:2], -1)
    part /= np.vecdot(part, part)[..., None] ** 0.25 + 1e-12
    return part


def _kernel(
    first: np.ndarray, second: np.ndarray, first_squares: np.ndarray, second_squares: np.ndarray, falloff: float
) -> np.ndarray:
    """An RBF kernel summed over two clips' four pairs of halves, scaled to 1 for equal clips, and averaged over flows.

    The squares are the halves' squared lengths.
    """
    first_scale, second_scale = _scale(first, first_squares, falloff), _scale(second, second_squares, falloff)
    flows = first.shape[1] // 2
    kernel = np.zeros((len(first), len(second)), np.float32)
    for start in range(0, len(first), BLOCK):
        rows = slice(start, start + BLOCK)
        # The kernel of a set with itself is symmetric, which saves half of the work.
        columns = slice(rows.stop if second is first else None)
        for flow in range(flows):
            total = 0
            for a, b in product((2 * flow, 2 * flow + 1), repeat=2):
                squares = (first_squares[rows, a, None] + second_squares[columns, b]) / 2
                total += np.exp(falloff * (first[rows, a] @ second[columns, b].T - squares))
            kernel[rows, columns] += total * np.outer(first_scale[rows, flow], second_scale[columns, flow] / flows)
        if second is first:
            kernel[:start, rows] = kernel[rows, :start].T
    return kernel


def _scale(halves: np.ndarray, squares: np.ndarray, falloff: float) -> np.ndarray:
    across = np.vecdot(halves[:, ::2], halves[:, 1::2]) - (squares[:, ::2] + squares[:, 1::2]) / 2
    return (2 + 2 * np.exp(falloff * across)) ** -0.5
