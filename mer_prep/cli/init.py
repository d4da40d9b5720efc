"""Recognise a dataset's folder, and write a first config for it."""

import csv
import json
import re
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import UNKNOWN
from mer_prep.config.files import read_yaml
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import NoFolders
from mer_prep.datasets.own_recordings import subject_of, videos_in
from mer_prep.datasets.readers import READERS, manifest
from mer_prep.datasets.sheets import NoHeader, read_sheet, sheet_files
from mer_prep.pipeline.paths import RESULTS, file_name

# The customary task of a published dataset. With none, the classes are the labels as they are.
TASKS = {"casme": "four", "casme2": "five", "samm": "five", "4dme": "five"}


def write_config(root: Path, out: Path, sheet: Path | None = None) -> list[str]:
    """Write `out`, and for a folder of videos a sheet beside it. Returns what to tell the user."""
    if not root.is_dir():
        raise InputError(f"there is no folder {root}. Give the one that the dataset was unpacked into.")
    _check_new(out)
    found, notes = _recognise(root, sheet), []
    if found:
        reader, clips = next(iter(found.items()))
        sheet = sheet or (clips[0].sheet if reader == "manifest" else None)
    else:
        reader, sheet = "manifest", out.with_suffix(".csv")
        clips = _list_videos(root, sheet)
        notes = [f"Wrote {sheet}, with one clip for each video. Check its subjects, and add any frames and labels."]
        if unknown := sum(clip.subject == UNKNOWN for clip in clips):
            notes += [
                f"The folders do not say who is in {unknown} of the videos, so their subject is {UNKNOWN!r}. "
                "Features can be made now, but training waits until you have filled those in."
            ]

    # Configs that are run in one folder share its results, where equal names would replace each other.
    taken, usual = _taken_names([Path(), out.parent]), "mine" if reader == "manifest" else reader
    name = _free_name(usual, taken)
    scores = "baseline" if name == usual and "baseline" not in taken else _free_name(f"baseline-{name}", taken)
    if scores != "baseline":
        notes += [f"Another config or its results use the usual names, so this one has {name} and {scores}."]
    lines = ["# Merged over the shipped config. Relative paths start at the folder that you run in.", "datasets:"]
    lines += [f"  {name}:", f"    reader: {reader}", f"    root: {_quoted(root)}"]
    lines += [f"    sheet: {_quoted(sheet)}"] if sheet else []
    if reader != "manifest" and (root / "landmarks").is_dir():
        lines += [f"    landmarks: {_quoted(root / 'landmarks')}  # used in place of the detector"]
    lines += ["    exclude: []  # clips as subject/clip, or whole subjects"]
    lines += ["    # corrections: {subject/clip: {apex: 59}}  # or its onset, offset, label or landmarks"]
    for other in list(found)[1:]:
        lines += [f"  # {_free_name(other, taken)}: {{reader: {other}, root: {_quoted(root)}}}  # is there too"]
    lines += ["", "features:", "  landmarks: {method: mesh}  # or fan, or dlib"]
    lines += ["", "# Each bundle is written to results/bundles.", "bundles:"]
    lines += [f"  {name}: {{datasets: [{name}], features: [flow]}}", ""]
    task = f", task: {TASKS[reader]}" if reader in TASKS else ""
    experiment = ["experiments:", f"  {scores}: {{bundle: {name}, method: default, feature: flow{task}}}"]
    if all(len(set(values) - {None}) > 1 for values in ([c.label for c in clips], [c.subject for c in clips])):
        lines += ["# Leave-one-subject-out scores are written to results/experiments.", *experiment]
    else:
        lines += ["# Scores need at least two labels and two subjects.", *(f"# {line}" for line in experiment)]
    out.write_text("\n".join(lines) + "\n", "utf-8")
    return [*notes, f"Wrote {out} for {len(clips)} clips, read by the {reader} reader."]


def _taken_names(folders: list[Path]) -> set[str]:
    """The names in these folders' configs and results. They are in lower case, which some disks do not tell apart."""
    names: list[object] = []
    for folder in folders:
        for place in (RESULTS, RESULTS / "bundles", RESULTS / "experiments"):
            names += [path.name for path in (folder / place).glob("*")]
        for file in (*folder.glob("*.yaml"), *folder.glob("*.yml")):
            with suppress(OSError):
                # An entry as this command writes it, even if it is commented out or its file has a mistake.
                names += re.findall(
                    r"(?m)^[# ]+([\w.-]+):\s+\{?(?:reader|datasets|bundle):", file.read_text("utf-8", "replace")
                )
            with suppress(InputError):
                sections = map(read_yaml(file).get, ("datasets", "bundles", "experiments"))
                names += [name for section in sections if isinstance(section, dict) for name in section]
    return {str(name).lower() for name in names}


def _free_name(usual: str, taken: set[str]) -> str:
    return next(name for name in chain([usual], (f"{usual}-{number}" for number in count(2))) if name not in taken)


def _recognise(root: Path, sheet: Path | None) -> dict[str, list[Clip]]:
    """The clips that each reader finds. If none finds any, the fault of the one that came nearest is raised."""
    found, faults = {}, []
    for reader, read in READERS.items():
        own = sheet or (_manifest_in(root) if reader == "manifest" else None)
        if reader == "manifest" and not own:
            continue
        try:
            clips = read(root, own)
        except NoFolders:
            continue
        except InputError as error:
            faults.append(error)
            continue
        if any(clip.path for clip in clips):
            found[reader] = clips
    if faults and not found:
        fault = min(faults, key=lambda error: isinstance(error, NoHeader))
        raise InputError(str(fault).replace("`sheet:`", "--sheet")) from fault
    return found


def _manifest_in(root: Path) -> Path | None:
    for file in sheet_files(root):
        with suppress(NoHeader):
            read_sheet(file, manifest.COLUMNS)
            return file
    return None


def _list_videos(root: Path, sheet: Path) -> list[Clip]:
    """Write a manifest of the videos in `root`."""
    if not (videos := videos_in(root)):
        raise InputError(
            f"{root} holds no videos, and no dataset for the readers {', '.join(READERS)}. "
            "For your own frames, write a sheet with the columns subject, clip and path, and give it with --sheet."
        )
    _check_new(sheet)
    clips, names = [], set()
    for video in videos:
        subject = subject_of(parts := video.with_suffix("").parts)
        # Plain names, and "./" before a path, keep a spreadsheet from taking any cell for a formula.
        clip = Clip(subject, file_name("_".join(parts if subject == UNKNOWN else parts[1:])), video)
        if clip.name in names:
            clip.clip = file_name(video.as_posix())
        names.add(clip.name)
        clips.append(clip)
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["subject", "clip", "path", "onset", "apex", "offset", "label"])
        writer.writerows([clip.subject, clip.clip, f"./{clip.path}", "", "", "", ""] for clip in clips)
    return clips


def _check_new(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already. Choose another name with --out.")


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
