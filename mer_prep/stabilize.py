"""Follow the head from the pixels, to a small fraction of a pixel, without following the expression.

The face is cut into patches, and each says how it has moved since the first frame. The head's motion is the
similarity that most patches agree on. Every textured patch has about one vote however strong its edges are,
since the strongest edges, of brows, lids and lips, are the ones that move by themselves.
"""

import cv2
import numpy as np

from mer_prep import face
from mer_prep.affine import pixel_grid, similarity, transform
from mer_prep.crop import place_crop, resample
from mer_prep.errors import InputError
from mer_prep.median import middle

SIZES = (48, 96, 192)  # sides of the tracked views, coarse to fine
PATCHES = (8, 12, 12)  # along each side of a view
EYE_DISTANCE, EYE_HEIGHT = 0.42, 0.33
SKIN_SLACK = 0.02  # pixels by which a patch at rest may differ from the head
MOBILE_VOTE = 0.4  # of brows, lips and chin; much less, and raised cheeks would outvote the rest
MIN_LIKENESS = 0.15
SPREADS = np.geomspace(4, 1, 7)  # how tolerant each round of the robust fit is
RIDGE = 1e-6 * np.eye(4)
MOMENTUM = 0.8  # the share of its last step that the head is expected to repeat


class HeadTracker:
    """Tracks the face at `landmarks` of the first frame through the frames that follow it."""

    def __init__(self, first: np.ndarray, landmarks: np.ndarray) -> None:
        self._landmarks = landmarks
        self._motion, self._coasting = np.eye(3), np.zeros((3, 3))
        shape = (SIZES[-1], SIZES[-1])
        self._placement = place_crop(landmarks, shape, EYE_DISTANCE, EYE_HEIGHT)
        view = self._view(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY))
        points = transform(self._placement, pixel_grid(shape))
        seen = ((points > 1) & (points < np.array(first.shape[1::-1]) - 2)).all(axis=2)
        votes = _votes(shape, transform(np.linalg.inv(self._placement), landmarks)) * seen
        self._levels = [_Level(view, votes, *level) for level in zip(SIZES, PATCHES, strict=True)]

    def track(self, frame: np.ndarray) -> np.ndarray:
        """The 3×3 map from the first frame to this RGB frame. Give the frames in order."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        *coarse, finest = self._levels
        before = self._motion
        self._motion = before + self._coasting
        view = self._view(grey)
        likeness = coarse[0].likeness(view)
        step, moved = finest.align(view)
        if moved > 0.7 or likeness < 0.9:
            # Too far for the finest view to be sure of.
            for level in coarse:
                view = self._settle(level, grey, view, tolerance=0.3, most=8)
            view = self._settle(finest, grey, view, tolerance=0.05, most=4)
            likeness, self._coasting = coarse[0].likeness(view), np.zeros((3, 3))
        else:
            self._move(step)
            if moved > 0.15:
                self._move(finest.align(self._view(grey))[0])
            self._coasting = MOMENTUM * (self._motion - before)

        nose = transform(self._motion, self._landmarks[30])
        if (nose < 0).any() or (nose >= frame.shape[1::-1]).any() or likeness < MIN_LIKENESS:
            raise InputError("the face is lost: it leaves the frame, turns away or is covered.")
        return self._motion

    def _settle(self, level: "_Level", grey: np.ndarray, view: np.ndarray, tolerance: float, most: int) -> np.ndarray:
        for _ in range(most):
            step, moved = level.align(view)
            self._move(step)
            view = self._view(grey)
            if moved < tolerance:
                break
        return view

    def _move(self, step: np.ndarray) -> None:
        self._motion = self._motion @ self._placement @ step @ np.linalg.inv(self._placement)

    def _view(self, grey: np.ndarray) -> np.ndarray:
        shape = (SIZES[-1], SIZES[-1])
        return resample(grey, self._motion @ self._placement, shape, rough=True)


def _votes(shape: tuple[int, int], landmarks: np.ndarray) -> np.ndarray:
    """How much each pixel may say about the head: nothing off the face or on the lids, less on brows and lips."""
    unit = face.eye_distance(landmarks)
    votes = face.region(shape, face.outline(landmarks, forehead=0.4), -0.03 * unit).astype(np.float32)
    for part in (landmarks[17:22], landmarks[22:27], np.vstack([landmarks[face.MOUTH], landmarks[6:11]])):
        votes[face.region(shape, part, 0.1 * unit)] *= MOBILE_VOTE
    votes[face.eyes_region(shape, landmarks, 0.07)] = 0
    return votes


class _Level:
    """The first frame's view at one size, with all that can be worked out from it alone."""

    def __init__(self, view: np.ndarray, votes: np.ndarray, size: int, patches: int) -> None:
        self.size, self.bands = size, np.eye(patches, dtype=np.float32).repeat(size // patches, axis=1)
        votes = cv2.resize(votes, (size, size), interpolation=cv2.INTER_AREA)
        self.mask = (votes > 0).astype(np.float32)
        self.reference = self._detail(view)
        self.masked = self.reference * self.mask
        self.power = float(np.vdot(self.masked, self.reference)) + 1e-6
        self.gradient = [cv2.Sobel(self.reference, -1, x, 1 - x, ksize=1, scale=0.5) * self.mask for x in (1, 0)]

        area = self._pool(self.mask)
        self.used = area > 0.3 * (size / patches) ** 2
        self.area = area[self.used]
        self.votes = self._pool(votes)[self.used] / self.area
        tensor = np.array([[self._pool(a * b)[self.used] for a in self.gradient] for b in self.gradient]).T
        # Along each axis of its structure tensor, a patch gives one measurement of its shift.
        texture, axes = np.linalg.eigh(tensor.astype(float))
        self.texture, self.axes = texture.T.copy() + 1e-3, axes.transpose(1, 2, 0).copy()
        centres = (pixel_grid((patches, patches)).reshape(-1, 2)[self.used] + 0.5) * 2 / patches - 1
        x, y, one = centres[:, 0], centres[:, 1], np.ones(len(centres))
        shifts = np.array([[x, -y, one, 0 * one], [y, x, 0 * one, one]])
        self.design = np.einsum("iap,ikp->apk", self.axes, shifts).reshape(-1, 4)

    def likeness(self, view: np.ndarray) -> float:
        """The correlation of a view with the first frame's."""
        detail = self._detail(view) * self.mask
        return float(np.vdot(detail, self.masked) / np.sqrt(self.power * (np.vdot(detail, detail) + 1e-6)))

    def align(self, view: np.ndarray) -> tuple[np.ndarray, float]:
        """One step of the head, as a 3×3 map of the finest view, and how many of its pixels that is."""
        detail = self._detail(view)
        gain = np.sqrt(self.power / (float(np.vdot(detail * self.mask, detail)) + 1e-6))
        error = self.reference - np.float32(gain) * detail
        x, y = (self._pool(gradient * error)[self.used] for gradient in self.gradient)
        along = self.axes[0] * x + self.axes[1] * y
        shifts = along / self.texture
        # What no shift explains is noise, or a change of look; the blur makes neighbours share theirs.
        unexplained = self._pool(error * error * self.mask)[self.used] - (along * shifts).sum(axis=0)
        variance = 8 * np.maximum(unexplained, 0) / self.area / self.texture + SKIN_SLACK**2

        weights, precise = self.votes / (variance + middle(variance)), self.votes / variance
        for spread in SPREADS:
            weighted = self.design.T * weights.ravel()
            fit = cv2.solve(weighted @ self.design + RIDGE, weighted @ shifts.ravel())[1].ravel()
            misfit = (shifts - (self.design @ fit).reshape(2, -1)) ** 2 / variance
            misfit = misfit[0] + misfit[1]
            weights = precise / (1 + misfit / (spread * (middle(misfit) + 2e-3))) ** 2

        zoom, turn, *shift = fit * SIZES[-1] / self.size
        half = SIZES[-1] / 2
        centre, factor = np.full(2, half - 0.5), complex(1 + zoom / half, turn / half)
        step = similarity(abs(factor), float(np.angle(factor)), centre, centre + shift)
        return step, float(np.hypot(zoom, turn) + np.hypot(*shift))

    def _detail(self, view: np.ndarray) -> np.ndarray:
        """The view without its noise and its shading, which changes with the light."""
        while len(view) > self.size:
            view = cv2.resize(view, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(view, (7, 7), 1.0)
        return smooth - cv2.blur(smooth, (11, 11))

    def _pool(self, image: np.ndarray) -> np.ndarray:
        """The sum over each patch, flattened."""
        return (self.bands @ image @ self.bands.T).ravel()
