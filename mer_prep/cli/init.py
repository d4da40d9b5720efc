"""Recognise a dataset's folder, and write a first config for it."""

import csv
import re
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import UNKNOWN
from mer_cache._shared.plurals import counted
from mer_prep.config.files import read_yaml
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.exclusion import quoted
from mer_prep.datasets.folders import NoFolders
from mer_prep.datasets.own_recordings import frame_folders, subject_of, videos_in
from mer_prep.datasets.readers import READERS, manifest
from mer_prep.datasets.sheets import NoHeader, read_sheet, sheet_files
from mer_prep.pipeline.paths import RESULTS, file_name

# The customary task of a published dataset. Without a task, each label is a class.
TASKS = {"casme": "four", "casme2": "five", "samm": "five", "4dme": "five"}


def write_config(root: Path, out: Path, sheet: Path | None = None) -> list[str]:
    """Write `out`, and for a folder of videos a sheet next to it. Returns the lines to print."""
    _check_paths(root, out, sheet)
    if found := _recognise(root, sheet):
        reader, clips = next(iter(found.items()))
        sheet = sheet or (clips[0].sheet if reader == "manifest" else None)
        notes = [f"Found {counted(len(clips), 'clip')} in {root}, using the {reader} reader."]
    else:
        reader, sheet = "manifest", out.with_suffix(".csv")
        clips = _list_videos(root, sheet)
        notes = [
            f"Found {counted(len(clips), 'video')} in {root}.",
            f"Wrote the sheet {sheet}, with one row for each video.",
            "Open it, check the subjects, and add any labels and frame numbers that you know.",
        ]
        if unknown := sum(clip.subject == UNKNOWN for clip in clips):
            notes += [
                f"The subject is {UNKNOWN!r} for {counted(unknown, 'video')}, because no subfolder names the person.",
                "You can compute features now, but training needs the subject of every clip.",
            ]

    # Configs that are run in one folder share its results, where equal names would replace each other.
    taken, usual = _taken_names([Path(), out.parent]), "mine" if reader == "manifest" else reader
    name = _free_name(usual, taken)
    scores = "baseline" if name == usual and "baseline" not in taken else _free_name(f"baseline-{name}", taken)
    if scores != "baseline":
        notes += [f"The dataset is named {name} and the experiment {scores}, to differ from your other configs."]
    others = {_free_name(other, taken): other for other in list(found)[1:]}
    sections = [
        ["# Run this config with `mer-prep run --configfile FILE`. Relative paths start at the working folder."],
        _dataset_lines(name, reader, root, sheet, others),
        ["features:", "  landmarks: {method: mesh}  # The other landmark detectors are fan and dlib."],
        [
            "# A bundle holds the features and labels of the clips. It is written to results/bundles.",
            "bundles:",
            f"  {name}: {{datasets: [{name}], features: [flow]}}",
        ],
        _experiment_lines(scores, name, TASKS.get(reader), clips),
    ]
    out.write_text("\n\n".join("\n".join(lines) for lines in sections) + "\n", "utf-8")
    return [*notes, f"Wrote the config {out}."]


def _check_paths(root: Path, out: Path, sheet: Path | None) -> None:
    if not root.is_dir():
        raise InputError(f"there is no folder {root}. Give the folder that contains the dataset or your videos.")
    if sheet and not sheet.is_file():
        raise InputError(f"there is no file {sheet}. Correct the path after --sheet.")
    _check_new(out)
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}. Create it, or choose another path with --out.")
    if out.suffix.lower() == ".csv":  # The sheet of a folder of videos would get the same name.
        raise InputError(f"--out names the config, which is a YAML file. Use a name such as {out.stem}.yaml.")


def _dataset_lines(name: str, reader: str, root: Path, sheet: Path | None, others: dict[str, str]) -> list[str]:
    """`others` maps a free name to each further reader that finds clips in `root`."""
    lines = ["datasets:", f"  {name}:", f"    reader: {reader}", f"    root: {quoted(root)}"]
    if sheet:
        lines += [f"    sheet: {quoted(sheet)}"]
    if reader != "manifest" and (root / "landmarks").is_dir():
        lines += [f"    landmarks: {quoted(root / 'landmarks')}  # These files replace the landmark detector."]
    lines += [
        "    exclude: []  # List clips (as subject/clip) or subjects here to leave them out.",
        "    # corrections: {subject/clip: {apex: 59}}  # You can also correct an onset, offset or label.",
    ]
    if others:
        lines += ["  # The folder also contains these datasets. To use one, uncomment it and add it to a bundle."]
    return lines + [f"  # {free}: {{reader: {other}, root: {quoted(root)}}}" for free, other in others.items()]


def _experiment_lines(name: str, bundle: str, task: str | None, clips: list[Clip]) -> list[str]:
    settings = f"bundle: {bundle}, method: default, feature: flow" + (f", task: {task}" if task else "")
    lines = ["experiments:", f"  {name}: {{{settings}}}"]
    labels, subjects = {clip.label for clip in clips} - {None}, {clip.subject for clip in clips}
    if len(labels) > 1 and len(subjects) > 1:
        return ["# An experiment writes leave-one-subject-out (LOSO) scores to results/experiments.", *lines]
    advice = "# Training needs at least two subjects and two labels. When the sheet has them, uncomment these lines."
    return [advice, *(f"# {line}" for line in lines)]


def _taken_names(folders: list[Path]) -> set[str]:
    """The names in these folders' configs and results, in lower case because some file systems ignore case."""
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
    """The clips that each reader finds. If no reader finds any, the most specific error is raised."""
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
        # Folders of videos such as sub01/session1 only look like CASME's folders of frames.
        if isinstance(fault, NoHeader) and not sheet and videos_in(root) and not any(frame_folders(root)):
            return {}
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
        published = ", ".join(reader for reader in READERS if reader != "manifest")
        raise InputError(
            f"{root} contains no videos and no known dataset ({published}). "
            "For your own frames, write a sheet with the columns subject, clip and path, and pass it with --sheet."
        )
    _check_new(sheet)
    clips, names = [], set()
    for video in videos:
        subject = subject_of(parts := video.with_suffix("").parts)
        # Plain names, and "./" before a path, stop a spreadsheet program from reading a cell as a formula.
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
