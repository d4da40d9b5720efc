"""Sample each frame once, where the head's motion has taken the pixels of a crop."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mer_prep.face.head.motion import Motion
from mer_prep.face.visibility import Lookout
from mer_prep.geometry.resample import sample


class Steady(NamedTuple):
    faces: np.ndarray  # T×H×W×3
    visibility: np.ndarray  # T×h×w, as `Lookout` gives it
    covers: np.ndarray  # for each frame, the share of the face that is covered


def steady_faces(
    frames: Iterable[np.ndarray],
    motion: Motion,
    pixels: np.ndarray | Iterable[np.ndarray],
    scale: float,
    landmarks: np.ndarray,
) -> Steady:
    """`pixels` is H×W×2: the point of the first frame that each pixel of a face shows, about `scale` apart.

    It may instead yield such an array for each frame. `landmarks` are on the faces' grid.
    """
    lifted = repeat(motion.head.lift(pixels)) if isinstance(pixels, np.ndarray) else map(motion.head.lift, pixels)
    lookout, faces, looks = None, [], []
    for (frame, pose), points in zip(zip(frames, motion.poses, strict=True), lifted, strict=False):
        places = motion.head.project(points, pose)
        faces.append(sample(frame, places, scale))
        lookout = lookout or Lookout(faces[0], places, frame.shape, landmarks)
        looks.append(lookout.look(faces[-1], places))
    return Steady(np.stack(faces), *map(np.array, zip(*looks, strict=True)))
