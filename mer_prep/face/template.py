"""A neutral face of average proportions, in the 68-point scheme. Its depths are those of MediaPipe's mesh."""

import numpy as np

from mer_prep.face.scheme import MIRROR

# The image's left half and the midline: landmark, x, y, z. The origin lies between the eyes, which are 100 apart,
# and z grows away from the camera.
_HALF = """
    0 -110 4 75  1 -108 34 80  2 -104 64 75  3 -98 93 62  4 -89 121 50  5 -74 146 33  6 -53 166 14  7 -28 181 -4
    8 0 186 -10  17 -92 -20 10  18 -79 -35 -5  19 -59 -40 -18  20 -38 -36 -26  21 -19 -28 -27
    27 0 -5 -32  28 0 14 -47  29 0 34 -64  30 0 53 -70  31 -23 69 -34  32 -12 73 -42  33 0 76 -44
    36 -70 1 3  37 -58 -7 -6  38 -42 -7 -8  39 -30 2 -4  40 -43 6 -8  41 -57 5 -5
    48 -42 113 -17  49 -26 105 -35  50 -11 101 -44  51 0 103 -45  57 0 131 -38  58 -12 130 -37  59 -26 125 -30
    60 -34 113 -22  61 -11 111 -37  62 0 112 -39  66 0 116 -39  67 -11 115 -37
"""
# The skin between those landmarks, from the forehead to the chin: x, y, z.
_SKIN = """
    0 -85 -15  -45 -80 -8  -78 -68 20  0 -60 -24  -40 -58 -19  -72 -54 -3  -93 -52 32  -104 -30 50
    -97 -5 28  -55 -20 -13  -16 0 -12  -15 22 -33  -30 22 -14  -55 25 -9  -80 22 1  -98 25 24
    -15 50 -60  -28 52 -38  -40 48 -22  -70 55 -12  -95 55 17  -35 82 -30  -60 85 -13  -88 85 12
    -65 115 -3  -45 138 -13  0 147 -29  0 165 -30  -28 162 -22
"""


def _template() -> np.ndarray:
    points = np.empty((len(MIRROR), 3))
    for index, x, y, z in np.array(_HALF.split(), int).reshape(-1, 4):
        points[index], points[MIRROR[index]] = (x, y, z), (-x, y, z)
    skin = np.array(_SKIN.split(), int).reshape(-1, 3)
    return np.vstack([points, skin, skin[skin[:, 0] < 0] * [-1, 1, 1]]) / 100


SOLID = _template()  # N×3, in eye distances, starting with the 68 landmarks
TEMPLATE = SOLID[: len(MIRROR), :2]
