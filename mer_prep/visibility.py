"""Where a face can be seen both in the first frame of a clip and in a later one.

A visibility map is uint8, on a grid of about `EYE_DISTANCE` cells between the eyes. It is 255 where all of a cell
is seen, and 0 where it lies outside the frame, has turned away or is covered.
"""

import cv2
import numpy as np

from mer_prep import face
from mer_prep.affine import pixel_grid
from mer_prep.median import middle

EYE_DISTANCE = 22
MIN_FACING = 0.35  # the share of its first area that is left of skin that has turned away
CHANGE = 0.08  # of a colour, as a logarithm
UNLIKE, FOREIGN = 0.5, 0.65  # one less the correlation of two textures: beyond doubt, a cell counts double
BLANK = 0.02  # the contrast, as a logarithm, below which skin has no texture
MIN_COVER = 0.08  # square eye distances
COVER_MARGIN = 0.14  # eye distances
SPEECH_WEIGHT = 0.4
REACH = 0.25  # eye distances that a face's own parts may move
LOST_LIPS = 0.35  # the share of their contrast that is left of lips that are hidden
EDGE = 0.5  # pixels along the frame's edge, where the spline has too few neighbours
_AROUND = np.ones((3, 3), np.uint8)


class Lookout:
    """Compares aligned RGB faces with the first. `places` are the H×W×2 points of its frame that a face shows."""

    def __init__(
        self, first: np.ndarray, places: np.ndarray, frame_shape: tuple[int, ...], landmarks: np.ndarray
    ) -> None:
        cell = max(1, round(face.eye_distance(landmarks) / EYE_DISTANCE))
        self._size = (max(16, first.shape[1] // cell), max(16, first.shape[0] // cell))
        self._last = (frame_shape[1] - 1 - EDGE, frame_shape[0] - 1 - EDGE)
        self._first, self._inside, self._area = self._colours(first), self._in_frame(places), self._areas(places)
        self._range = cv2.erode(self._first, _AROUND), cv2.dilate(self._first, _AROUND)

        shape, points = self._size[::-1], (landmarks + 0.5) * self._size / first.shape[1::-1] - 0.5
        self._unit = face.eye_distance(points)
        self._first_texture = self._texture(self._first)
        self._face = face.region(shape, face.outline(points, face.FOREHEAD))
        # Lids and lips show and hide things by themselves, and the outline slides over the background.
        self._lips, self._mouth = (face.region(shape, points[face.MOUTH], m * self._unit) for m in (0, 0.1))
        parts = face.eyes_region(shape, points, 0.12) | self._mouth
        self._skin = face.region(shape, face.outline(points, face.FOREHEAD), -0.05 * self._unit) & ~parts
        # Speech creases and shades the skin around the mouth, so it takes more to call that covered.
        self._weights = np.where(face.region(shape, points[face.MOUTH], 0.35 * self._unit), SPEECH_WEIGHT, 1)

    def look(self, image: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, float]:
        """A face's visibility map, and the share of the face that is covered."""
        seen = np.minimum(self._inside, self._in_frame(places))
        facing = self._areas(places) / self._area
        seen[facing < MIN_FACING * cv2.mean(facing)[0]] = 0
        covered = self._covered(self._colours(image), seen == 255)
        seen[covered] = 0
        return seen, (covered & self._face).sum() / max(1, self._face.sum())

    def _covered(self, colours: np.ndarray, seen: np.ndarray) -> np.ndarray:
        skin, covered, least = self._skin & seen, np.zeros_like(seen), MIN_COVER * self._unit**2
        if not skin.any():
            return covered
        gaps = (colours - self._first)[skin][::5]
        colours = colours - np.partition(gaps, len(gaps) // 2, axis=0)[len(gaps) // 2]
        change = self._change(colours) * (self._face & seen)
        unlike = self._unlikeness(colours, skin)
        strange = skin & ((change > CHANGE) | (unlike > UNLIKE))
        if 2 * strange.sum() >= least:  # it may be no more than a large motion, such as a jaw's in speech
            moved = self._moved_back(colours)
            unlike = self._unlikeness(moved, skin)
            strange &= (self._change(moved) > CHANGE) | (unlike > UNLIKE)
        if (
            (lips := self._lips & seen).sum() > 4
            and change[lips].max() > CHANGE
            and self._lack_lips(colours, lips, skin)
        ):
            strange |= self._mouth
        if 2 * strange.sum() < least:
            return covered

        # A hand is much like the face's skin, so a cover takes in all that has changed a little and adjoins it.
        faint = (change > CHANGE / 2) | ((unlike > UNLIKE / 2) & self._face & seen)
        faint = cv2.morphologyEx(faint.astype(np.uint8), cv2.MORPH_OPEN, _AROUND)
        changed = strange | (change > CHANGE) | (faint > 0)
        weights = np.where(unlike > FOREIGN, 2, self._weights)
        labels = cv2.connectedComponents(cv2.dilate(changed.astype(np.uint8), _AROUND))[1]
        for label in np.flatnonzero(np.bincount(labels[strange], weights[strange]) >= least):
            cells = np.argwhere(changed & (labels == label))[:, ::-1]
            covered |= face.region(seen.shape, cells, COVER_MARGIN * self._unit)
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
        """From 0 where the texture is the first frame's to 1 where it is another, as a hand's is at any colour."""
        texture = self._texture(colours)
        parts = (texture - self._first_texture) ** 2, texture**2 + self._first_texture**2
        gap, power = (cv2.GaussianBlur(part, (0, 0), 0.08 * self._unit) for part in parts)
        return gap / (power + BLANK**2 + 2 * middle(gap[skin]))  # which is noise

    def _texture(self, colours: np.ndarray) -> np.ndarray:
        green = cv2.extractChannel(colours, 1)
        return green - cv2.GaussianBlur(green, (0, 0), 0.1 * self._unit)

    def _colours(self, image: np.ndarray) -> np.ndarray:
        """Logarithms, which a lamp's flicker only shifts. The offset keeps the noise of dark parts small."""
        small = _shrunk(image, self._size).astype(np.float32)
        return cv2.log(small + np.float32(4 + 0.2 * cv2.mean(small)[1]))

    def _in_frame(self, places: np.ndarray) -> np.ndarray:
        return _shrunk(cv2.inRange(places, (EDGE, EDGE), self._last), self._size)

    def _areas(self, places: np.ndarray) -> np.ndarray:
        """How much of the frame each cell takes."""
        cells = cv2.resize(places, self._size)
        across, down = (cv2.Sobel(cells, -1, x, 1 - x, ksize=1, borderType=cv2.BORDER_REPLICATE) for x in (1, 0))
        return across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]


def _shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """OpenCV halves an image several times faster than it shrinks one by any other factor."""
    while image.shape[1] >= 4 * size[0]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
