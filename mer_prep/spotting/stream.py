"""The spotter: it yields a recording's events while it reads the frames."""

from collections.abc import Iterator, Sequence

import numpy as np

from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.detectors.search import Search
from mer_prep.face.head.tracker import FaceLost
from mer_prep.geometry.affine import scale_of, transform
from mer_prep.spotting.events import Evidence, Progress, Reason, Spotted, Unseen
from mer_prep.spotting.evidence import evidence_of
from mer_prep.spotting.following.follower import Follower
from mer_prep.spotting.following.pursuit import Step
from mer_prep.spotting.following.subject import Subject
from mer_prep.spotting.judging.run import Run, Sample
from mer_prep.video.recording import Recording

FASTEST = 50.5  # the most frames a second that are analysed
SHORTEST_RUN = 0.4  # seconds
DELAY = 0.3  # seconds by which an occlusion or a lost face is noticed late


def spot_stream(
    recording: Recording, detector: Search, face: FaceChoice | None = None, *, evidence: bool = True
) -> Iterator[Spotted]:
    """See `events` for what it yields. It holds about 14 seconds of the face, however long the recording is."""
    stride = int(np.ceil(recording.fps / FASTEST))
    rate, follower, gaps = recording.fps / stride, Follower(Subject(detector, face)), _Gaps()
    run: Run | None = None
    count, end, looked = 0, 0.0, -np.inf
    for count, frame in enumerate(recording, 1):
        end = frame.second + 1 / recording.fps
        if stride == 1 or frame.second - looked > (stride - 0.5) / recording.fps:
            looked, seen = frame.second, follower.see(frame.picture(), frame.second)
        if isinstance(seen, Step):
            if looked == frame.second:
                run = run or Run(rate, _evidence if evidence else lambda _: None)
                yield from run.add(Sample(frame.number, frame.second, seen))
                if len(run.samples) > (SHORTEST_RUN + DELAY) * rate:
                    yield from gaps.flush()
        else:
            if run:
                yield from _finish(run, rate, seen, gaps)
                run = None
            gaps.add(frame.number, frame.second, seen)
        if count % round(recording.fps) == 0:
            yield Progress(count, recording.length, end)
    yield from gaps.flush()
    if run:
        yield from run.finish()
    yield Progress(count, count, end)


def _finish(run: Run, rate: float, reason: Reason, gaps: "_Gaps") -> Iterator[Spotted]:
    kept = len(run.samples) - (0 if reason in ("scene cut", "fast motion") else round(DELAY * rate))
    if kept >= SHORTEST_RUN * rate:
        yield from gaps.flush()
    else:
        kept = 0
    for sample in run.samples[kept:]:
        gaps.add(sample.number, sample.second, reason)
    del run.samples[kept:]
    yield from run.finish()


class _Gaps:
    """The spans that have been unseen since the last run that was long enough to count."""

    def __init__(self) -> None:
        self._spans: list[Unseen] = []

    def add(self, number: int, second: float, reason: Reason) -> None:
        if self._spans and self._spans[-1].reason == reason:
            self._spans[-1] = self._spans[-1]._replace(offset=number, offset_s=second)
        else:
            self._spans.append(Unseen(number, number, second, second, reason))

    def flush(self) -> list[Unseen]:
        spans, self._spans = self._spans, []
        return spans


def _evidence(samples: Sequence[Sample]) -> Evidence | None:
    """Three frames are usually enough to follow the head. None if the clips' tracker loses it even with more."""
    first = samples[0].step
    to_frame, found = first.part.to_frame, first.anchor.found(first.pose, first.part)
    for stride in (max(1, len(samples) // 2), 2):
        chosen = [samples[0], *samples[:1:-stride][::-1]] if len(samples) > 2 else samples
        try:
            made = evidence_of([sample.step.part.rgb_like(first.part) for sample in chosen], found)
        except FaceLost:
            continue
        x, y = transform(to_frame, np.array(made.centre)).tolist()
        return made._replace(scale=made.scale * scale_of(to_frame), centre=(x, y))
    return None
