"""Cut a view of the face into patches, and measure how each patch has moved since the first frame."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.geometry.spline import shrunk

SHARED_NOISE = 8  # pixels among which the blur spreads the noise of one


class Shifts(NamedTuple):
    """Along each patch's two axes, its shift and the variance of that, in pixels of the view: N×2 each.

    `unexplained` is the mean square of each patch's change that no shift explains: noise, or a change of look.
    """

    along: np.ndarray
    variance: np.ndarray
    unexplained: np.ndarray


class Patches:
    """The first frame's view, shrunk to `size`, in `count`×`count` patches. Only the pixels of `mask` count.

    A patch measures its shift along each axis of its structure tensor. `axes` is N×2×2, with these as rows, and
    `centres` is where the patch's texture lies in the full view.
    """

    def __init__(self, view: np.ndarray, mask: np.ndarray, size: int, count: int) -> None:
        self.size, self.zoom = size, len(view) / size
        self._bands = np.eye(count, dtype=np.float32).repeat(size // count, axis=1)
        self._mask = (shrunk(mask.astype(np.float32), len(view) // size) > 0.5).astype(np.float32)
        self._reference = self._detail(view)
        self._masked = self._reference * self._mask
        self._power = float(np.vdot(self._masked, self._reference)) + 1e-6
        self._gradient = [cv2.Sobel(self._reference, -1, x, 1 - x, ksize=1, scale=0.5) * self._mask for x in (1, 0)]

        self._used = np.arange(count**2)
        self._used = np.flatnonzero(self._pool(self._mask) > 0.3 * (size / count) ** 2)
        self._area = self._pool(self._mask)
        self.contrast = self._pool(self._masked * self._reference) / self._area  # as a mean square
        across, down = self._gradient
        xx, yy, xy = (self._pool(product).astype(float) for product in (across * across, down * down, across * down))
        angle, gap = np.arctan2(2 * xy, xx - yy) / 2, np.hypot((xx - yy) / 2, xy)
        self._texture = np.column_stack([(xx + yy) / 2 + gap, np.maximum((xx + yy) / 2 - gap, 0)]) + 1e-3
        self.axes = np.column_stack([np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle)]).reshape(-1, 2, 2)
        energy, steps = across * across + down * down + 1e-6 * self._mask, np.arange(size, dtype=np.float32)
        places = np.column_stack([self._pool(energy * steps), self._pool(energy * steps[:, None])])
        self.centres = (places / self._pool(energy)[:, None] + 0.5) * self.zoom - 0.5

    def likeness(self, view: np.ndarray) -> float:
        """The correlation of a view with the first frame's."""
        detail = self._detail(view) * self._mask
        return float(np.vdot(detail, self._masked) / np.sqrt(self._power * (np.vdot(detail, detail) + 1e-6)))

    def measure(self, view: np.ndarray) -> Shifts:
        detail = self._detail(view)
        gain = np.sqrt(self._power / (float(np.vdot(detail * self._mask, detail)) + 1e-6))
        error = self._reference - np.float32(gain) * detail
        x, y = (self._pool(gradient * error)[:, None] for gradient in self._gradient)
        pull = self.axes[..., 0] * x + self.axes[..., 1] * y
        along = pull / self._texture
        unexplained = np.maximum(self._pool(error * error * self._mask) - np.vecdot(pull, along), 1e-3) / self._area
        variance = SHARED_NOISE * unexplained[:, None] / self._texture
        return Shifts(self.zoom * along, self.zoom**2 * variance, unexplained)

    def _detail(self, view: np.ndarray) -> np.ndarray:
        """The view without its noise and its shading, which changes with the light."""
        smooth = cv2.GaussianBlur(shrunk(view, len(view) // self.size), (7, 7), 1.0)
        return smooth - cv2.blur(smooth, (11, 11))

    def _pool(self, image: np.ndarray) -> np.ndarray:
        """The sum over each patch."""
        return (self._bands @ image @ self._bands.T).ravel()[self._used]
