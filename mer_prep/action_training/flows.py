"""Simulated flows of faces whose action units are known, with the errors that measured flows have."""

from collections.abc import Mapping

import cv2
import numpy as np

from mer_cache._shared.action_units import UNITS
from mer_prep.action_training.muscles import ACTIONS, CELL, GRID, ORIGIN, Face, X, Y
from mer_prep.face.actions import inputs
from mer_prep.geometry.affine import pixel_grid

# Units that go together, and how often. The totals are near those of CD6ME's table, with the rare units raised.
COMBINATIONS: dict[tuple[int | str, ...], float] = {
    **{(1,): 3, (2,): 3, (1, 2): 8, (1, 2, 5): 1.5, (5,): 4, (1, 4): 0.7},
    **{(4,): 11, (4, 7): 8, (7,): 11, (6,): 0.5, (6, 7): 1, (4, 6, 7): 1},
    **{(9,): 2, (4, 9): 1.5, (4, 7, 9): 1.5, (4, 6, 7, 9): 0.5, (9, 10): 1},
    **{(10,): 3.5, (4, 10): 2.5, (4, 7, 10): 1},
    **{(12,): 11, (6, 12): 2, (7, 12): 1.5, (6, 7, 12): 1, (14,): 7, (12, 14): 0.5, (14, 17): 1},
    **{(15,): 2.5, (15, 17): 2, (17,): 4, (12, 15): 0.7, ("mouth",): 3, ("nostrils",): 0.7},
}
USUAL = 0.008  # eye distances: how far skin moves in a micro-expression
LOST = 0.015  # eye distances: beyond this, a flow loses track of a closing lid
IMAGES = 0.55  # the fraction of the examples that are stretched images. The others are flows of our own crop.
STILL = 0.4  # the fraction of those flows that have no action
FLIP = np.array([-1, 1], np.float32)
PLACES = (pixel_grid((inputs.FINE, inputs.FINE)) + 0.5) / inputs.FINE
NOISE_GAINS = {0.7: 0.4, 1.5: 1, 3: 1.2, 7: 1.8}  # by the blur of white noise, in pixels
NOISES = 200  # drawn beforehand, of each blur
# The width, height and top of an image, in eye distances:
# cropped by the eyes as in CASME II, a face detector's box, and two looser.
FRAMINGS = np.array([(1.75, 2.15, -0.55), (2.05, 2.2, -0.38), (2.15, 2.4, -0.65), (2.8, 2.8, -0.68)])
FRAMING_CDF = np.cumsum([0.43, 0.43, 0.08, 0.06])


