"""The spotter of He Yuhong, which won MEGC2021: `python -m benchmarks.he_spotter VIDEO` prints its intervals as CSV.

In windows of 200 frames it takes Farneback's flow of a few patches from the window's first frame, subtracts the
nose's, and reports where one of sixteen curves rises. The thresholds are those for CAS(ME)². The original also
measures the eyelids and does not use them, which is left out. It needs dlib and PyEMD (`EMD-signal`).
"""

import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import dlib
import numpy as np
from PyEMD import EMD
from scipy.ndimage import minimum_filter1d

Span = tuple[int, int]  # both ends belong to it
Box = tuple[slice, slice]

RATE, WINDOW, SIZE = 30, 200, 256
NEAR = 30  # frames on either side, among which a rise is measured
SHORTEST, LONGEST = 12, 200


class Patch(NamedTuple):
    """A part of the face with a flow of its own. It gives a curve for a box at each of `points`."""

    landmarks: range
    margins: tuple[int, int, int, int]  # around them: above, below, left and right
    points: tuple[int, ...]
    fraction: float  # of the longest vectors in such a box, which are averaged
    whole: float | None  # the same for the curve of the whole patch, if it has one
    rise: float  # in pixels


PATCHES = (
    Patch(range(17, 22), (15, 5, 5, 0), (18, 19, 20), 0.2, 0.2, 1.8),
    Patch(range(22, 27), (15, 5, 0, 0), (23, 24, 25), 0.3, 0.3, 1.8),
    Patch(range(48, 68), (15, 10, 20, 20), (48, 54, 51, 57, 62), 0.2, 0.3, 1.85),
    Patch(range(30, 36), (20, 5, 30, 30), (31, 35), 0.2, None, 2.1),
)


class Landmarks:
    def __init__(self) -> None:
        spec = find_spec("face_recognition_models")
        assert spec and spec.origin
        model = Path(spec.origin).parent / "models/shape_predictor_68_face_landmarks.dat"
        self.detector, self.predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(model))

    def __call__(self, grey: np.ndarray) -> np.ndarray | None:
        if not (boxes := self.detector(grey)):
            return None
        return np.array([(point.x, point.y) for point in self.predictor(grey, boxes[0]).parts()])


def spot_video(path: Path, landmarks: Landmarks | None = None) -> list[Span]:
    """The onset and offset of each event, in frames from 0."""
    video = cv2.VideoCapture(str(path))
    if not video.isOpened():
        raise OSError(f"{path} cannot be opened as a video.")
    step = max(1, round(video.get(cv2.CAP_PROP_FPS) / RATE))
    grabbed = islice(iter(video.grab, False), 0, None, step)
    greys = (cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2GRAY) for _ in grabbed)
    return [(onset * step, offset * step) for onset, offset in spot(greys, landmarks or Landmarks())]


def spot(greys: Iterable[np.ndarray], landmarks: Landmarks) -> list[Span]:
    """The events in grey frames, of which there are about 30 a second."""
    greys, start = iter(greys), 0
    window: list[np.ndarray] = []
    events: list[Span] = []
    while True:
        window += islice(greys, WINDOW - len(window))
        found = _unite(span for curve, rise in _curves(window, landmarks) for span in _rises(curve, rise))
        events += [(start + onset, start + offset) for onset, offset in found]
        if len(window) < WINDOW:
            return [(onset, offset) for onset, offset in _unite(events) if SHORTEST <= offset - onset <= LONGEST]
        step = _step(found)
        start, window = start + step, window[step:]


def _step(found: list[Span]) -> int:
    """To the next window, whose first frame should show a face at rest."""
    for onset, offset in found:
        if onset < WINDOW // 2 < offset:
            return offset + 20 if offset < 150 else onset - 20 if onset > 50 else min(189, offset) + 10
    return WINDOW // 2


def _curves(window: list[np.ndarray], landmarks: Landmarks) -> list[tuple[np.ndarray, float]]:
    """The length of each region's motion in each frame, with the rise that counts there, if there is a face."""
    if len(window) < SHORTEST or (points := landmarks(window[0])) is None:
        return []
    half = (points[42, 0] - points[39, 0]) / 2
    corner, side = ((points[39] + points[42]) / 2 - (4 * half, 3 * half)).astype(int), int(8 * half)
    first = _crop(window[0], corner, side)
    if (again := landmarks(first)) is None:
        again = np.round((points - corner) * SIZE / side).astype(int)
    nose = _box(again[29:31], (13, 13, 13, 13))
    boxes = [_box(again[patch.landmarks], patch.margins) for patch in PATCHES]
    regions = [list(_regions(patch, box, again)) for patch, box in zip(PATCHES, boxes, strict=True)]
    rises = [patch.rise for patch, inside in zip(PATCHES, regions, strict=True) for _ in inside]

    lengths = np.zeros((len(window), len(rises)))
    for time, frame in enumerate(window[1:], 1):
        for tries_left in (3, 2, 1, 0):
            face = _crop(frame, corner, side)
            head = _longest(_flow(first, face, nose)[15:-10, 5:-5], 0.7)
            if np.hypot(*head) <= 1 or not tries_left:
                break
            corner = corner + np.round(head).astype(int)
        flows = [_flow(first, face, box) for box in boxes]
        vectors = [
            _longest(flow[at], fraction) for flow, each in zip(flows, regions, strict=True) for at, fraction in each
        ]
        lengths[time] = np.linalg.norm(vectors - head, axis=1)
    return list(zip(lengths.T, rises, strict=True))


