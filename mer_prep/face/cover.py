"""Detect an occlusion (a "cover"), such as a hand, that has appeared or disappeared since a clip's first frame.

A cell is strange if its colour or its texture has changed in a way that no motion of the skin explains. Enough strange
cells together are a cover. Something that lies on the face in both frames looks like a part of it.
"""

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.geometry.affine import pixel_grid
from mer_prep.geometry.median import middle

CHANGE = 0.08  # of a colour, as a logarithm
UNLIKE, FOREIGN = 0.5, 0.65  # 1 minus the correlation of two textures: strange, and certainly strange
BLANK = 0.02  # the contrast, as a logarithm, below which skin has no texture
MIN_COVER = 0.08  # square eye distances
# Speech creases and shades the skin around the mouth, so a strange cell counts less there, unless it is foreign.
SPEECH_WEIGHT, FOREIGN_WEIGHT = 0.4, 2
MARGIN = 0.14  # eye distances around a cover
REACH = 0.25  # eye distances that a face's own parts may move
LOST_LIPS = 0.35  # the fraction of the lips' contrast that remains when they are hidden
_AROUND = np.ones((3, 3), np.uint8)


class CoverFinder:
    """Compares small, aligned RGB faces with the first. Their pixels are the cells, and `face` marks those on it."""

    def __init__(self, first: np.ndarray, landmarks: np.ndarray) -> None:
        self._unit, self._first = scheme.eye_distance(landmarks), _colours(first)
        self._first_texture = self._texture(self._first)
        self._range = cv2.erode(self._first, _AROUND), cv2.dilate(self._first, _AROUND)

        shape, outline = first.shape, scheme.outline(landmarks, scheme.FOREHEAD)
        self.face = scheme.region(shape, outline)
        self._lips, self._mouth, speaking = (
            scheme.region(shape, landmarks[scheme.MOUTH], margin * self._unit) for margin in (0, 0.1, 0.35)
        )
        self._weights = np.where(speaking, SPEECH_WEIGHT, 1)
        # Lids and lips show and hide things by themselves, and the outline slides over the background.
        changing = scheme.eyes_region(shape, landmarks, 0.12) | self._mouth
        self._skin = scheme.region(shape, outline, -0.05 * self._unit) & ~changing

    def covered(self, image: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The cells that are covered in this face or in the first. Only those that are `seen` are compared."""
        skin, covered, least = self._skin & seen, np.zeros_like(seen), MIN_COVER * self._unit**2
        if not skin.any():
            return covered
        colours = _colours(image)
        gaps = (colours - self._first)[skin][::5]
        colours -= np.partition(gaps, len(gaps) // 2, axis=0)[len(gaps) // 2]
        change, unlike = self._change(colours) * (self.face & seen), self._unlikeness(colours, skin)
        strange = skin & ((change > CHANGE) | (unlike > UNLIKE))
        if FOREIGN_WEIGHT * strange.sum() >= least:  # it may only be a large motion, such as the jaw's
            moved = self._moved_back(colours)
            unlike = self._unlikeness(moved, skin)
            strange &= (self._change(moved) > CHANGE) | (unlike > UNLIKE)
        lips = self._lips & seen
        if lips.sum() > 4 and change[lips].max() > CHANGE and self._lack_lips(colours, lips, skin):
            strange |= self._mouth
        if FOREIGN_WEIGHT * strange.sum() < least:
            return covered

        # A hand is much like the face's skin, so a cover includes all adjacent cells that have changed a little.
        faint = (change > CHANGE / 2) | ((unlike > UNLIKE / 2) & self.face & seen)
        changed = strange | (change > CHANGE) | (cv2.morphologyEx(faint.astype(np.uint8), cv2.MORPH_OPEN, _AROUND) > 0)
        labels = cv2.connectedComponents(cv2.dilate(changed.astype(np.uint8), _AROUND))[1]
        weights = np.where(unlike > FOREIGN, FOREIGN_WEIGHT, self._weights)
        for label in np.flatnonzero(np.bincount(labels[strange], weights[strange]) >= least):
            covered |= scheme.region(seen.shape, np.argwhere(changed & (labels == label))[:, ::-1], MARGIN * self._unit)
        return covered

    def _lack_lips(self, colours: np.ndarray, lips: np.ndarray, skin: np.ndarray) -> bool:
        """Whether one of the frames has nothing like a mouth there: its contrast is no more than the skin's."""
        edges = [cv2.Laplacian(image[..., 1], -1, ksize=3) for image in (self._first, colours)]
        faint, strong = sorted(float(image[lips].std()) for image in edges)
        return faint < min(LOST_LIPS * strong, edges[0][skin].std())

    def _moved_back(self, colours: np.ndarray) -> np.ndarray:
        greys = [cv2.convertScaleAbs(cv2.exp(c[..., 1] - self._first.max()), alpha=255) for c in (self._first, colours)]
        search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        search.setFinestScale(0)
        search.setVariationalRefinementIterations(0)
        points = pixel_grid(colours.shape) + search.calc(*greys, None).clip(-REACH * self._unit, REACH * self._unit)
        return cv2.remap(colours, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _change(self, colours: np.ndarray) -> np.ndarray:
        """How far each cell's colour in one frame lies beyond the colours around it in the other."""
        low, high = self._range
        gained = cv2.max(colours - high, low - colours)
        lost = cv2.max(self._first - cv2.dilate(colours, _AROUND), cv2.erode(colours, _AROUND) - self._first)
        red, green, blue = cv2.split(cv2.max(gained, lost))
        return cv2.max(cv2.max(red, green), blue)

    def _unlikeness(self, colours: np.ndarray, skin: np.ndarray) -> np.ndarray:
        """0 where the texture matches the first frame, and 1 where it differs. It reveals a hand of any colour."""
        texture = self._texture(colours)
        parts = (texture - self._first_texture) ** 2, texture**2 + self._first_texture**2
        gap, power = (cv2.GaussianBlur(part, (0, 0), 0.08 * self._unit) for part in parts)
        return gap / (power + BLANK**2 + 2 * middle(gap[skin]))  # the typical gap is noise

    def _texture(self, colours: np.ndarray) -> np.ndarray:
        green = cv2.extractChannel(colours, 1)
        return green - cv2.GaussianBlur(green, (0, 0), 0.1 * self._unit)


def _colours(image: np.ndarray) -> np.ndarray:
    """Logarithms, which a lamp's flicker only shifts. The offset keeps the noise of dark parts small."""
    return cv2.log(image + np.float32(4 + 0.2 * cv2.mean(image)[1]))
