"""Find what looks wrong in a clip. Lengths are judged in eye distances, and told in pixels of the crop."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mer_prep import face
from mer_prep.affine import pixel_grid, transform
from mer_prep.crop import place_crop, resample
from mer_prep.flow.subpixel import grey, subpixel_flow
from mer_prep.report.pictures import strokes

MIN_LANDMARK_FIT = 0.45
MAX_FIT_GAIN = 0.1  # from moving the landmarks
MIN_EYE_LIKENESS = 0.7
MAX_HEAD_MOTION = 0.005
MIN_MOTION = 0.0025
MIN_PEAK_SHARE = 0.4

VIEW = (96, 96)
VIEW_EYES = (0.45, 0.25)
REACH = 6  # steps of 1/16 eye distance by which the landmarks are moved in search of a better fit


class Finding(NamedTuple):
    """`severity` is 1 at the check's limit, and grows beyond it."""

    kind: str
    reason: str
    severity: float


def check_landmarks(onset: np.ndarray, landmarks: np.ndarray) -> Iterator[Finding]:
    fit, best = landmark_fit(onset, landmarks)
    if (shortfall := max(MIN_LANDMARK_FIT, best - MAX_FIT_GAIN) - fit) > 0:
        reason = f"They miss the face's edges, or the face is covered (fit {fit:.2f}, best nearby {best:.2f})."
        yield Finding("Doubtful landmarks", reason, 1 + 10 * shortfall)


def check_pair(onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray, peak_share: float) -> Iterator[Finding]:
    """`peak_share` is the motion curve's value at the apex."""
    unit = face.eye_distance(landmarks)
    if (likeness := eye_likeness(onset, apex, landmarks)) < MIN_EYE_LIKENESS:
        reason = f"The lids close or open between onset and apex (likeness {likeness:.2f})."
        yield Finding("Blink", reason, 1 + 3 * (MIN_EYE_LIKENESS - likeness))
    head, expression = motion_sizes(onset, apex, landmarks)
    if head > MAX_HEAD_MOTION:
        reason = f"Three quarters of the upper face move by {head * unit:.1f} px or more."
        yield Finding("Head motion", reason, head / MAX_HEAD_MOTION)
    if expression < MIN_MOTION:
        reason = f"The part that moves most is only {expression * unit:.2f} px ahead of the rest."
        yield Finding("No motion", reason, 2 - expression / MIN_MOTION)
    if peak_share < MIN_PEAK_SHARE:
        reason = f"The motion at the apex is {max(0, peak_share):.0%} of the clip's peak."
        yield Finding("Apex off the peak", reason, 1 + MIN_PEAK_SHARE - max(0, peak_share))


def landmark_fit(image: np.ndarray, landmarks: np.ndarray) -> tuple[float, float]:
    """The correlation of the landmarks' lines with the image's level edges: where they are, and at best nearby.

    Edges count whether dark or light: on dark skin, the eyes are the bright parts.
    """
    to_image = place_crop(landmarks, VIEW, 1 / 3, 1 / 3)
    points = transform(np.linalg.inv(to_image), landmarks)
    view = cv2.GaussianBlur(np.log(resample(grey(image), to_image, VIEW, rough=True) + 16), (0, 0), 0.7)
    edges = np.sqrt(np.abs(cv2.Sobel(view, -1, 0, 2)))
    drawn = np.zeros(VIEW, np.uint8)
    cv2.polylines(drawn, [np.rint(16 * s).astype(np.int32) for s in strokes(points)[2:]], False, 255, 1, cv2.LINE_AA, 4)
    source = transform(to_image, pixel_grid(VIEW))
    seen = cv2.inRange(source, (0, 0), image.shape[1::-1]) > 0  # a tight crop may leave the mouth out
    inside = (face.region(VIEW, points[face.INNER], 1) & seen)[::2, ::2]
    lines, edges = (cv2.GaussianBlur(part.astype(np.float32), (0, 0), 2.2)[::2, ::2] for part in (drawn, edges))
    moved = sliding_window_view(np.pad(edges, REACH, "edge"), edges.shape)[..., inside]
    fits = _standard(moved) @ _standard(lines[inside])
    return float(fits[REACH, REACH]), float(fits.max())


def _standard(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-6)


def eye_likeness(onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray) -> float:
    """The eyes' mean correlation between two frames. They may slide sideways, so a glance is no blink."""
    width, height, slide = (round(share * face.eye_distance(landmarks)) + 1 for share in (0.3, 0.16, 0.16))
    before, after = grey(onset), grey(apex)
    matches = (
        cv2.matchTemplate(
            cv2.getRectSubPix(after, (width + slide, height), centre.tolist()),
            cv2.getRectSubPix(before, (width, height), centre.tolist()),
            cv2.TM_CCOEFF_NORMED,
        )
        for centre in face.eye_centres(landmarks)
    )
    return float(np.mean([match.max() for match in matches]))


def motion_sizes(onset: np.ndarray, apex: np.ndarray, landmarks: np.ndarray) -> tuple[float, float]:
    """How far the upper face moves as a whole, and how much further the skin that moves most, in eye distances.

    An expression leaves more than a quarter of the upper face at rest. A shift or a turn of the head does not.
    """
    to_image = place_crop(landmarks, VIEW, *VIEW_EYES)
    points = transform(np.linalg.inv(to_image), landmarks)
    unit = face.eye_distance(points)
    views = (resample(grey(image), to_image, VIEW, rough=True) for image in (onset, apex))
    lengths = np.linalg.norm(subpixel_flow(*views), axis=2) / unit
    skin = face.skin_region(VIEW, points)
    upper = lengths[skin & (np.arange(VIEW[0]) < points[face.UNDER_NOSE, 1])[:, None]]
    quarter, half = np.quantile(upper, [0.25, 0.5])
    return float(quarter), float(np.quantile(lengths[skin], 0.98) - half)
