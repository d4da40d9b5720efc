"""Find the same person again, among others and after the face was lost."""

import logging

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.choice import CLEARLY_LARGER, centre_of, choose, is_on, width_of
from mer_prep.face.detectors.plausible import MIN_EYE_DISTANCE, in_frame
from mer_prep.face.detectors.search import Search
from mer_prep.face.scheme import eye_distance
from mer_prep.video.picture import Picture

log = logging.getLogger(__name__)
SOONEST, LATEST = 0.25, 1.0  # seconds between two searches of the whole frame


class Subject:
    """`choice` picks the person in each scene. Within a scene, people are told apart by where they are."""

    def __init__(self, detector: Search, choice: FaceChoice | None) -> None:
        self._detector, self._choice, self._warned = detector, choice, False
        self.new_scene()

    def new_scene(self) -> None:
        self._last: tuple[Picture, Found] | None = None
        self._others: list[Found] | None = None
        self._due, self._wait = -np.inf, SOONEST

    def near(self, picture: Picture, points: np.ndarray) -> Found | None:
        """The face at about these landmarks."""
        face = self._detector.near(picture.rgb(), points)
        return face if face and _usable(face, picture) and is_on(face, points.mean(axis=0)) else None

    def seen(self, picture: Picture, face: Found) -> None:
        self._last, self._others, self._due, self._wait = (picture, face), None, -np.inf, SOONEST

    def search(self, picture: Picture, second: float) -> Found | None:
        """The person anywhere in the frame. It costs as much as following many frames, so it is not always tried."""
        if second < self._due:
            return None
        self._due, self._wait = second + self._wait, min(LATEST, 1.5 * self._wait)
        image = picture.rgb()
        if self._last is None:
            return self._chosen(picture, image)
        faces = [face for face in self._detector.every(image) if _usable(face, picture)]
        if not faces:
            return None
        earlier, known = self._last
        if self._others is None:
            self._others = [face for face in self._detector.every(earlier.rgb()) if not is_on(face, centre_of(known))]

        def apart(first: Found, second: Found) -> float:
            return float(np.linalg.norm(first.points - second.points, axis=1).mean())

        # Each of the others takes the face that is nearest to where they were, unless it is nearer to the subject.
        for other in self._others:
            if faces and apart(other, faces[k := int(np.argmin([apart(other, f) for f in faces]))]) < apart(known, faces[k]):
                del faces[k]
        faces = [face for face in faces if 2 * width_of(face) > width_of(known)]
        return min(faces, key=lambda face: apart(face, known), default=None)

    def _chosen(self, picture: Picture, image: np.ndarray) -> Found | None:
        try:
            face = self._detector(image, self._choice)
        except InputError as error:
            # A clip is refused if no face is clearly the largest. A recording goes on with the largest.
            if self._choice is not None or "clearly the largest" not in str(error):
                return None
            face = max(self._detector.every(image), key=width_of)
            if not self._warned:
                log.warning("Several faces are of about one size. The one at [%.0f, %.0f] is followed. Set `face` to choose another.", *centre_of(face))
                self._warned = True
        return face if _usable(face, picture) else None


def _usable(face: Found, picture: Picture) -> bool:
    return eye_distance(face.points) >= MIN_EYE_DISTANCE and in_frame(face.points, picture.shape)
