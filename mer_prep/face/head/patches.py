"""Cut a view of the face into patches, each of which says how it has moved since the first frame."""

from typing import NamedTuple

import cv2
import numpy as np

from mer_prep.geometry.affine import pixel_grid
from mer_prep.geometry.spline import shrunk

SHARED_NOISE = 8  # pixels among which the blur spreads the noise of one


class Shifts(NamedTuple):
    """Along each patch's two axes, its shift and the variance of that, in pixels of the view: N×2 each."""

    along: np.ndarray
    variance: np.ndarray


class Patches:
    """The first frame's view, shrunk to `size`, in `count`×`count` patches. Only the pixels of `mask` count.

    A patch measures its shift along each axis of its structure tensor. `axes` is N×2×2, with these as rows, and
    `centres` is where the patch's texture lies in the full view.
    """

    def __init__(self, view: np.ndarray, mask: np.ndarray, size: int, count: int) -> None:
        self.size, self.zoom = size, len(view) / size
        self._bands = np.eye(count, dtype=np.float32).repeat(size // count, axis=1)
        self._mask = (cv2.resize(mask.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA) > 0.5).astype("f")
        self._reference = self._detail(view)
        self._masked = self._reference * self._mask
        self._power = float(np.vdot(self._masked, self._reference)) + 1e-6
        self._gradient = [cv2.Sobel(self._reference, -1, x, 1 - x, ksize=1, scale=0.5) * self._mask for x in (1, 0)]

        self._used = np.arange(count**2)
        self._used = np.flatnonzero(self._pool(self._mask) > 0.3 * (size / count) ** 2)
        self._area = self._pool(self._mask)
        tensor = np.array([[self._pool(a * b) for a in self._gradient] for b in self._gradient]).T
        texture, axes = np.linalg.eigh(tensor.astype(float))
        self._texture, self.axes = texture + 1e-3, axes.mT
        energy = sum(gradient**2 for gradient in self._gradient) + 1e-6 * self._mask
        places = np.column_stack([self._pool(energy * part) for part in cv2.split(pixel_grid((size, size)))])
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
        # What no shift explains is noise, or a change of look.
        unexplained = np.maximum(self._pool(error * error * self._mask) - (pull * along).sum(axis=1), 1e-3)
        variance = (SHARED_NOISE * unexplained / self._area)[:, None] / self._texture
        return Shifts(self.zoom * along, self.zoom**2 * variance)

    def _detail(self, view: np.ndarray) -> np.ndarray:
        """The view without its noise and its shading, which changes with the light."""
        smooth = cv2.GaussianBlur(shrunk(view, len(view) // self.size), (7, 7), 1.0)
        return smooth - cv2.blur(smooth, (11, 11))

    def _pool(self, image: np.ndarray) -> np.ndarray:
        """The sum over each patch."""
        return (self._bands @ image @ self._bands.T).ravel()[self._used]
