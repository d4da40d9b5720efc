"""Write synthetic clips to disk: for the demo, or laid out as one of the published datasets."""

import csv
from collections.abc import Callable
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.readers.casme_sq import PARTICIPANTS
from mer_prep.datasets.synthetic import MARKER
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import Take, script

SMIC_LABELS = {"happiness": "positive", "disgust": "negative", "surprise": "surprise"}


class Layout(NamedTuple):
    """Templates of names. Their fields are those of `_fields`, and for a frame `subject`, `clip` and its number `n`."""

    subject: str
    clip: str
    frame: str
    sheet: str | None = None
    row: Callable[[Take, str, str], dict[str, object]] | None = None
    grey: bool = False
    header: bool = True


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


def _casme_sq(take: Take, subject: str, clip: str) -> dict[str, object]:
    cells = _published("onset", "apex", "offset", "aus", "label")(take, subject, clip)
    return cells | {"Subject": take.subject, "label": SMIC_LABELS[take.label], "type": "micro-expression"}


def _casme3(take: Take, subject: str, clip: str) -> dict[str, object]:
    return _published("Onset", "Apex", "Offset", "AU", "emotion")(take, subject, clip.partition("_")[0])


def _dfme(take: Take, subject: str, clip: str) -> dict[str, object]:
    cells = _published("OnsetFrame", "ApexFrame", "OffsetFrame", "AU", "Emotion")(take, subject, clip)
    return cells | {"Subject": subject, "Fps": 200}


def _4dme(take: Take, subject: str, clip: str) -> dict[str, object]:
    frames = {"Onset": take.onset, "Apex": take.apex, "Offset": take.offset}
    return {"sub_ID": subject, "fold_name": clip, **frames, "AUs": take.au_text, "Emotion": SMIC_LABELS[take.label]}


def _smic_e(take: Take, subject: str, clip: str) -> dict[str, object]:
    ends = {"OnsetF": take.onset, "OffsetF": take.offset}
    return {"Subject": take.subject, "Filename": clip, **ends, "Emotion": SMIC_LABELS[take.label]}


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
    "casme_sq": Layout(
        "s{folder}",
        "happy1_{c}",
        "selectedpic/{subject}/{clip}/img{n:03}.jpg",
        "code_final.csv",
        _casme_sq,
        header=False,
    ),
    "casme3": Layout("spNO.{s}", "{video}_{onset}", "frame/{subject}_{clip}/{n}.jpg", "part_A_ME_label.csv", _casme3),
    "dfme": Layout("sub{s:04}", "sub{s:04}_{c:02}", "train_data/{clip}/{n:05}.png", "training_full_with_AU.csv", _dfme),
    "4dme": Layout(
        "S{s:02}", "001_{c:02}_1", "gray_micro/{subject}/{clip}/{n}.jpg", "4DME_Labelling_Micro.csv", _4dme, grey=True
    ),
    "mmew": Layout(
        "S{s:02}",
        "S{s:02}-01-{c:03}",
        "Micro_Expression/{label}/{clip}/{n}.jpg",
        "MMEW_Micro_Exp.csv",
        _published("OnsetFrame", "ApexFrame", "OffsetFrame", "Action Units", "Estimated Emotion"),
    ),
}
for _suffix, _camera in (("", "HS"), ("_vis", "VIS"), ("_nir", "NIR")):
    LAYOUTS[f"smic{_suffix}"] = Layout(
        "s{s}",
        "s{s}_{infix}_{c:02}",
        f"SMIC_all_raw/{_camera}/{{subject}}/micro/{{valence}}/{{clip}}/image{{n:06}}.bmp",
        grey=_camera == "NIR",
    )
    LAYOUTS[f"smic_e{_suffix}"] = LAYOUTS[f"smic{_suffix}"]._replace(
        frame=f"SMIC-{_camera}-E/s{{s:02}}/{{clip}}/image{{n:06}}.jpg",
        sheet=f"SMIC-{_camera}-E_annotation.csv",
        row=_smic_e,
    )


def write_dataset(root: Path, layout: str, subjects: int, clips: int, frames: int, seed: int) -> None:
    """Write a dataset, with `landmarks/<subject>/<clip>.npy` and `truth/<subject>/<clip>.npz` beside it."""
    place = root.resolve()  # "new/../old" does not exist, but leads into a folder that does
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError(f"{root} exists and is not an empty folder. Choose a new or an empty folder.")
    if layout == "casme_sq" and subjects > len(PARTICIPANTS):
        raise InputError(f"CAS(ME)² has folders for {len(PARTICIPANTS)} subjects. Lower --subjects.")
    names, rows = LAYOUTS[layout], []
    for number in range(1, subjects + 1):
        face = subject_face(number, seed)
        for take in script(number, clips, frames, seed):
            fields = _fields(take)
            subject, clip = names.subject.format(**fields), names.clip.format(**fields)
            paths = [root / names.frame.format(subject=subject, clip=clip, n=n, **fields) for n in take.numbers]
            extras = (root / "landmarks" / subject / f"{clip}.npy", root / "truth" / subject / f"{clip}.npz")
            _write_clip(Film(*face, take), paths, *extras, names.grey)
            if names.row:
                rows.append(names.row(take, subject, clip))
    if names.sheet:
        with (root / names.sheet).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            if names.header:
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


def _fields(take: Take) -> dict[str, object]:
    valence = SMIC_LABELS[take.label]
    return {
        "s": take.subject,
        "c": take.clip,
        "onset": take.onset,
        "label": take.label,
        "valence": valence,
        "infix": "sur" if valence == "surprise" else valence[:2],
        "folder": PARTICIPANTS.get(take.subject),
        "video": ascii_lowercase[(take.clip - 1) % 26],
    }


def _write_clip(film: Film, frames: list[Path], landmarks: Path, truth: Path, grey: bool = False) -> None:
    for path in (frames[0], landmarks, truth):
        path.parent.mkdir(parents=True, exist_ok=True)
    for number, path in zip(film.take.numbers, frames, strict=True):
        path.write_bytes(film.encode(number, path.suffix, grey))
    np.save(landmarks, film.landmarks)
    np.savez(truth, allow_pickle=False, **film.truth())
