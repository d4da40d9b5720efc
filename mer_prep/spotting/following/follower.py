"""Follow one person through a recording: notice when the face cannot be seen, say why, and find it again."""

import numpy as np

from mer_prep.face.findings.recording import MAX_COVER
from mer_prep.face.head.shape import numbers
from mer_prep.spotting.events import Reason
from mer_prep.spotting.following.anchor import Anchor
from mer_prep.spotting.following.pursuit import Pursuit, Step
from mer_prep.spotting.following.subject import Subject
from mer_prep.video.picture import Picture

# The landmarks are found again after this time, this turn, or this travel in eye distances.
ANCHOR_SECONDS, ANCHOR_DEGREES, ANCHOR_TRAVEL = 3.0, 8.0, 0.5
MOST_TURN = 40.0  # degrees
LOOK_SECONDS = 0.15  # between two checks for occlusion, or two searches for a lost face
STRANGE, FEWEST_STRANGE = 0.5, 3  # cells that have changed this much since the anchor may be covered
TURN_COVER = 0.025  # the fraction of the face that may look covered for each degree of a turn
ALL_NEW = 0.8  # of the face. If more has changed at once, another picture has taken its place.
LONGEST_COVER = 10.0  # seconds, after which an occlusion counts as a part of the face
FAST = 0.04  # eye distances and radians in a frame
CUT = 0.3  # the fraction of a picture that changes when the scene cuts


class Follower:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._previous: Picture | None = None
        self._new_scene()

    def _new_scene(self) -> None:
        self._subject.new_scene()
        self._pursuit: Pursuit | None = None
        self._points: np.ndarray | None = None  # where a face that is not pursued was last seen
        self._reason: Reason = "no face"
        self._clean: list[Anchor] = []  # the face before the latest cover, and before one that has stayed
        self._looked = self._covered = -np.inf

    def see(self, picture: Picture, second: float) -> Step | Reason:
        previous, pursuit, self._previous = self._previous or picture, self._pursuit, picture
        if pursuit and previous.shape == picture.shape and (step := pursuit.follow(picture)):
            due = second >= self._looked + LOOK_SECONDS
            reason = self._check(pursuit, step, picture, second) if due else None
            return self._lose(pursuit, reason, second) if reason else step
        if picture.changed(previous) > CUT and not self._subject.another_stays(previous, picture):
            reason = "scene cut" if pursuit else self._reason
            self._new_scene()
            return reason
        if pursuit:
            return self._lose(pursuit, self._why_lost(pursuit, picture), second)
        return self._seek(picture, second) if second >= self._looked + LOOK_SECONDS else self._reason

    def _check(self, pursuit: Pursuit, step: Step, picture: Picture, second: float) -> Reason | None:
        """Check for occlusion, and renew the anchor if it is old."""
        self._looked, anchor, pose = second, pursuit.anchor, pursuit.pose
        turned = np.degrees(np.linalg.norm(numbers(pose)[:2]))
        strange = (anchor.cells.strangeness(anchor.detail, pursuit.detail) > STRANGE).sum() >= FEWEST_STRANGE
        if strange and anchor.cover(step.part, pose) > MAX_COVER + TURN_COVER * turned:
            return "covered"
        travel = np.linalg.norm(pose[:3, 3] / [1, 1, 3])
        if second < anchor.second + ANCHOR_SECONDS and turned < ANCHOR_DEGREES and travel < ANCHOR_TRAVEL:
            return None
        if not (found := self._subject.near(picture, anchor.points(pose))):
            return self._why_lost(pursuit, picture)
        if (renewed := Anchor(picture, found, second)).turn(np.eye(4)) > MOST_TURN:
            return "turned away"
        self._subject.seen(picture, found)
        self._pursuit = pursuit.renewed(renewed)
        return None

    def _why_lost(self, pursuit: Pursuit, picture: Picture) -> Reason:
        anchor, pose = pursuit.anchor, pursuit.pose
        if anchor.turn(pose) > 0.7 * MOST_TURN:
            return "turned away"
        if not (found := self._subject.near(picture, anchor.points(pose))):
            return "covered" if MAX_COVER < anchor.cover(picture, pose) < ALL_NEW else "no face"
        if np.linalg.norm(pursuit.speed) > FAST:
            return "fast motion"
        return "covered" if MAX_COVER < anchor.cover_at(picture, found.points) < ALL_NEW else "scene cut"

    def _lose(self, pursuit: Pursuit, reason: Reason, second: float) -> Reason:
        self._pursuit, self._points = None, pursuit.anchor.points(pursuit.pose)
        self._reason, self._looked = reason, -np.inf
        if reason == "covered":
            self._clean, self._covered = [*self._clean[:1], pursuit.anchor], second
        return reason

    def _seek(self, picture: Picture, second: float) -> Step | Reason:
        self._looked, covered = second, self._reason == "covered" and second < self._covered + LONGEST_COVER
        found = None if self._points is None else self._subject.near(picture, self._points)
        if not (found := found or self._subject.search(picture, second)):
            self._reason = self._reason if covered or self._reason == "turned away" else "no face"
            return self._reason
        self._points = found.points
        if covered and all(clean.cover_at(picture, found.points) > MAX_COVER for clean in self._clean):
            return "covered"
        if (anchor := Anchor(picture, found, second)).turn(np.eye(4)) > 0.9 * MOST_TURN:
            self._reason = "turned away"
            return self._reason
        if covered or self._reason != "covered":
            self._clean = []
        self._subject.seen(picture, found)
        self._pursuit = Pursuit(anchor)
        return Step(anchor.part, anchor, np.eye(4), None, np.zeros(6))
