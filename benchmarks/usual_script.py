"""The field's conventional preprocessing, as one plain script: `python usual_script.py ROOT OUT [--sequence]`.

It decodes every frame, takes dlib's box on the first, writes 256×256 JPEG crops, runs OpenCV's DualTVL1 from onset
to apex, and subtracts the nose's motion. With --sequence it takes 19 flows at 192×192 instead.
"""

import csv
import sys
from itertools import pairwise
from pathlib import Path

import cv2
import dlib
import numpy as np

SIZE = 256
DETECTOR = dlib.get_frontal_face_detector()


def crop(frames: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The crops of BGR frames, and the 3×3 map from a crop to its frame."""
    box = max(DETECTOR(cv2.cvtColor(frames[0], cv2.COLOR_BGR2GRAY)), key=lambda box: box.width())
    crops = [cv2.resize(f[box.top() : box.bottom() + 1, box.left() : box.right() + 1], (SIZE, SIZE)) for f in frames]
    x, y = box.width() / SIZE, box.height() / SIZE
    return crops, np.array([[x, 0, box.left() + (x - 1) / 2], [0, y, box.top() + (y - 1) / 2], [0, 0, 1]])


def flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    greys = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (first, second))
    field, side = cv2.optflow.DualTVL1OpticalFlow_create().calc(*greys, None), len(first)
    return field - field[int(0.4 * side) : int(0.56 * side), int(0.44 * side) : int(0.56 * side)].mean(axis=(0, 1))


def main(root: Path, out: Path, sequence: bool) -> None:
    for row in csv.DictReader((root / "clips.csv").read_text().splitlines()):
        files = sorted((root / row["path"]).iterdir(), key=lambda file: int(file.stem))
        crops, _ = crop([cv2.imread(str(file)) for file in files])
        (folder := out / row["path"]).mkdir(parents=True)
        for file, image in zip(files, crops, strict=True):
            cv2.imwrite(str(folder / file.name), image)
        if sequence:
            small = [cv2.resize(crops[round(time)], (192, 192)) for time in np.linspace(0, len(crops) - 1, 20)]
            np.save(folder / "flow.npy", [flow(*pair) for pair in pairwise(small)])
        else:
            np.save(folder / "flow.npy", flow(crops[0], crops[int(row["apex"]) - int(row["onset"])]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--sequence" in sys.argv)
