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


def settle_corrected(clip: Clip) -> None:
    """Check a corrected clip against the frames that will be generated for it."""
    files = clip.files or {}
    onset, offset = min(files) if clip.onset is None else clip.onset, max(files) if clip.offset is None else clip.offset
    apex_fits = clip.apex is None or onset < clip.apex <= offset
    if not min(files) <= onset < offset <= max(files) or (not apex_fits and "apex" in clip.corrected):
        clip.problem = f"its corrected frames must be in order, and from {min(files)} to {max(files)}. Change them."
        return
    if not apex_fits:
        clip.repairs.append(f"apex {clip.apex} lies outside the clip, so it is estimated")
        clip.apex = None
    clip.onset, clip.offset, clip.position = onset, offset, onset - min(files)
    clip.files = {number: name for number, name in files.items() if onset <= number <= offset}
