"""What happens in each synthetic clip. It needs no imaging library, so the workflow can plan with it."""

import random
from dataclasses import dataclass

# Each class has the action units of one of its alternatives.
EXPRESSIONS = {
    "happiness": [(12,), (6, 12)],
    "disgust": [(4,), (4, 9), (9, 10)],
    "surprise": [(1, 2), (1, 2, 26)],
}


@dataclass(frozen=True)
class Take:
    """One clip. Subjects and clips count from 1; `peak` is the largest displacement, in pixels."""

    subject: int
    clip: int
    label: str
    aus: tuple[int, ...]
    onset: int
    apex: int
    offset: int
    peak: float
    blinks: bool
    seed: int

    @property
    def subject_name(self) -> str:
        return f"s{self.subject:02}"

    @property
    def clip_name(self) -> str:
        return f"clip{self.clip:02}"

    @property
    def au_text(self) -> str:
        return "+".join(map(str, self.aus))

    @property
    def numbers(self) -> range:
        return range(self.onset, self.offset + 1)


def script(subject: int, clips: int, frames: int, seed: int) -> list[Take]:
    """A subject's takes, of about `frames` frames each, with the classes in turn."""
    takes = []
    for clip in range(1, clips + 1):
        rng = random.Random(f"{seed}/{subject}/{clip}")
        label = list(EXPRESSIONS)[(subject + clip) % len(EXPRESSIONS)]
        onset, span = rng.randint(1, 120), round((frames - 1) * rng.uniform(0.8, 1.2))
        takes.append(
            Take(
                subject,
                clip,
                label,
                aus=rng.choice(EXPRESSIONS[label]),
                onset=onset,
                apex=onset + round(span * rng.uniform(0.25, 0.7)),
                offset=onset + span,
                peak=round(rng.uniform(0.5, 3), 2),
                blinks=rng.random() < 0.35,
                seed=rng.getrandbits(32),
            )
        )
    return takes
