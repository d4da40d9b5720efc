"""Photographs draped on a scanned 3D head, which makes FACS actions, turns about its neck and is seen in perspective.

The head is ICT-FaceKit's (Li et al. 2020). It shares nothing with the product's head shape or with its generator.
Its file has `neutral` (V×3, in cm, with y up and z toward the viewer), `triangles`, the vertices of the 68 `landmarks`,
and as displacements `identities` and `actions`, with their `action_names`.
"""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numba
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.measuring import length
from mer_prep.datasets.synthetic.film import Film, field_on_crop
from mer_prep.face.scheme import eye_centres, region
from mer_prep.geometry.affine import pixel_grid, transform

SHAPE = (480, 640)
EYE_DISTANCE = 110  # pixels
NECK = np.array([0.0, -8, 0])  # cm, in the model's frame: y up, z toward the viewer
ACTIONS = {
    1: "browInnerUp",
    2: "browOuterUp",
    4: "browDown",
    5: "eyeWide",
    6: "cheekSquint",
    7: "eyeSquint",
    9: "noseSneer",
    10: "mouthShrugUpper",
    12: "mouthSmile",
    14: "mouthDimple",
    15: "mouthFrown",
    17: "mouthShrugLower",
}
EXPRESSIONS = [(12,), (6, 12), (1, 2), (1, 2, 5), (4,), (4, 7), (4, 9), (9, 10), (14,), (15, 17), (1, 4, 15), (17,)]


def load_head(path: Path) -> dict[str, np.ndarray]:
    """The model, with a fan of triangles over its open eyes and mouth."""
    head = dict(np.load(path))
    triangles = head["triangles"].astype(np.int64)
    edges, uses = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    rim, count = edges[uses == 1], len(head["neutral"])
    loops = connected_components(coo_array((np.ones(len(rim)), rim.T), (count, count)), directed=False)[1][rim[:, 0]]
    fans = [
        np.column_stack([hole, np.full(len(hole), hole[0, 0])])
        for hole in (rim[loops == loop] for loop in np.unique(loops))
        if np.ptp(head["neutral"][hole, 0]) < 8
    ]
    return head | {"triangles": np.vstack([triangles, *fans])}


