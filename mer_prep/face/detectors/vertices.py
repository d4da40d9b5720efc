"""Where the 68 landmarks lie among the 468 vertices of MediaPipe's mesh."""

import numpy as np

from mer_prep.face.scheme import PARTS

EYE_CORNERS = [33, 263]  # the outer ones, left and right

# Each landmark is midway between two vertices: those that came nearest to dlib's point on six people, with both
# sides of the face alike. The eyelids and the inner lips keep to the mesh's own, so that they open and close.
_PAIRS = {
    "jaw": "127 139  227 227  137 177  177 58  138 138  136 136  149 150  148 176  152 152"
    "  377 400  378 379  365 365  367 367  401 288  366 401  447 447  356 368",
    "left brow": "70 70  68 52  105 66  65 107  221 9",
    "right brow": "441 9  295 336  334 296  298 282  300 300",
    "nose": "168 6  6 195  5 195  4 4  240 75  99 97  2 2  328 326  460 305",
    "left eye": "7 7  246 158  159 173  155 133  153 153  145 163",
    "right eye": "382 362  386 398  466 385  249 249  374 390  380 380",
    "outer lip": "61 61  42 39  72 37  0 12  302 267  272 269  291 291  405 321  315 313  16 18  85 83  181 91",
    "inner lip": "77 78  82 82  13 13  312 312  307 308  317 317  14 14  87 87",
}
PAIRS = np.array(" ".join(_PAIRS[part] for part in PARTS).split(), int).reshape(68, 2)


def landmarks_of(surface: np.ndarray) -> np.ndarray:
    """The 68×2 landmarks of a 468×3 mesh."""
    return surface[PAIRS, :2].mean(axis=1)
