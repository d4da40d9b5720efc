"""How the skin of an average face moves with each action, in many variants.

A variant blends the action of a scanned head (ICT-FaceKit, Li et al. 2020) with pulls that follow FACS's
descriptions. Lengths are in eye distances from the point between the eyes, with x to the right and y down.
"""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.special import expit

from mer_prep.datasets.synthetic.actions import bump
from mer_prep.face.masks import FaceMask
from mer_prep.face.scheme import eye_centres
from mer_prep.geometry.affine import pixel_grid

CELL = 0.04
ORIGIN = np.array([32, 22], np.float32)  # the cell between the eyes
GRID = (pixel_grid((76, 65)) - ORIGIN) * np.float32(CELL)
X, Y = GRID[..., :1], GRID[..., 1:]
VARIANTS = 250


class Pull(NamedTuple):
    """On the right half of the picture. The angles are in degrees: 0 is outward, 90 up, 180 inward and 270 down."""

    centre: tuple[float, float]
    reach: tuple[float, float]
    angles: tuple[float, float]
    strengths: tuple[float, float] = (1, 1)


class Action(NamedTuple):
    pulls: list[Pull]
    shapes: tuple[str, ...] = ()  # the head's, of which one is blended in
    size: float = 1  # its usual size, against that of the others
    one_sided: float = 0.3  # how often
    most: float = 0.2  # how far it can move the skin


UPPER_LID, LOWER_LID = ((0.5, -0.02), (0.14, 0.07)), ((0.46, 0.14), (0.16, 0.09))
BROW_UNITS = (1, 2, 4, 9)
ACTIONS: dict[int | str, Action] = {
    1: Action([Pull((0.24, -0.38), (0.2, 0.2), (75, 130))], ("browInnerUp",), 1.1),
    2: Action([Pull((0.6, -0.36), (0.22, 0.2), (65, 100))], ("browOuterUp",), 1.3),
    4: Action(
        [
            Pull((0.26, -0.36), (0.18, 0.2), (170, 255), (0.3, 1)),
            Pull((0.48, -0.36), (0.25, 0.2), (190, 265), (0.2, 1)),
        ],
        ("browDown",),
        1.4,
        0.12,
    ),
    5: Action([Pull(*UPPER_LID, (80, 100))], ("eyeWide",), 1, 0.05, 0.025),
    6: Action(
        [Pull((0.62, 0.42), (0.24, 0.2), (60, 125)), Pull(*LOWER_LID, (100, 150), (0.2, 0.9))], ("cheekSquint",), 0.8
    ),
    7: Action(
        [Pull(*LOWER_LID, (100, 175), (0.4, 1)), Pull(*UPPER_LID, (190, 280), (0, 1.1))], ("eyeSquint",), 0.7, 0.2, 0.03
    ),
    9: Action(
        [
            Pull((0.38, 0.32), (0.2, 0.18), (70, 135), (0, 1)),
            Pull((0.28, -0.32), (0.32, 0.2), (245, 280), (0, 3.5)),
            Pull((0.14, 0.5), (0.12, 0.18), (80, 110), (0, 1)),
            Pull((0.2, 0.85), (0.2, 0.15), (80, 110), (0, 0.5)),
        ],
        ("noseSneer",),
        1.2,
        0.15,
    ),
    10: Action(
        [
            Pull((0.5, 0.55), (0.17, 0.18), (75, 150), (0.1, 1)),
            Pull((0.38, 0.62), (0.09, 0.16), (20, 100), (0, 1)),
            Pull((0.22, 0.93), (0.17, 0.12), (70, 105), (0, 0.9)),
        ],
        ("mouthUpperUp", "mouthShrugUpper"),
        0.65,
        0.6,
    ),
    12: Action(
        [Pull((0.44, 1.03), (0.19, 0.19), (30, 75), (0.3, 1)), Pull((0.7, 0.76), (0.24, 0.18), (-10, 45), (0, 1.3))],
        ("mouthSmile",),
        1,
        0.4,
    ),
    14: Action(
        [
            Pull((0.5, 1.06), (0.13, 0.15), (-20, 80)),
            Pull((0.36, 1.28), (0.18, 0.15), (50, 115), (0.1, 1)),
            Pull((0.7, 0.92), (0.2, 0.2), (0, 70), (0, 0.9)),
        ],
        ("mouthDimple",),
        1,
        0.55,
    ),
    15: Action(
        [Pull((0.5, 1.06), (0.18, 0.2), (255, 325)), Pull((0.62, 0.88), (0.2, 0.15), (280, 360), (0, 0.6))],
        ("mouthFrown",),
        0.9,
        0.2,
    ),
    17: Action([Pull((0.1, 1.42), (0.2, 0.18), (80, 110))], ("mouthShrugLower",), 1, 0.1),
    # What moves a face without being one of the twelve.
    "blink": Action(
        [Pull(*UPPER_LID, (240, 285)), Pull((0.46, 0.06), (0.12, 0.1), (150, 220), (0, 0.55))], ("eyeBlink",), 1, 0
    ),
    "gaze": Action([Pull((0.5, 0), (0.1, 0.06), (-5, 5))], (), 1, 0),
    "lost lid": Action([Pull((x, 0), (0.07, 0.06), (0, 360), (0, 1)) for x in (0.38, 0.5, 0.62)], (), 1, 0),
    "nostrils": Action([Pull((0.24, 0.62), (0.08, 0.1), (-20, 30))], (), 0.6, 0.1),
    "mouth": Action(
        [], ("jawOpen", "mouthLowerDown", "mouthPress", "mouthPucker", "mouthStretch", "mouthRollUpper"), 1, 0.1
    ),
}


