"""The clips that the workflow generates. They are known from the seed, before any file exists."""

from pathlib import Path

from mer_prep.datasets.clips import Clip
from mer_prep.datasets.synthetic.script import script


def read(name: str, root: Path, subjects: int, clips: int, frames: int, seed: int) -> list[Clip]:
    return [
        Clip(
            take.subject_name,
            take.clip_name,
            folder := root / take.subject_name / take.clip_name,
            label=take.label,
            aus=take.au_text,
            fps=100.0,
            onset=take.onset,
            # Like a real sheet, it leaves some apexes to be estimated.
            apex=take.apex if take.clip % 4 else None,
            offset=take.offset,
            landmarks=folder / "landmarks.npy",
            dataset=name,
            synthetic=True,
            files={number: f"{number}.jpg" for number in take.numbers},
        )
        for subject in range(1, subjects + 1)
        for take in script(subject, clips, frames, seed)
    ]
