"""Follow one person's head from frame to frame, and say why when that cannot be done."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.face.detectors import Found
from mer_prep.face.findings.recording import MAX_COVER
from mer_prep.face.head.shape import numbers, rigid
from mer_prep.spotting.anchor import Anchor
from mer_prep.spotting.cells import UNIT, Change
from mer_prep.spotting.events import Reason
from mer_prep.spotting.subject import Subject
from mer_prep.video.picture import Picture

MOMENTUM = 0.9  # the share of its speed that the head is expected to keep
SETTLED, MOST_LOOKS = 0.5, 4  # pixels of the view: after a larger step, the view is made again
REACH = 14  # pixels of the view, within which a head that has jerked is sought
LOST = 0.2  # unlikeness of two frames, beyond that of their noise
ANCHOR_SECONDS, ANCHOR_DEGREES = 3.0, 8.0  # after which the landmarks are found again
MOST_TURN = 40.0  # degrees
LOOK_SECONDS = 0.15  # between two looks for a cover, or for a face that was lost
STRANGE, FEWEST_STRANGE = 0.5, 3  # cells that have changed this much since the anchor may be covered
TURN_COVER = 0.025  # of the face, that each degree of a turn may change as a cover would
LONGEST_COVER = 10.0  # seconds, after which it counts as a part of the face
THUMBNAIL, CUT = (32, 24), 0.3  # the share of a thumbnail that changes when the scene cuts


class Step(NamedTuple):
    """What a frame adds to the one before. The first of a run has no `change`."""

    part: Picture
    anchor: Anchor
    pose: np.ndarray
    change: Change | None
    motion: np.ndarray  # the six numbers by which the view was moved between the two


class Follower:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._previous = subject, None
        self._anchor: Anchor | None = None  # while the head is followed
        self._clean: list[Anchor] = []  # that show the face as it was before a cover
        self._points: np.ndarray | None = None
        self._reason: Reason = "no face"
        self._looked = self._covered = -np.inf

    def see(self, picture: Picture, second: float) -> Step | Reason:
        previous, self._previous = self._previous, picture
        if self._anchor and previous and previous.shape == picture.shape:
            if step := self._follow(self._anchor, picture):
                return self._check(step, picture, second)
        if previous and _is_cut(previous, picture):
            self._subject.new_scene()
            self._anchor, self._points, self._clean, self._looked, self._reason = None, None, [], -np.inf, "no face"
            return "scene cut"
        if self._anchor:
            return self._lose(self._why_lost(self._anchor, picture), second)
        return self._seek(picture, second)

    def _follow(self, anchor: Anchor, picture: Picture) -> Step | None:
        pose = self._aim
        part = anchor.part_of(picture, pose)
        for look in range(MOST_LOOKS):
            detail = anchor.view(part, pose)
            change = anchor.cells.change(self._detail, detail)
            step = anchor.step(change)
            if not look and change.unlikeness > LOST + self._noise:
                step = _jerk(self._detail, detail)
            elif np.square(anchor.design @ step).mean() < SETTLED**2 / 2 or look == MOST_LOOKS - 1:
                break
            pose = pose @ rigid(step)
        if change.unlikeness > LOST + 2 * self._noise:
            return None
        motion = numbers(np.linalg.solve(self._pose, pose))
        # The last view was astray by `_astray`, and this one is by the step more.
        self._astray, self._noise = self._astray + step, self._noise + 0.05 * (change.unlikeness - self._noise)
        self._pose, self._detail, self._speed = pose, detail, 0.3 * self._speed + 0.7 * (motion + step)
        return Step(part, anchor, pose, change, motion)

    @property
    def _aim(self) -> np.ndarray:
        return self._pose @ rigid(0.5 * self._astray + MOMENTUM * self._speed)

    def _check(self, step: Step, picture: Picture, second: float) -> Step | Reason:
        """Look for a cover now and then, and renew the anchor when it is old."""
        anchor, pose = step.anchor, step.pose
        if second < self._looked + LOOK_SECONDS:
            return step
        self._looked, self._points = second, anchor.points(pose)
        strange = (anchor.cells.strangeness(anchor.detail, self._detail) > STRANGE).sum() >= FEWEST_STRANGE
        turned = np.degrees(np.linalg.norm(numbers(pose)[:2]))
        if strange and anchor.cover(step.part, pose) > MAX_COVER + TURN_COVER * turned:
            return self._lose("covered", second)
        moved = np.linalg.norm(pose[:2, 3]) + abs(pose[2, 3]) / 3
        if second < anchor.second + ANCHOR_SECONDS and turned < ANCHOR_DEGREES and moved < 0.5:
            return step
        if not (found := self._subject.near(picture, self._points)):
            return self._lose(self._why_lost(anchor, picture), second)
        if (renewed := Anchor(picture, found, second)).turn(np.eye(4)) > MOST_TURN:
            return self._lose("turned away", second)
        self._start(renewed, picture, found)
        return step

    def _why_lost(self, anchor: Anchor, picture: Picture) -> Reason:
        if anchor.turn(self._pose) > 0.7 * MOST_TURN:
            return "turned away"
        if not (found := self._subject.near(picture, anchor.points(self._pose))):
            return "covered" if 0 < anchor.cover(picture, self._pose) < 0.8 else "no face"
        return "covered" if anchor.cover_at(picture, found.points) > MAX_COVER else "fast motion"

    def _lose(self, reason: Reason, second: float) -> Reason:
        assert self._anchor
        self._points, self._reason, self._looked = self._anchor.points(self._pose), reason, -np.inf
        if reason == "covered":
            self._clean, self._covered = [*self._clean[:1], self._anchor], second
        self._anchor = None
        return reason

    def _seek(self, picture: Picture, second: float) -> Step | Reason:
        if second < self._looked + LOOK_SECONDS:
            return self._reason
        self._looked = second
        found = None if self._points is None else self._subject.near(picture, self._points)
        covered = self._reason == "covered" and second < self._covered + LONGEST_COVER
        if not (found := found or self._subject.search(picture, second)):
            if not covered and self._reason != "turned away":
                self._reason = "no face"
            return self._reason
        self._points = found.points
        if covered and all(clean.cover_at(picture, found.points) > MAX_COVER for clean in self._clean):
            return "covered"
        if (anchor := Anchor(picture, found, second)).turn(np.eye(4)) > 0.9 * MOST_TURN:
            self._reason = "turned away"
            return self._reason
        self._speed, self._noise, self._clean = np.zeros(6), 0.1, self._clean if self._reason == "covered" and not covered else []
        self._start(anchor, picture, found)
        return Step(anchor.part, anchor, self._pose, None, self._speed)

    def _start(self, anchor: Anchor, picture: Picture, found: Found) -> None:
        self._subject.seen(picture, found)
        self._anchor, self._pose, self._detail, self._astray = anchor, np.eye(4), anchor.detail, np.zeros(6)


def _jerk(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The step of a head that has moved too far for a gradient to tell."""
    margin = 2 * REACH
    scores = cv2.matchTemplate(second[REACH:-REACH, REACH:-REACH], first[margin:-margin, margin:-margin], cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(scores)[3]
    return np.array([0, 0, 0, x - REACH, y - REACH, 0]) / UNIT


def _is_cut(first: Picture, second: Picture) -> bool:
    if first.shape != second.shape:
        return True
    stride = max(1, first.shape[0] // (4 * THUMBNAIL[1]))
    a, b = (cv2.resize(p.grey()[::stride, ::stride], THUMBNAIL, interpolation=cv2.INTER_AREA) + 10.0 for p in (first, second))
    return bool((np.abs(np.log(a / b * b.mean() / a.mean())) > 0.2).mean() > CUT)
