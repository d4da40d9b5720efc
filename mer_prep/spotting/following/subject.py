"""Find the same person again, among others and after the face was lost."""

import logging
from functools import partial

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.choice import NoneLargest, centre_of, is_on, width_of
from mer_prep.face.detectors.plausible import MIN_EYE_DISTANCE, in_frame
from mer_prep.face.detectors.search import Search
from mer_prep.face.scheme import eye_distance
from mer_prep.video.picture import Picture

log = logging.getLogger(__name__)
SOONEST, LATEST = 0.25, 1.0  # seconds between two searches of the whole frame
UNCHANGED = 5.0  # seconds more, while the picture stays as it was
SAME = 0.8  # the correlation of a face with itself a frame later


class Subject:
    """`choice` picks the person in each scene. Within a scene, people are distinguished by their positions."""

    def __init__(self, detector: Search, choice: FaceChoice | None) -> None:
        self._detector, self._choice, self._warned = detector, choice, False
        self.new_scene()

    def new_scene(self) -> None:
        self._last: tuple[Picture, Found] | None = None
        self._others: list[Found] | None = None
        self._searched: Picture | None = None
        self._due, self._wait = -np.inf, SOONEST

    def near(self, picture: Picture, points: np.ndarray) -> Found | None:
        """The face at about these landmarks."""
        face = self._detector.near(picture.rgb(), points)
        return face if face and _usable(face, picture) and is_on(face, points.mean(axis=0)) else None

    def seen(self, picture: Picture, face: Found) -> None:
        self.new_scene()
        self._last = picture, face

    def search(self, picture: Picture, second: float) -> Found | None:
        """The person anywhere in the frame. It costs as much as following many frames, so it is not always tried."""
        if second < self._due:
            return None
        if self._searched and second < self._due + UNCHANGED and not picture.changed(self._searched):
            self._wait = SOONEST
            return None
        self._searched = picture
        self._due, self._wait = second + self._wait, min(LATEST, 1.5 * self._wait)
        image = picture.rgb()
        if self._last is None:
            return face if (face := self._chosen(image)) and _usable(face, picture) else None
        faces = [face for face in self._detector.every(image) if _usable(face, picture)]
        if not faces:
            return None
        known = self._last[1]
        # Each of the others takes the face that is nearest to where they were, unless that is nearer to the subject.
        for other in self._bystanders():
            nearest = min(faces, key=partial(_apart, other), default=None)
            faces = [face for face in faces if face is not nearest or _apart(known, face) < _apart(other, face)]
        faces = [face for face in faces if 2 * width_of(face) > width_of(known)]
        return min(faces, key=partial(_apart, known), default=None)

    def another_stays(self, before: Picture, after: Picture) -> bool:
        """Whether someone else is the same in two frames, so that the scene goes on however much has changed."""
        boxes = [cv2.boundingRect(face.points.astype(np.float32)) for face in self._bystanders()]
        parts = ([picture.part(box, 1).grey() for picture in (before, after)] for box in boxes)
        return before.shape == after.shape and any(
            cv2.matchTemplate(*two, cv2.TM_CCOEFF_NORMED) > SAME for two in parts
        )

    def _bystanders(self) -> list[Found]:
        """The other faces of the last frame in which the subject's landmarks were found."""
        if self._others is None and self._last:
            picture, known = self._last
            self._others = [face for face in self._detector.every(picture.rgb()) if not is_on(face, centre_of(known))]
        return self._others or []

    def _chosen(self, image: np.ndarray) -> Found | None:
        try:
            return self._detector(image, self._choice)
        except NoneLargest as error:  # a clip would be refused, but a recording goes on
            if not self._warned:
                log.warning(
                    "There are several faces, and none is clearly the largest. Following the face at %.0f,%.0f. "
                    "To choose another, use --face or the setting `face`.",
                    *centre_of(error.widest),
                )
            self._warned = True
            return error.widest
        except InputError:
            return None


def _apart(first: Found, second: Found) -> float:
    return float(np.linalg.norm(first.points - second.points, axis=1).mean())


def _usable(face: Found, picture: Picture) -> bool:
    return eye_distance(face.points) >= MIN_EYE_DISTANCE and in_frame(face.points, picture.shape)
