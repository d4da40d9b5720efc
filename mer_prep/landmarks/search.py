"""Find the faces in a frame with any detector: of any size, any way up, in any light, and cut by the frame's edge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.affine import similarity, transform, window
from mer_prep.clips import FaceChoice
from mer_prep.landmarks import Found
from mer_prep.landmarks.choice import CLEARLY_LARGER, centre_of, choose, is_on, width_of
from mer_prep.landmarks.views import brightened, cut_out, turned

EVERY_WAY, UPRIGHT = (0, 1, 2, 3), (0,)  # quarter turns
SMALLEST_FACE = 44  # pixels across, which puts the eyes about 20 apart


class Sighting(NamedTuple):
    """A detector's box, in the frame's pixels."""

    score: float
    turn: int  # that made the face upright
    centre: np.ndarray
    size: np.ndarray


@dataclass(frozen=True)
class Search:
    """A `Detector`, made of the two halves of a method. Each needs to know upright faces only."""

    # From an image to a row for each face: left, top, right, bottom, and a score that grows with certainty.
    boxes: Callable[[np.ndarray], np.ndarray]
    # From an image and a box's four edges to the landmarks, or to None if it holds no face after all.
    fit: Callable[[np.ndarray, np.ndarray], Found | None]
    # `boxes` is relied on for faces from this width in pixels to twice as much.
    smallest: int
    # The side of a square in which `boxes` best sees a face that is half as wide.
    close_up: int

    def __call__(self, image: np.ndarray, choice: FaceChoice | None = None) -> Found:
        faces: list[Found] = []
        # From the largest faces down, an octave at a time, until no smaller one could change the answer.
        searched, width, widest = np.inf, 0.45 * min(image.shape[:2]), 0.0
        while searched > (least := max(widest / CLEARLY_LARGER, SMALLEST_FACE)):
            width = max(width, least)
            for sighting in self._scan(image, width, EVERY_WAY if widest < searched else UPRIGHT):
                if any(is_on(face, sighting.centre) for face in faces):
                    continue
                found = self._examine(image, sighting)
                if found and not any(is_on(face, centre_of(found)) for face in faces):
                    faces.append(found)
            searched, width = width, width / 2
            if choice is None:
                widest = max(map(width_of, faces), default=0)
        return choose(faces, choice)

    def _scan(self, image: np.ndarray, width: float, turns: Sequence[int]) -> list[Sighting]:
        """Look over the whole image for faces that are `width` to twice `width` pixels wide."""
        size, scale = np.array(image.shape[1::-1]), self.smallest / width
        smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        view = cv2.resize(image, np.ceil(scale * size).astype(int), interpolation=smooth)
        # Detectors miss a face that fills the image or runs over its edge.
        margin = round(0.6 * self.smallest)
        to_image = window(np.zeros(2), size, view.shape) @ similarity(1, 0, np.full(2, margin), np.zeros(2))
        view = cv2.copyMakeBorder(brightened(view), margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        return self._sightings(view, to_image, turns)

    def _examine(self, image: np.ndarray, sighting: Sighting) -> Found | None:
        """Look again from close up, every way: detectors also fire on a face that is upside down, but less."""
        side, width = self.close_up, sighting.size.mean()
        to_image = similarity(2 * width / side, 0, np.full(2, (side - 1) / 2), sighting.centre)
        view = cut_out(image, to_image, side)
        skin = view[side // 4 : -side // 4, side // 4 : -side // 4]
        for closer in self._sightings(brightened(view, skin), to_image, EVERY_WAY):
            if np.linalg.norm(closer.centre - sighting.centre) < width / 2:
                return self._landmarks(brightened(image, skin), closer)
        return None

    def _sightings(self, view: np.ndarray, to_image: np.ndarray, turns: Sequence[int]) -> list[Sighting]:
        """The surest first, and the upright first among equals."""
        sightings = []
        for turn in turns:
            upright, to_view = turned(view, turn)
            for *box, score in self.boxes(upright):
                first, last = transform(to_image @ to_view, np.reshape(box, (2, 2)))
                sightings.append(Sighting(score, turn, (first + last) / 2, np.abs(last - first)))
        return sorted(sightings, key=lambda sighting: -sighting.score)

    def _landmarks(self, image: np.ndarray, sighting: Sighting) -> Found | None:
        upright, to_image = turned(image, sighting.turn)
        corners = transform(np.linalg.inv(to_image), sighting.centre + np.outer([-0.5, 0.5], sighting.size))
        if not (found := self.fit(upright, np.sort(corners, axis=0).ravel())):
            return None
        points, surface = found
        if surface is not None:
            surface = np.column_stack([transform(to_image, surface[:, :2]), surface[:, 2]])
        return Found(transform(to_image, points), surface)
