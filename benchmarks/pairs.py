"""Pairs of 256×256 faces with a still head and a known flow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from benchmarks.material import Material, placed, recorded
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.script import script
from mer_prep.face.scheme import LOWER_LIP, MOUTH_CORNERS, UPPER_LIP, eye_distance
from mer_prep.geometry.affine import pixel_grid
from mer_prep.geometry.resample import sample

PEAKS = (0.1, 0.3, 1, 2, 4, 10)  # pixels
NOISES = (1, 2, 4)  # grey levels


@dataclass
class Pair:
    first: np.ndarray
    second: np.ndarray
    brighter: np.ndarray  # the second, under 3% more light
    flow: np.ndarray
    peak: float
    noise: float
    lips_part: bool


def known_pairs(material: Material) -> Iterator[Pair]:
    """Each face with each peak, at a size and noise of its own. In every third pair the lips part."""
    rng = np.random.default_rng(material.seed)
    for subject, face in enumerate(material.faces):
        for peak, take in zip(PEAKS, script(subject, len(PEAKS), 10, material.seed), strict=True):
            image, landmarks = placed(face, (256, 256), rng.uniform(0.25, 0.45), 0.3)
            lips_part, noise = (subject + take.clip) % 3 == 0, rng.choice(NOISES)
            opened, drop = _parted(image, landmarks, peak if lips_part else 0)
            take = replace(take, peak=peak / 2 if lips_part else peak, blinks=False)
            before, after = (Film(still, landmarks, take, 0, 0, noise, 0) for still in (image, opened))
            second = recorded(after, take.apex)
            after.gain *= 1.03
            flow = drop + cv2.remap(after.field, pixel_grid(image.shape) + drop, None, cv2.INTER_LINEAR)
            yield Pair(recorded(before, take.onset), second, recorded(after, take.apex), flow, peak, noise, lips_part)


def _parted(image: np.ndarray, landmarks: np.ndarray, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """The face with its lower lip and chin dropped by up to `gap` pixels, and that flow. The mouth's inside is dark."""
    grid, unit = pixel_grid(image.shape), eye_distance(landmarks)
    x, y = grid[..., 0], grid[..., 1]
    left, right = MOUTH_CORNERS
    line = (landmarks[[left, *UPPER_LIP, right]] + landmarks[[left, *LOWER_LIP, right]]) / 2
    below = y - np.interp(x, *line.T)
    across = np.cos(np.pi * np.clip((x - line[[0, -1], 0].mean()) / np.ptp(line[:, 0]), -0.5, 0.5)) ** 2

    def fall(depth: np.ndarray) -> np.ndarray:
        return gap * across * np.exp(-0.5 * (np.maximum(depth, 0) / (0.5 * unit)) ** 2)

    depth = below
    for _ in range(4):
        depth = below - fall(depth)
    upper, lower = (np.clip(0.5 + side, 0, 1)[..., None] for side in (-below, depth))
    moved = sample(image, np.dstack([x, y - below + depth]))
    opened = upper * image + lower * moved + (1 - upper - lower) * np.array([45, 15, 20])
    return opened.astype(np.float32), np.dstack([0 * x, fall(below) * (below > 0)]).astype(np.float32)
