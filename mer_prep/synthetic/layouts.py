"""Write synthetic clips to disk: for the demo, or laid out as one of the published datasets."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mer_prep.errors import InputError
from mer_prep.synthetic import MARKER
from mer_prep.synthetic.film import Film
from mer_prep.synthetic.portraits import subject_face
from mer_prep.synthetic.script import Take, script

SMIC_LABELS = {"happiness": "positive", "disgust": "negative", "surprise": "surprise"}


class Layout(NamedTuple):
    """Templates of names. Their fields are `s`, the subject's number, `c`, the clip's, and `n`, the frame's."""

    subject: str
    clip: str
    frame: str
    sheet: str | None = None
    row: Callable[[Take, str, str], dict[str, object]] | None = None
    grey: bool = False


def _published(*headings: str) -> Callable[[Take, str, str], dict[str, object]]:
    def row(take: Take, subject: str, clip: str) -> dict[str, object]:
        cells = (
            subject.removeprefix("sub"),
            clip,
            take.onset,
            take.apex,
            take.offset,
            take.au_text,
            take.label,
        )
        return dict(zip(("Subject", "Filename", *headings), cells, strict=True))

    return row


def _manifest(take: Take, subject: str, clip: str) -> dict[str, object]:
    where = {"subject": subject, "clip": clip, "path": f"{subject}/{clip}"}
    frames = {"onset": take.onset, "apex": take.apex, "offset": take.offset, "fps": 100}
    return where | frames | {"label": take.label, "aus": take.au_text, "landmarks": f"landmarks/{subject}/{clip}.npy"}


LAYOUTS = {
    "manifest": Layout("s{s:02}", "clip{c:02}", "{subject}/{clip}/{n}.jpg", "clips.csv", _manifest),
    "casme": Layout(
        "sub{s:02}",
        "EP{c:02}_1",
        "CASME_raw_selected/{subject}/{clip}/{clip}-{n}.jpg",
        "CASME-coded.csv",
        _published("OnsetF", "ApexF1", "OffsetF", "AU", "Emotion"),
    ),
    "casme2": Layout(
        "sub{s:02}",
        "EP{c:02}_01f",
        "CASME2_RAW_selected/{subject}/{clip}/img{n}.jpg",
        "CASME2-coding.csv",
        _published("OnsetFrame", "ApexFrame", "OffsetFrame", "Action Units", "Estimated Emotion"),
    ),
    "samm": Layout(
        "{s:03}",
        "{s:03}_{c}_1",
        "SAMM/{subject}/{clip}/{subject}_{n:04}.jpg",
        "SAMM_Micro_FACS_Codes.csv",
        _published("Onset Frame", "Apex Frame", "Offset Frame", "Action Units", "Estimated Emotion"),
        grey=True,
    ),
    "smic": Layout("s{s}", "s{s}_{infix}_{c:02}", "SMIC_all_raw/HS/{subject}/micro/{valence}/{clip}/image{n:06}.bmp"),
}


def write_dataset(root: Path, layout: str, subjects: int, clips: int, frames: int, seed: int) -> None:
    """Write a dataset, with `landmarks/<subject>/<clip>.npy` and `truth/<subject>/<clip>.npz` beside it."""
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} is in use. Choose a new or an empty folder.")
    names, rows = LAYOUTS[layout], []
    for number in range(1, subjects + 1):
        face = subject_face(number, seed)
        for take in script(number, clips, frames, seed):
            valence = SMIC_LABELS[take.label]
            fields = {"s": number, "c": take.clip, "infix": "sur" if valence == "surprise" else valence[:2]}
            subject, clip = names.subject.format(**fields), names.clip.format(**fields)
            paths = [root / names.frame.format(subject=subject, clip=clip, valence=valence, n=n) for n in take.numbers]
            extras = (root / "landmarks" / subject / f"{clip}.npy", root / "truth" / subject / f"{clip}.npz")
            _write_clip(Film(*face, take), paths, *extras, names.grey)
            if names.row:
                rows.append(names.row(take, subject, clip))
    if names.sheet:
        with (root / names.sheet).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    (root / MARKER).write_text("These clips are synthetic. Scores on them are not recognition accuracy.\n")


def write_subject(subject: int, clips: int, frames: int, seed: int, output: str) -> None:
    """The job of the `synthesize` rule: a folder for each clip, with its frames, landmarks and truth."""
    face = subject_face(subject, seed)
    for take in script(subject, clips, frames, seed):
        folder = Path(output, take.clip_name)
        paths = [folder / f"{number}.jpg" for number in take.numbers]
        _write_clip(Film(*face, take), paths, folder / "landmarks.npy", folder / "truth.npz")


def _write_clip(film: Film, frames: list[Path], landmarks: Path, truth: Path, grey: bool = False) -> None:
    for path in (frames[0], landmarks, truth):
        path.parent.mkdir(parents=True, exist_ok=True)
    for number, path in zip(film.take.numbers, frames, strict=True):
        path.write_bytes(film.encode(number, path.suffix, grey))
    np.save(landmarks, film.landmarks)
    np.savez(truth, allow_pickle=False, **film.truth())