def _crop(frame: np.ndarray, corner: np.ndarray, side: int) -> np.ndarray:
    centre = corner + (side - 1) / 2
    return cv2.resize(cv2.getRectSubPix(frame, (side, side), tuple(centre)), (SIZE, SIZE))


def _box(points: np.ndarray, margins: tuple[int, int, int, int]) -> Box:
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return np.s_[max(0, top - margins[0]) : bottom + margins[1], max(0, left - margins[2]) : right + margins[3]]


def _regions(patch: Patch, box: Box, points: np.ndarray) -> Iterator[tuple[Box, float]]:
    if patch.whole:
        yield np.s_[10:-10, 10:-10], patch.whole
    for point in patch.points:
        yield _box(points[[point]] - (box[1].start, box[0].start), (10, 10, 10, 10)), patch.fraction


def _flow(first: np.ndarray, second: np.ndarray, box: Box) -> np.ndarray:
    return cv2.calcOpticalFlowFarneback(first[box], second[box], None, 0.5, 3, 15, 5, 7, 1.5, 0)


def _longest(flow: np.ndarray, fraction: float) -> np.ndarray:
    """The mean of this fraction of the vectors, taken from the longest."""
    vectors = flow.view(np.complex64).ravel()
    if not len(vectors):  # the region lies outside the crop
        return np.zeros(2)
    rest = int(len(vectors) * (1 - fraction))
    total = vectors[np.abs(vectors).argpartition(rest)[rest:]].sum()
    return np.array([total.real, total.imag]) / (len(vectors) - rest)


def _rises(curve: np.ndarray, rise: float) -> list[Span]:
    spectrum = np.fft.rfft(curve := curve[1:-1])
    smooth = np.fft.irfft(spectrum * (np.fft.rfftfreq(len(curve), 1 / RATE) <= 5), len(curve))
    flags = (smooth - smooth.min() >= 1.4) & (_above_valley(smooth) > rise)
    if not flags.any():
        return []
    # Without the last component, which is the drift.
    flagged = np.flatnonzero(flags & (_above_valley(EMD()(smooth)[:-1].sum(axis=0)) > 0.8))
    runs = [
        (int(run[0]), int(run[-1])) for run in np.split(flagged, np.flatnonzero(np.diff(flagged) >= 3) + 1) if len(run)
    ]
    return [(onset + 1, offset + 1) for run in runs for onset, offset in _split(smooth, _extend(smooth, run))]


def _above_valley(curve: np.ndarray) -> np.ndarray:
    return curve - minimum_filter1d(curve, 2 * NEAR + 1, mode="nearest")


def _extend(curve: np.ndarray, span: Span) -> Span:
    peak, last = curve[span[0] : span[1] + 1].max(), len(curve) - 1
    return last - _foot(curve[::-1], last - span[0], peak), _foot(curve, span[1], peak)


def _foot(curve: np.ndarray, end: int, peak: float) -> int:
    """Where an event that was flagged up to `end` is over."""
    start = max(0, end - NEAR)
    valley = start + int(curve[start : end + NEAR].argmin())
    if valley < end:
        lowest = end + int(curve[end : end + 10].argmin())
        return lowest if curve[end] - curve[lowest] > 0.3 else end
    level = curve[valley] + 0.33 * (peak - curve[valley])
    while end < valley and curve[end] >= level and curve[end + 1] <= curve[end]:
        end += 1
    return end


def _split(curve: np.ndarray, span: Span) -> list[Span]:
    """Two events, if it has a deep valley."""
    onset, offset = span
    if offset - onset >= 20:
        valley = onset + 8 + int(curve[onset + 8 : offset - 8].argmin())
        peaks = curve[onset:valley].max(), curve[valley : offset + 1].max()
        if all(peak - curve[valley] > max(0.7, 0.33 * peak) for peak in peaks):
            return [(onset, valley - 1), (valley + 1, offset)]
    return [span]


def _unite(spans: Iterable[Span]) -> list[Span]:
    united: list[Span] = []
    for onset, offset in sorted(spans):
        before = united[-1] if united else (onset, onset)
        if min(offset, before[1]) - onset > 0.34 * min(offset - onset, before[1] - before[0]):
            united[-1] = before[0], max(offset, before[1])
        else:
            united.append((onset, offset))
    return united


if __name__ == "__main__":
    print("onset,offset", *(f"{onset},{offset}" for onset, offset in spot_video(Path(sys.argv[1]))), sep="\n")
