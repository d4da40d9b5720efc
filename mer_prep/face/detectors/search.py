"""Find the faces in a frame with any detector: of any size, any way up, in any light, and cut by the frame's edge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.datasets.clips import FaceChoice
from mer_prep.face import scheme
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.choice import CLEARLY_LARGER, centre_of, choose, cut_off, is_on, narrowest_rival, width_of
from mer_prep.face.detectors.plausible import in_frame
from mer_prep.face.detectors.views import brightened, cut_out, turned
from mer_prep.geometry.affine import resizing, scale_of, similarity, transform
from mer_prep.geometry.spline import reduced

EVERY_WAY, UPRIGHT = (0, 1, 2, 3), (0,)  # quarter turns
SMALLEST_FACE = 44  # pixels across, which puts the eyes about 20 apart
FITTED_WIDTH, FITTED_SIDE = 160, 384  # of a face whose landmarks are sought, and of the square around it
LEVEL = np.radians(12)  # the roll up to which landmarks are trusted
MOST_LOOKS = 3
MARGIN = 0.6  # of the smallest face, around a scanned image. Detectors miss a face that fills it or runs over its edge.

Fit = Callable[[np.ndarray, np.ndarray], Found | None]


class Sighting(NamedTuple):
    """A detector's box, in the frame's pixels."""

    score: float
    centre: np.ndarray
    width: float
    roll: float  # in radians clockwise, of the view in which the face seemed upright

    def square(self, side: int, width: float) -> np.ndarray:
        """The map to the frame from a square that has the face upright in its middle, `width` pixels wide."""
        return similarity(self.width / width, self.roll, np.full(2, (side - 1) / 2), self.centre)


@dataclass(frozen=True)
class Search:
    """A `Detector`, built from a box detector and a landmark model. Both need to handle only upright faces."""

    # From an image to a row for each face: left, top, right, bottom, and a score that grows with certainty.
    boxes: Callable[[np.ndarray], np.ndarray]
    # From an image and a box's four edges to the landmarks, or to None if it holds no face after all.
    fit: Fit
    # `boxes` is relied on for faces from this width in pixels to twice as much.
    smallest: int
    # The side of a square image in which `boxes` reliably finds a face of half that width.
    close_up: int
    # The score of a clearly visible face that is about level.
    sure: float
    # `boxes` takes the same time for every image up to this side. It is 0 if there is no such size.
    tile: int = 0
    # A quicker `fit`, for a box with at least the score `plain`. It gives None unless the face is plainly upright.
    fit_upright: Fit | None = None
    plain: float = np.inf

    def __call__(self, image: np.ndarray, choice: FaceChoice | None = None) -> Found:
        face = choose(self._faces(image, choice), choice)
        if choice is None:
            if not in_frame(face.points, image.shape):
                raise cut_off(centre_of(face))
            self._check_edges(image, face)
        return face

    def every(self, image: np.ndarray) -> list[Found]:
        """The faces of all sizes."""
        return self._faces(image, "left")

    def near(self, image: np.ndarray, points: np.ndarray) -> Found | None:
        """The face at about the position of these 68×2 landmarks. No search is needed."""
        sighting = Sighting(0, points.mean(axis=0), float(np.ptp(points, axis=0).mean()), scheme.roll(points))
        plain = self.fit_upright and _landmarks(self.fit_upright, image, sighting)
        return plain or _landmarks(self.fit, image, sighting)

    def _faces(self, image: np.ndarray, choice: FaceChoice | None) -> list[Found]:
        """From the largest down, an octave at a time, until no smaller one could change the choice."""
        faces: list[Found] = []
        unlikely: list[Found] = []
        searched, width = np.inf, 0.45 * min(image.shape[:2])
        if self.tile:  # which then shows larger faces too
            width = min(width, max(image.shape[:2]) * self.smallest / (self.tile - 1 - 2 * self._margin))
        while searched > (least := max(narrowest_rival(faces, choice), SMALLEST_FACE)):
            width = max(width, least)
            overview = self._overview(image, width)
            sightings = self._sightings(*overview, UPRIGHT)
            self._add_plain(image, sightings, faces)
            # The three other rotations are skipped if they cannot reveal a larger face than one that was found.
            if choice is not None or all(width_of(face) < min(searched, _room(face, image)) for face in faces):
                sightings += self._sightings(*overview, EVERY_WAY[1:])
            for sighting in sorted(sightings, key=lambda sighting: -sighting.score):
                if any(is_on(face, sighting.centre) for face in faces):
                    continue
                if not (examined := self._examine(image, sighting)):
                    continue
                found, seen = examined
                # Each rotation adds a chance of a false positive, which must not be preferred to a real face.
                group = unlikely if seen.score < self.sure and np.cos(seen.roll) < np.cos(np.pi / 4) else faces
                if not any(is_on(face, centre_of(found)) for face in group):
                    group.append(found)
            searched, width = width, width / 2
        return faces or unlikely

    def _add_plain(self, image: np.ndarray, sightings: list[Sighting], faces: list[Found]) -> None:
        """Add the faces that are plainly upright, and so need no closer look."""
        for sighting in sightings:
            if self.fit_upright and sighting.score >= self.plain and not any(is_on(f, sighting.centre) for f in faces):
                faces += filter(None, [_landmarks(self.fit_upright, image, sighting)])

    def _check_edges(self, image: np.ndarray, face: Found) -> None:
        """Refuse `face` if a clearly larger one is half out of the frame. Mirroring the frame reveals it."""
        width = least = CLEARLY_LARGER * width_of(face)
        if least >= min(*image.shape[:2], 3 * _room(face, image)):
            return
        margin = min(image.shape[:2]) // 3
        mirrored = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REFLECT)
        while width < min(image.shape[:2]):
            for sighting in self._sightings(*self._overview(mirrored, width), UPRIGHT):
                # Near the edge, `face` and its own mirror image can be mistaken for one large face.
                apart = np.linalg.norm(sighting.centre - margin - centre_of(face)) > sighting.width
                examined = apart and sighting.width > width_of(face) and self._examine(mirrored, sighting)
                if examined and width_of(examined[0]) >= least:
                    raise cut_off(np.clip(sighting.centre - margin, 0, image.shape[1::-1]))
            width *= 2

    @property
    def _margin(self) -> int:
        return round(MARGIN * self.smallest)

    def _overview(self, image: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
        """The whole image, for faces that are `width` to twice `width` pixels wide, and the map back from it."""
        size, scale, margin = np.array(image.shape[1::-1]), self.smallest / width, self._margin
        wanted = tuple(np.ceil(scale * size).astype(int).tolist())
        view = reduced(image, wanted) if scale < 1 else cv2.resize(image, wanted)
        to_image = resizing(image.shape, view.shape) @ similarity(1, 0, np.full(2, margin), np.zeros(2))
        return cv2.copyMakeBorder(brightened(view), margin, margin, margin, margin, cv2.BORDER_REPLICATE), to_image

    def _examine(self, image: np.ndarray, sighting: Sighting) -> tuple[Found, Sighting] | None:
        """The landmarks and the last look, in which the eyes are level. None if a closer look shows no face."""
        examined = None
        for _ in range(MOST_LOOKS):
            if not (closer := self._closer(image, sighting)) or not (found := _landmarks(self.fit, image, closer)):
                return None
            examined = found, closer
            roll = scheme.roll(found.points)
            if np.cos(roll - closer.roll) > np.cos(LEVEL):
                break
            sighting = closer._replace(roll=roll)
        return examined

    def _closer(self, image: np.ndarray, sighting: Sighting) -> Sighting | None:
        """Detect again in a close-up, in all four rotations. An upside-down face is also detected, with a lower score.

        A face with a low score may be halfway between two quarter turns, so those rotations are tried too.
        """
        seen: list[Sighting] = []
        for slant in (0, np.pi / 4):
            to_image = sighting._replace(roll=sighting.roll + slant).square(self.close_up, self.close_up / 2)
            in_view = self._sightings(_lit_square(image, to_image, self.close_up), to_image, EVERY_WAY)
            seen += [s for s in in_view if np.linalg.norm(s.centre - sighting.centre) < sighting.width / 2]
            if not seen or seen[0].score >= self.sure:
                break
        return max(seen, key=lambda s: s.score, default=None)

    def _sightings(self, view: np.ndarray, to_image: np.ndarray, turns: Sequence[int]) -> list[Sighting]:
        """The highest score comes first. Among equal scores, the unrotated view comes first."""
        sightings = []
        for turn in turns:
            upright, to_view = turned(view, turn)
            back = to_image @ to_view
            for *box, score in self.boxes(upright):
                first, last = np.reshape(box, (2, 2))
                centre, width = transform(back, (first + last) / 2), scale_of(back) * (last - first).mean()
                sightings.append(Sighting(score, centre, width, np.arctan2(back[1, 0], back[0, 0])))
        return sorted(sightings, key=lambda sighting: -sighting.score)


def _landmarks(fit: Fit, image: np.ndarray, sighting: Sighting) -> Found | None:
    to_image = sighting.square(FITTED_SIDE, FITTED_WIDTH)
    box = (FITTED_SIDE - 1 + FITTED_WIDTH * np.array([-1, -1, 1, 1])) / 2
    if not (found := fit(_lit_square(image, to_image, FITTED_SIDE), box)):
        return None
    points, surface = found
    if surface is not None:
        surface = np.column_stack([transform(to_image, surface[:, :2]), scale_of(to_image) * surface[:, 2]])
    return Found(transform(to_image, points), surface)


def _room(face: Found, image: np.ndarray) -> float:
    """The widest gap between a face and an edge of the image, which another face would have to fit in."""
    return float(max(*face.points.min(axis=0), *(image.shape[1::-1] - face.points.max(axis=0))))


def _lit_square(image: np.ndarray, to_image: np.ndarray, side: int) -> np.ndarray:
    """Brightened for the face in its middle, which may be dark in front of a bright wall."""
    view, edge = cut_out(image, to_image, side), side // 3
    return brightened(view, view[edge:-edge, edge:-edge])