class Simulator:
    def __init__(self, head: Mapping[str, np.ndarray], seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.face = Face(head, self.rng)
        self.combinations = list(COMBINATIONS)
        self.cdf = np.cumsum(list(COMBINATIONS.values())) / sum(COMBINATIONS.values())
        self.noises = {blur: [self._noise(blur) for _ in range(NOISES)] for blur in NOISE_GAINS}
        # A shift, a roll, a change of size, and the parallax of a turn and of a nod.
        zero, depth = np.zeros_like(X), self.face.depth + 0.7
        parts = [(zero + 1, zero), (zero, zero + 1), (0.6 - Y, X), (X, Y - 0.6), (depth, zero), (zero, depth)]
        self.head_motions = np.stack([np.dstack(part) for part in parts], axis=-1)

    def example(self) -> tuple[np.ndarray, np.ndarray]:
        """The network's input, and whether each of `UNITS` is in it."""
        image = self._chance(IMAGES)
        actions = self._actions() if image or not self._chance(STILL) else []
        closing = self._spread(0.002, 0.06 if image else 0.15) * self.rng.choice([0, 1, -1], p=[0.5, 0.35, 0.15]).item()
        if not image and abs(closing) > LOST:  # Missing these units is better than reporting them for a blink.
            actions = [action for action in actions if action not in (5, 7)]
        flow = self._flow(actions, closing, image)
        shown = inputs.from_image(inputs.flow_image(flow)) if image else inputs.from_flow(flow)
        return shown, np.array([unit in actions for unit in UNITS], np.float32)

    def _flow(self, actions: list[int | str], closing: float, image: bool) -> np.ndarray:
        """`FINE`×`FINE`×2, in eye distances: as others' tight crops show a face, or as `inputs.window` does."""
        rng = self.rng
        largest = 3 if self._chance(0.7) else 14  # Our own flows are also those of macro-expressions.
        size = USUAL * (rng.lognormal(0, 0.5) if image else self._spread(0.6, largest) if actions else 0.7)
        skin = self._expression(actions, size) + self._eyes(closing)
        head = rng.normal(0, [1, 1, 0.5, 0.4, 0.7, 0.7]) * self._spread(0.0002, 0.007)
        head = self.head_motions @ head.astype(np.float32)
        if not image:  # Our tracker mistakes a part of a broad action for the head's motion.
            head -= rng.uniform(0, 0.8) * (skin * self.face.mask).mean(axis=(0, 1))
        backdrop = rng.normal(0, self._spread(0.0003, 0.004 if image else 0.02), 2).astype(np.float32)
        outside = (1 - self.face.mask) * self._chance(0.6)
        layers = np.dstack([skin + head + outside * (backdrop - head), self.face.mask])
        layers = cv2.remap(layers, self._framing(image), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        # An action that is lost in noise would teach the network to see units in a still face.
        noisiest = min(0.003, size / 7) if actions else 0.003
        noise = self._spread(0.00015, 0.0012) if image else self._spread(0.0001, noisiest)
        flow = self._measured(np.ascontiguousarray(layers[..., :2]), noise)
        if not image and self._chance(0.75):
            flow *= layers[..., 2:]
        if not image and self._chance(0.08):  # a hand, or the frame's edge
            flow *= (np.linalg.norm(PLACES - rng.uniform(-0.2, 1.2, 2), axis=2) > rng.uniform(0.1, 0.4))[..., None]
        return flow

    def _actions(self) -> list[int | str]:
        drawn = np.searchsorted(self.cdf, self.rng.random(1 + self._chance(0.13)))
        return list(dict.fromkeys(action for index in drawn for action in self.combinations[index]))

    def _expression(self, actions: list[int | str], size: float) -> np.ndarray:
        rng, motion = self.rng, np.zeros_like(GRID)
        # Muscles that no coder would mark still move a little.
        faint = [UNITS[index] for index in rng.integers(len(UNITS), size=rng.poisson(1))]
        side, luck = rng.integers(2), rng.random()
        for name in [*actions, *faint]:
            strength = ACTIONS[name].size * rng.lognormal(0, 0.5) * (1 if name in actions else rng.uniform(0, 0.25))
            strength = min(strength * size, ACTIONS[name].most)
            sides = rng.lognormal(0, 0.25, 2)
            if (luck if self._chance(0.7) else rng.random()) < ACTIONS[name].one_sided:
                sides[side] *= rng.uniform(0, 0.55) ** 2
            motion += self._both(name, *(strength * sides).tolist())
        return motion

    def _eyes(self, closing: float) -> np.ndarray:
        """Lids and eyes are seldom quite still."""
        rng, motion = self.rng, np.zeros_like(GRID)
        if closing:
            motion += self._both("blink", closing, closing * rng.lognormal(0, 0.2))
            if abs(closing) > LOST:
                motion += self._both("lost lid", *(closing * rng.uniform(0, 1, 2) ** 2).tolist())
        elif self._chance(0.15):  # The lids follow the gaze up and down.
            motion += self._both(5, *[rng.normal(0, 0.004)] * 2)
        if self._chance(0.3):
            glance = self._spread(0.001, 0.05) * (1 if self._chance(0.5) else -1)
            motion += self._both("gaze", -glance * rng.lognormal(0, 0.3), glance)
        return motion

    def _both(self, name: int | str, left: float, right: float) -> np.ndarray:
        variants = self.face.motions[name]
        first, second = (variants[index] for index in self.rng.integers(len(variants), size=2))
        twin = first if name == "mouth" or self._chance(0.6) else second
        return right * first + cv2.transform(cv2.flip(twin, 1), np.diag(left * FLIP))

    def _framing(self, image: bool) -> np.ndarray:
        """The cell of `GRID` that each pixel shows. Faces differ in their proportions, and crops in their margins."""
        rng = self.rng
        if image:
            framing = FRAMINGS[np.searchsorted(FRAMING_CDF, rng.random())]
            width, height, top = framing * rng.lognormal(0, [0.05, 0.04, 0.09])
        else:
            width, height, top = inputs.RIGHT - inputs.LEFT, inputs.BOTTOM - inputs.TOP, inputs.TOP
        roll, lean, length = rng.normal(0, 0.035 if image else 0.01), rng.normal(0, 0.035), rng.lognormal(0, 0.06)
        shape = np.array([[1, lean - roll], [roll, length]])
        corner = np.array([-width / 2, top]) + rng.normal(0, [0.05, 0.01] if image else 0.012)
        to_cells = np.column_stack([shape * (width, height), shape @ corner]) / CELL
        to_cells[:, 2] += ORIGIN
        return cv2.transform(PLACES, to_cells) + self._drawn(7) * (0.025 / CELL)

    def _measured(self, flow: np.ndarray, deviation: float) -> np.ndarray:
        """An estimator smooths a flow, finds less of it on plain skin, and adds noise."""
        rng = self.rng
        smooth = cv2.GaussianBlur(flow, (0, 0), rng.uniform(1.5, 3))
        plain = np.clip(self._drawn(3) * 0.3 + rng.uniform(-0.2, 0.7), 0, 1)
        flow = (flow + plain * (smooth - flow)) * np.exp(self._drawn(3) * rng.uniform(0.05, 0.3))
        flow += flow[..., ::-1] * self._drawn(3) * rng.uniform(0, 0.25)
        noise = sum(self._drawn(blur) * rng.uniform(0.2, 1) * gain for blur, gain in NOISE_GAINS.items())
        noise *= np.exp(self._drawn(3) * rng.uniform(0, 0.8)) * rng.lognormal(0, 0.15, 2).astype(np.float32)
        return flow + noise * deviation

    def _noise(self, blur: float) -> np.ndarray:
        """Of deviation 1, and larger than a flow, so that each cut of it is new."""
        noise = cv2.GaussianBlur(self.rng.standard_normal((2 * inputs.FINE,) * 2 + (2,), np.float32), (0, 0), blur)
        return noise / noise.std()

    def _drawn(self, blur: float) -> np.ndarray:
        index, top, left = (self.rng.random(3) * (NOISES, inputs.FINE, inputs.FINE)).astype(int)
        return self.noises[blur][index][top : top + inputs.FINE, left : left + inputs.FINE]

    def _spread(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability
