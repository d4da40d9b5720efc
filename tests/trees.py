"""The folder trees of the published datasets, built from their real sheets with empty files for frames.

The sheets are read here with openpyxl, and the names follow public loaders, so nothing of the readers is used.
"""

import csv
import os
import shutil

import openpyxl


def touch(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        os.close(os.open(f"{folder}/{name}", os.O_CREAT))


def table(path, worksheet=0):
    if path.suffix == ".csv":
        with path.open(newline="") as file:
            return list(csv.reader(file))
    return [row for row in openpyxl.load_workbook(path, data_only=True).worksheets[worksheet].values if any(row)]


def frames(folder, name, onset, offset, *others):
    """A clip's first two frames, its last, and those of `others` that lie between."""
    onset, offset = int(onset), int(offset)
    inside = [int(number) for number in others if str(number).isdigit() and onset <= int(number) <= offset]
    touch(folder, *(name.format(number) for number in {onset, onset + 1, offset, *inside}))


def bring(root, *sheets):
    root.mkdir(parents=True, exist_ok=True)
    for sheet in sheets:
        shutil.copy(sheet, root)


def casme2(root, sheets, release):
    sheet = sheets / f"CASME2-coding-{release}.xlsx"
    bring(root, sheet, sheets / "CASME2-ObjectiveClasses.xlsx")
    for subject, clip, _, onset, apex, offset, *_ in table(sheet)[1:]:
        frames(root / f"CASME2_RAW_selected/CASME2_RAW_selected/sub{subject}/{clip}", "img{}.jpg", onset, offset, apex)
        frames(root / f"Cropped/sub{subject}/{clip}", "reg_img{}.jpg", onset, offset, apex)
        frames(root / f"CASME2-RAW/sub{subject}/{clip}", "img{}.jpg", 1, offset + 9, onset, apex, offset)


def samm(root, sheets, name):
    bring(root / "SAMM", sheets / name)
    for index, (subject, clip, _, onset, apex, offset, *_) in enumerate(table(sheets / name)[-159:]):
        name = f"{subject}_{{:0{4 + index % 2}}}.jpg"
        frames(root / f"SAMM/{subject}/{clip}", name, onset, offset, apex, 4930)


def smic(root, sheets):
    cameras = {"HS": [(*row[:4], row[4]) for row in table(sheets / "HS_cropped.csv")[1:]]}
    slow = [(*row[:2], *row[3:5], row[-1]) for row in _cells(sheets / "SMIC-HS-E_annotation.xlsx", 1, 13)]
    for camera, rows in (cameras | {"VIS": slow, "NIR": slow}).items():
        for subject, clip, onset, offset, label in rows:
            for variant, prefix in (("SMIC_all_raw/SMIC_all_raw", ""), ("SMIC_all_cropped", "reg_")):
                top = root / variant / camera / f"s{subject}"
                frames(top / "micro" / label / clip, prefix + "image{:06}.bmp", onset, offset)
                touch(top / "non_micro" / f"s{subject}_non_1")


def smic_e(root, sheets):
    sheet = sheets / "SMIC-HS-E_annotation.xlsx"
    bring(root / "SMIC-E_raw image/HS_long", sheet)
    for worksheet, camera in enumerate(("HS", "VIS")):
        for subject, clip, _, onset, offset in _cells(sheet, worksheet, 5):
            folder = root / f"SMIC-E_raw image/{camera}_long/SMIC-{camera}-E/{camera}/s{subject:02}/{clip}"
            frames(folder, "image{:06}.jpg", onset - 9, offset + 9, onset, onset + 1, offset)


def casme_sq(root, sheets, variant):
    sheet = sheets / "code_final.xlsx"
    root.mkdir(parents=True, exist_ok=True)
    shutil.copy(sheet, root / "CAS(ME)^2code_final(Updated).xlsx")
    folders = {participant: number for number, _, participant in _cells(sheet, 1, 3, start=0)}
    codes = {stimulus: code for code, stimulus in _cells(sheet, 2, 2, start=0)}
    for participant, clip, onset, apex, offset, *_ in table(sheet):
        number = folders[participant]
        place = {
            "selectedpic": f"s{number}/{clip}",
            "cropped": f"{number}/{clip}",
            "rawpic": f"s{number}/{number}_{codes[clip.split('_')[0]]}disgustingteeth",
        }[variant]
        frames(root / variant / variant / place, "img{:03}.jpg", onset, offset or apex + 5, apex)


def casme3(root, sheets, variant):
    sheet = sheets / "cas(me)3_part_A_ME_label_JpgIndex_v2.xlsx"
    bring(root, sheet)
    ends = {("3647", "2694"): (2647, 2694), ("5", "3460"): (5, 34), ("0", "25"): (1, 25)}
    ends |= {("1812", "0"): (1812, 1845), ("2327", "0"): (2327, 2403)}
    for subject, video, onset, apex, offset, *_ in _cells(sheet, 0, 5):
        for kind, long_kind, name in (("frame", "color", "{}.jpg"), ("depth", "depth", "{}.png")):
            short = f"Part_A_ME_clip/{kind}/{subject}_{video}_{onset}"
            folder = root / (short if variant == "clips" else f"part_A/{subject}/{video.lower()}/{long_kind}")
            frames(folder, name, *ends.get((onset, offset), (onset, offset)), apex)


def mmew(root, sheets, by_subject):
    bring(root / "MMEW_Final", sheets / "MMEW_Micro_Exp.csv")
    for _, clip, onset, apex, offset, _, label, _ in table(sheets / "MMEW_Micro_Exp.csv")[1:]:
        place = f"{clip[:3]}/{label.replace('others', 'repression')}" if by_subject else label
        last = int(offset) * (2 if clip == "S04-01-001" else 1)
        frames(root / "MMEW_Final/Micro_Expression" / place / clip, "{}.jpg", onset, last, apex, offset)
        touch(root / "MMEW_Final/Macro_Expression" / place / clip, "1.jpg")


def dfme(root, sheets):
    sheet = sheets / "DFME_training_full_with_AU.xlsx"
    bring(root, sheet)
    for _, clip, onset, apex, offset in _cells(sheet, 0, 5):
        frames(root / "train_data/train_data" / clip, "{:05}.png", onset, offset, apex)


def _cells(sheet, worksheet, columns, start=1):
    return [row[:columns] for row in table(sheet, worksheet)[start:]]
