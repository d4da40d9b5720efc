"""Film a take: a still face made to move, with the faults of a real recording."""

import cv2
import numpy as np

from mer_prep.datasets.synthetic.actions import blink_field, expression_field
from mer_prep.datasets.synthetic.relief import head_relief
from mer_prep.datasets.synthetic.script import Take
from mer_prep.face.scheme import BROWS, CHIN_TIP, JAW, eye_distance, region
from mer_prep.geometry.affine import pixel_grid, similarity, transform

JPEG_QUALITY = 92


class Film:
    """The frames of one take, and their true motion.

    The onset frame's point x lies at `head[t] (x + strength[t] * field[x] + turn[t] * relief[x])` in frame t.
    The eyelids close by `blink[t]`, which `field` leaves out. The background stays still. `drift` is the head's
    travel in pixels, `flicker` the lamp's relative amplitude and `noise` a deviation in grey levels. By the apex,
    the head has nodded or turned by `degrees`.
    """

    def __init__(
        self,
        image: np.ndarray,
        landmarks: np.ndarray,
        take: Take,
        drift: float = 2.5,
        flicker: float = 0.01,
        noise: float = 2.0,
        degrees: float = 0.4,
    ) -> None:
        rng = np.random.default_rng(take.seed)
        self.take, self.landmarks, self.noise = take, landmarks, noise
        self.field = expression_field(image.shape, landmarks, take.aus, take.peak, rng)

        numbers = np.array(take.numbers)
        time = np.linspace(0, 1, len(numbers))
        phase = np.interp(numbers, [take.onset, take.apex, take.offset], [0, 1, 0.15])
        self.strength = np.sin(phase * np.pi / 2) ** 2
        self.blink = take.blinks * np.clip(1 - ((time - rng.uniform(0.2, 0.85)) / 0.13) ** 2, 0, 1) ** 2
        self.gain = 1 + flicker * np.sin(rng.uniform(1, 2.5) * numbers + rng.uniform(0, 2 * np.pi))

        sway = np.sin(np.outer(time, rng.uniform(2, 7, 4)) + rng.uniform(0, 2 * np.pi, 4))
        path = drift * (np.outer(time, rng.normal(0, 0.6, 4)) + 0.25 * (sway - sway[0]))
        pivot = landmarks[CHIN_TIP]
        self.head = np.array(
            [similarity(1 + 0.0015 * zoom, 0.003 * roll, pivot, pivot + np.array(shift)) for zoom, roll, *shift in path]
        )

        course = time + 0.05 * np.sin(rng.uniform(2, 7) * time)
        angles = np.radians(degrees) * course / course[take.apex - take.onset]
        heading = rng.uniform(0, 2 * np.pi)
        towards = np.array([np.cos(heading), np.sin(heading)])
        self.turn = np.outer(np.tan(angles), towards)
        shortening = np.multiply.outer(np.cos(angles) - 1, np.outer(towards, towards))
        self.head[:, :2] += self.head[:, :2, :2] @ shortening @ np.column_stack([np.eye(2), -pivot])

        unit = eye_distance(landmarks)
        outline = np.vstack([landmarks, landmarks[JAW + BROWS] - [0, 0.7 * unit]])
        head = region(image.shape, outline, 0.35 * unit).astype(np.float32)
        self._on_head = cv2.GaussianBlur(head, (0, 0), 0.08 * unit)[..., None]
        self.relief = self._on_head[..., 0] * head_relief(image.shape, landmarks, take.subject)
        self._lids = blink_field(image.shape, landmarks)
        self._grid = pixel_grid(image.shape)
        self._image = image.astype(np.float32)

    def frame(self, number: int) -> np.ndarray:
        """The frame with this number, before compression: RGB uint8 H×W×3."""
        t = number - self.take.onset
        still = transform(np.linalg.inv(self.head[t]).astype(np.float32), self._grid)
        still = self._grid + self._on_head * (still - self._grid)
        parallax = cv2.merge([self.relief * part for part in self.turn[t].tolist()])
        source, moves = still, np.float32(self.strength[t]) * self.field + parallax
        for _ in range(3):  # solves source + moves(source) = still
            source = still - _sample(moves, source, cv2.INTER_LINEAR)
        if self.blink[t]:
            source += np.float32(self.blink[t]) * _sample(self._lids, source, cv2.INTER_LINEAR)
        image = _sample(self._image, source, cv2.INTER_LANCZOS4) * np.float32(self.gain[t])
        image += self.noise * np.random.default_rng([self.take.seed, t]).standard_normal(image.shape, np.float32)
        return np.rint(image).clip(0, 255).astype(np.uint8)

    def encode(self, number: int, suffix: str = ".jpg", grey: bool = False) -> bytes:
        """The frame as the contents of an image file."""
        image = cv2.cvtColor(self.frame(number), cv2.COLOR_RGB2GRAY if grey else cv2.COLOR_RGB2BGR)
        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if suffix == ".jpg" else []
        return cv2.imencode(suffix, image, options)[1].tobytes()

    def truth(self) -> dict[str, np.ndarray]:
        names = ("field", "strength", "head", "turn", "relief", "blink", "gain", "landmarks")
        return {"numbers": np.array(self.take.numbers)} | {name: getattr(self, name) for name in names}


def field_on_crop(field: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A true field of the onset frame, on a crop's grid and in its pixels: what a perfect flow would be."""
    points = transform(to_source, pixel_grid(shape)).astype(np.float32)
    return _sample(field, points, cv2.INTER_LINEAR) @ np.linalg.inv(to_source[:2, :2]).T.astype(np.float32)


def _sample(image: np.ndarray, points: np.ndarray, interpolation: int) -> np.ndarray:
    return cv2.remap(image, points, None, interpolation, borderMode=cv2.BORDER_REFLECT)