class Face:
    """The head's face on `GRID`: its `depth`, its `mask`, and for each action `VARIANTS` motions of its right half."""

    def __init__(self, head: Mapping[str, np.ndarray], rng: np.random.Generator) -> None:
        left, right = eye_centres(head["neutral"][head["landmarks"]])
        flip = np.array([1, -1, -1]) / np.linalg.norm(right - left)
        points = (head["neutral"] - (left + right) / 2) * flip
        front = points[:, 2] < 0.9
        values = np.column_stack([points[:, 2] - 0.9, *(head["actions"] * flip)[..., :2]])
        drawn = LinearNDInterpolator(points[front, :2], values[front], fill_value=0)(GRID).astype(np.float32)
        drawn = cv2.GaussianBlur(drawn, (0, 0), 0.8)
        self.depth = drawn[..., :1]
        self.mask = FaceMask.of(GRID.shape, points[head["landmarks"], :2] / CELL + ORIGIN).weights[..., None]
        shapes = dict(zip(head["action_names"], np.split(drawn[..., 1:], len(head["actions"]), axis=2), strict=True))
        self.motions = {name: [_variant(name, shapes, rng) for _ in range(VARIANTS)] for name in ACTIONS}


def _variant(name: int | str, shapes: Mapping[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    action, shift = ACTIONS[name], rng.normal(0, 0.035, 2) * (name not in ("blink", "gaze", "lost lid", 5))
    motion = np.zeros(GRID.shape)
    for pull in action.pulls:
        angle, reach = np.radians(rng.uniform(*pull.angles)), np.array(pull.reach) * rng.lognormal(0, 0.18, 2)
        centre = pull.centre + shift + rng.normal(0, 0.12, 2) * reach
        motion += bump(GRID, centre, reach) * rng.uniform(*pull.strengths) * np.array([np.cos(angle), -np.sin(angle)])
    motion[..., :1] *= np.clip(X / 0.15, 0, 1)  # skin does not cross the midline
    if action.shapes:
        chosen = rng.choice(action.shapes)
        shape = shapes[f"{chosen}_L"] if f"{chosen}_L" in shapes else shapes[chosen] * expit(X / 0.1)
        blend = rng.beta(0.35, 1) if action.pulls else 1
        motion = (1 - blend) * _unit(motion) + blend * _unit(shape)
    if name in BROW_UNITS:  # The eye, which stays still, ends a brow's motion sharply.
        lid = expit((Y - rng.uniform(-0.2, -0.08)) / rng.uniform(0.015, 0.05)) * expit((0.12 - Y) / 0.04)
        motion *= 1 - rng.uniform(0.6, 1) * lid * expit((np.abs(X) - rng.uniform(-0.1, 0.25)) / 0.05)
    return _unit(motion).astype(np.float32)


def _unit(motion: np.ndarray) -> np.ndarray:
    return motion / (np.hypot(motion[..., 0], motion[..., 1]).max() + 1e-9)
