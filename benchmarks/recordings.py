"""Long recordings of the scanned head, which blinks, glances and wanders, and makes expressions at known times."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.scanned import ACTIONS, EXPRESSIONS, EYE_DISTANCE, SHAPE, ScannedFilm
from mer_prep.datasets.synthetic.actions import blink_field, bump
from mer_prep.face.scheme import eye_centres
from mer_prep.geometry.affine import pixel_grid
from mer_prep.geometry.spline import doubled, shrunk

# How a movement grows, from 0 to 1 over 0 to 1. Each event draws one for its rise and one for its fall.
RAMPS = [
    lambda x: np.sin(x * np.pi / 2) ** 2,
    lambda x: x,
    lambda x: np.sin(x * np.pi / 2),
    lambda x: x**1.7,
    lambda x: x**3 * (10 - 15 * x + 6 * x**2),
]


class Truth(NamedTuple):
    """An event, in frames from 0."""

    onset: int
    apex: int
    offset: int
    type: str


def course(rng: np.random.Generator, count: int, onset: int, apex: int, release: int, offset: int) -> np.ndarray:
    """The strength in each of `count` frames of a movement that is held from `apex` to `release`."""
    frames, (rise, fall) = np.arange(count), rng.choice(len(RAMPS), 2)
    up, down = np.interp(frames, [onset, apex], [0, 1]), np.interp(frames, [release, offset], [1, 0])
    return RAMPS[rise](up) * RAMPS[fall](down)


def write_video(path: Path, frames: Iterator[av.VideoFrame], fps: int, quality: int = 23, gop: int = 60) -> None:
    """As H.264, with this constant rate factor and a key frame in every `gop`."""
    with av.open(str(path), "w") as container:
        options = {"crf": str(quality), "preset": "veryfast", "g": str(gop), "threads": "1"}
        stream = container.add_stream("libx264", rate=fps, options=options)
        for number, frame in enumerate(frames):
            if not number:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base = number, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


class ScannedRecording(ScannedFilm):
    """In a quarter of a second, the head turns by a median of `degrees`. `events` is the ground truth.

    Micro events are 1 to 3 px and 0.3 to 0.5 s, and macro events 2 to 9 px and 0.7 to 4 s. Blinks and glances come
    at any time, so some fall into events. A blink also tugs at the brows and cheeks. With an odd `seed` the lids are
    drawn over the eyes, and with an even one the head's own lids stretch the photograph.
    """

    def __init__(
        self,
        head: Mapping[str, np.ndarray],
        photograph: tuple[np.ndarray, np.ndarray],
        seed: int,
        seconds: float = 30,
        fps: int = 30,
        degrees: float = 0.4,
    ) -> None:
        super().__init__(head, photograph, seed, 0)
        self.head, self.fps, self.count = head, fps, round(seconds * fps)
        self._rng = rng = np.random.default_rng([seed, 1])
        self.turns = self._wander() * [1, 1, 0.5]
        quarter = round(fps / 4)
        steps = np.linalg.norm(self.turns[quarter:] - self.turns[:-quarter], axis=1)
        self.turns *= np.radians(degrees) / np.median(steps)
        self.shifts = 5 * degrees * self._wander()[:, :2]
        time = np.arange(self.count) / fps
        self.gain = 1 + 0.015 * np.sin(2 * np.pi * rng.uniform(3, 11) * time) + 0.01 * self._wander()[:, 0]

        self.events: list[Truth] = []
        self.gaze = self._glances()
        # The lids follow the gaze up and down.
        self.closure, self._drawn_lids = self._blinking(), seed % 2
        lids = 0.15 * self.gaze[:, 1] + self.closure * (0.2 if self._drawn_lids else 1)
        self._moves = [(lids, self._action(["eyeBlink"], "", weakest=1))]
        self._moves += [(self.closure, rng.uniform(0, 0.06) * self._action(["browDown", "cheekSquint"], ""))]
        self._moves += self._expressions()

    def frames(self) -> Iterator[av.VideoFrame]:
        luma, *chroma = cv2.split(cv2.cvtColor(self.image / 255, cv2.COLOR_RGB2YCrCb))
        luma, grid = doubled(219 * luma), pixel_grid(SHAPE)
        chroma = [224 * (plane - 0.5) for plane in reversed(chroma)]
        irises = np.add(
            *(bump(grid, eye, np.array([0.08, 0.04]) * EYE_DISTANCE) for eye in eye_centres(self.landmarks))
        )
        top, bottom = np.flatnonzero(irises.max(axis=(1, 2)) > 0.01)[[0, -1]]
        irises, lids = irises[..., 0].astype(np.float32), blink_field(SHAPE, self.landmarks)
        noise = self._rng.standard_normal(4_000_000, np.float32) * np.float32(self._rng.uniform(1.5, 3))
        for t in range(self.count):
            vertices = self.vertices + sum(strength[t] * action for strength, action in self._moves if strength[t])
            now = self._project(vertices, self.turns[t])
            now[:, :2] += self.shifts[t]
            source = grid + self._flow(now, self.onset)
            eyes = source[max(0, top - 40) : bottom + 40]
            eyes += self._drawn_lids * self.closure[t] * cv2.remap(lids, eyes, None, cv2.INTER_LINEAR)
            eyes -= cv2.remap(irises, eyes, None, cv2.INTER_LINEAR)[..., None] * (self.gaze[t] * [6, 2]).astype("f")
            planes = [cv2.remap(luma, 2 * source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)]
            planes += [cv2.remap(plane, shrunk(source, 2), None, cv2.INTER_LINEAR) for plane in chroma]
            gain, start = np.float32(self.gain[t]), self._rng.integers(3_000_000)
            values = np.concatenate([(gain * p + z).ravel() for p, z in zip(planes, (16, 128, 128), strict=True)])
            values = (values + noise[start : start + len(values)]).reshape(-1, SHAPE[1])
            yield av.VideoFrame.from_ndarray(cv2.convertScaleAbs(values), format="yuv420p")

    def _wander(self) -> np.ndarray:
        """T×3: a slow sway, with quicker turns that come in bouts."""

        def smooth(seconds: float) -> np.ndarray:
            values = gaussian_filter1d(self._rng.standard_normal((self.count, 3)), seconds * self.fps, 0, mode="wrap")
            return values / values.std()

        return smooth(1.5) + (0.3 * smooth(0.35) + 0.06 * smooth(0.1)) * np.exp(0.5 * smooth(1))

    def _glances(self) -> np.ndarray:
        """T×2, from -1 to 1."""
        jumps = np.cumsum(self._rng.random(self.count) < 0.7 / self.fps)
        return gaussian_filter1d(self._rng.uniform(-1, 1, (jumps[-1] + 1, 2))[jumps], 0.015 * self.fps, 0)

    def _blinking(self) -> np.ndarray:
        rng, closure, second = self._rng, np.zeros(self.count), self._rng.uniform(0, 3)
        while (second + 0.5) * self.fps < self.count:
            onset, shut, release, offset = (
                round(self.fps * (second + part))
                for part in np.cumsum([0, *rng.uniform([0.07, 0, 0.12], [0.12, 0.05, 0.28])])
            )
            closure += rng.uniform(0.8, 1) * course(rng, self.count, onset, shut, release, offset)
            second += 0.5 + rng.exponential(3)
        return closure

    def _expressions(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng, onset = self._rng, round(self.fps * self._rng.uniform(0.1, 2))
        while True:
            micro = rng.random() < 0.6
            seconds = rng.uniform(0.3, 0.5) if micro else np.exp(rng.uniform(np.log(0.7), np.log(4)))
            length = min(round(seconds * self.fps), self.fps // 2 if micro else self.count)
            if (offset := onset + length) >= self.count:
                return
            held = 0 if micro or rng.random() < 0.4 else rng.uniform(0.1, 0.6)
            apex = onset + round(length * (1 - held) * rng.uniform(0.25, 0.6))
            aus, side = EXPRESSIONS[rng.integers(len(EXPRESSIONS))], rng.choice(["", "L", "R"], p=[0.7, 0.15, 0.15])
            action, peak = self._action([ACTIONS[au] for au in aus], side), rng.uniform(*(1, 3) if micro else (2, 9))
            trial = self._flow(self.onset, self._project(self.vertices + 0.1 * action))
            self.events.append(Truth(onset, apex, offset, "micro" if micro else "macro"))
            strength = course(rng, self.count, onset, apex, apex + round(held * length), offset)
            yield strength, 0.1 * action * peak / np.linalg.norm(trial, axis=2).max()
            onset = offset + round(self.fps * (0.3 + rng.exponential(1.5)))

    def _action(self, names: list[str], side: str, weakest: float = 0.6) -> np.ndarray:
        """The vertices' displacement. An action that has no sides is whole whatever the `side`."""
        other = {"L": "_R", "R": "_L"}.get(side, "none")
        strengths = [
            self._rng.uniform(weakest, 1) * (name.startswith(tuple(names)) and not name.endswith(other))
            for name in self.head["action_names"]
        ]
        return np.tensordot(strengths, self.head["actions"].astype(float), 1)