class ScannedFilm:
    """A clip whose head has nodded or turned by `degrees` at the apex, where `field` is the action's flow alone.

    The head turns at an even pace, or with `follows` as the expression rises and falls. It also drifts by about
    `drift` pixels. The background stays still.
    """

    def __init__(
        self,
        head: Mapping[str, np.ndarray],
        photograph: tuple[np.ndarray, np.ndarray],
        seed: int,
        degrees: float,
        frames: int = 12,
        drift: float = 0.0,
        follows: bool = False,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.seed, self.triangles = seed, head["triangles"]
        self.aus = EXPRESSIONS[seed % len(EXPRESSIONS)]
        self.apex = int(rng.integers(round(0.3 * frames), round(0.7 * frames) + 1))
        time = np.arange(frames)
        self.strength = np.sin(np.interp(time, [0, self.apex, frames - 1], [0, 1, 0.15]) * np.pi / 2) ** 2
        direction = rng.choice(4) * np.pi / 2 + rng.normal(0, 0.3)
        course = self.strength if follows else time / self.apex
        self.turns = np.outer(course, np.radians(degrees) * np.array([np.cos(direction), np.sin(direction), 0]))
        sway = np.sin(np.outer(time / frames, rng.uniform(2, 7, 2)) + rng.uniform(0, 2 * np.pi, 2))
        self.shifts = drift * (np.outer(time / frames, rng.normal(0, 0.6, 2)) + 0.25 * (sway - sway[0]))
        self.gain = 1 + 0.01 * np.sin(rng.uniform(1, 2.5) * time + rng.uniform(0, 2 * np.pi))

        weights = rng.normal(0, 1, len(head["identities"]))
        self.vertices = head["neutral"] + np.tensordot(weights, head["identities"].astype(float), 1) - NECK
        self.rest = cv2.Rodrigues(np.radians(rng.normal(0, [3, 3, 1])))[0]
        left, right = eye_centres(self.vertices[head["landmarks"]])
        distance = rng.uniform(50, 120)
        self.camera = (left + right) / 2 + [0, -2, distance]
        self.focal = EYE_DISTANCE * distance / np.linalg.norm(right - left)
        self.onset = self._project(self.vertices)
        self.landmarks = self.onset[head["landmarks"], :2]
        self.image = _fitted(*photograph, self.landmarks)

        strengths = [
            rng.uniform(0.6, 1) * any(name.startswith(ACTIONS[au]) for au in self.aus) for name in head["action_names"]
        ]
        action = np.tensordot(strengths, head["actions"].astype(float), 1)
        trial = self._flow(self.onset, self._project(self.vertices + 0.1 * action))
        self.action = 0.1 * action * rng.uniform(1, 3) / np.linalg.norm(trial, axis=2).max()
        self.field = self._flow(self.onset, self._project(self.vertices + self.action))

    def frame(self, t: int) -> np.ndarray:
        """A frame as it comes back from its JPEG file: RGB uint8."""
        now = self._project(self.vertices + self.strength[t] * self.action, self.turns[t])
        now[:, :2] += self.shifts[t]
        source = pixel_grid(SHAPE) + self._flow(now, self.onset)
        image = cv2.remap(self.image, source, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
        image = image * self.gain[t] + 2 * np.random.default_rng([self.seed, t]).standard_normal(image.shape, "f")
        data = cv2.imencode(".jpg", image[..., ::-1].round().clip(0, 255).astype("B"), [cv2.IMWRITE_JPEG_QUALITY, 92])
        return cv2.imdecode(data[1], cv2.IMREAD_COLOR_RGB)

    def _project(self, vertices: np.ndarray, turn: np.ndarray | None = None) -> np.ndarray:
        """Pixels, and the distance from the camera."""
        rotation = self.rest if turn is None else cv2.Rodrigues(turn)[0] @ self.rest
        seen = (vertices @ rotation.T - self.camera) * [1, -1, -1]
        return np.column_stack([self.focal * seen[:, :2] / seen[:, 2:] + np.array(SHAPE[::-1]) / 2, seen[:, 2]])

    def _flow(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _rasterise(first, (second - first)[:, :2], self.triangles)


def error(film: ScannedFilm | Film, flow: np.ndarray, to_source: np.ndarray) -> float:
    """The mean end-point error inside the hull of the true landmarks, in pixels of the raw frame."""
    to_source = np.vstack([to_source[:2], [0, 0, 1]])
    inside = region(flow.shape, transform(np.linalg.inv(to_source), film.landmarks))
    return float(length((flow - field_on_crop(film.field, to_source, flow.shape)) @ to_source[:2, :2].T)[inside].mean())


def _fitted(image: np.ndarray, landmarks: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The photograph, bent so that its landmarks lie near the head's."""
    bend = RBFInterpolator(targets, landmarks, smoothing=3000)
    coarse = 8 * pixel_grid((SHAPE[0] // 8, SHAPE[1] // 8)) + 3.5
    points = cv2.resize(bend(coarse.reshape(-1, 2)).reshape(coarse.shape).astype("f"), SHAPE[::-1])
    return cv2.remap(image.astype("f"), points, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)


@numba.njit(cache=True)
def _rasterise(points: np.ndarray, values: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """At each pixel, the vertices' two values as the nearest triangle blends them. Off the head they are zero."""
    result, nearest = np.zeros((SHAPE[0], SHAPE[1], 2), np.float32), np.full(SHAPE, 1e9)
    for i, j, k in triangles:
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = points[i], points[j], points[k]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9:
            continue
        for y in range(max(0, int(min(ay, by, cy))), min(SHAPE[0], int(max(ay, by, cy)) + 1)):
            for x in range(max(0, int(min(ax, bx, cx))), min(SHAPE[1], int(max(ax, bx, cx)) + 1)):
                b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                a = 1 - b - c
                depth = a * az + b * bz + c * cz
                if min(a, b, c) >= -1e-9 and depth < nearest[y, x]:
                    nearest[y, x] = depth
                    for axis in range(2):
                        result[y, x, axis] = a * values[i, axis] + b * values[j, axis] + c * values[k, axis]
    return result
