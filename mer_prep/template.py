"""A neutral face of average proportions, in the 68-point scheme."""

import numpy as np

# The image's left half and the midline: landmark, x, y. The origin lies between the eyes, which are 100 apart.
_HALF = """
    0 -110 4  1 -108 34  2 -104 64  3 -98 93  4 -89 121  5 -74 146  6 -53 166  7 -28 181  8 0 186
    17 -92 -20  18 -79 -35  19 -59 -40  20 -38 -36  21 -19 -28  27 0 -5  28 0 14  29 0 34  30 0 53
    31 -23 69  32 -12 73  33 0 76  36 -70 1  37 -58 -7  38 -42 -7  39 -30 2  40 -43 6  41 -57 5
    48 -42 113  49 -26 105  50 -11 101  51 0 103  57 0 131  58 -12 130  59 -26 125
    60 -34 113  61 -11 111  62 0 112  66 0 116  67 -11 115
"""
# Runs of landmarks that a mirror reverses.
_RUNS = [range(17), range(17, 27), range(31, 36), [36, 37, 38, 39, 42, 43, 44, 45], [40, 41, 46, 47]]
_RUNS += [range(48, 55), range(55, 60), range(60, 65), range(65, 68)]


def _template() -> np.ndarray:
    mirror = {point: twin for run in _RUNS for point, twin in zip(run, reversed(run), strict=True)}
    points = np.empty((68, 2))
    for index, x, y in np.array(_HALF.split(), int).reshape(-1, 3):
        points[index], points[mirror.get(index, index)] = (x, y), (-x, y)
    return points / 100


TEMPLATE = _template()  # 68×2, in eye distances
