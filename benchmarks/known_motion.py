"""Error and time on synthetic clips with known motion, on one core: `python benchmarks/known_motion.py`."""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import cv2
import numpy as np

from mer_prep import face
from mer_prep.affine import transform
from mer_prep.config.features import Crop
from mer_prep.crop import place_crop, resample
from mer_prep.flow import METHODS, estimate_flow
from mer_prep.spotters import spot_apex
from mer_prep.stabilize import HeadTracker
from mer_prep.synthetic.film import Film, field_on_crop
from mer_prep.synthetic.portraits import subject_face
from mer_prep.synthetic.script import script
from mer_prep.weights import DEFAULT_FOLDER

CROP = Crop.parse({"stage": "crop"}, "")


def measure(film: Film, methods: list[str], weights: Path) -> dict[str, float]:
    frames = [cv2.imdecode(np.frombuffer(film.encode(n), np.uint8), cv2.IMREAD_COLOR_RGB) for n in film.take.numbers]
    to_source = place_crop(film.landmarks, CROP.size, CROP.eye_distance, CROP.eye_height)
    start = time.process_time()
    tracker = HeadTracker(frames[0], film.landmarks)
    motions = [np.eye(3), *map(tracker.track, frames[1:])]
    crops = [resample(frame, motion @ to_source, CROP.size) for frame, motion in zip(frames, motions, strict=True)]
    figures = {"tracking and cropping, ms a frame": 1000 * (time.process_time() - start) / len(frames)}
    misses = [transform(found - true, film.landmarks) for found, true in zip(motions, film.head, strict=True)]
    figures["head motion left, px"] = float(np.linalg.norm(misses[1:], axis=2).mean())

    landmarks, apex = transform(np.linalg.inv(to_source), film.landmarks), film.take.apex - film.take.onset
    figures["apex error, frames"] = abs(spot_apex("motion", crops, landmarks) - apex)
    figures["middle frame's error, frames"] = abs(len(crops) // 2 - apex)

    true = field_on_crop(film.field, to_source, CROP.size)
    size = np.linalg.norm(true, axis=2)
    inside = face.region(CROP.size, landmarks) & ~face.eyes_region(CROP.size, landmarks, 0.1)
    for method in ["zeros", *methods]:
        start = time.process_time()
        flow = 0 * true if method == "zeros" else estimate_flow(crops[0], crops[apex], method, weights=weights)
        figures[f"{method}, ms"] = 1000 * (time.process_time() - start)
        error = np.linalg.norm(flow - true, axis=2)
        figures[f"{method}, error in the face, px"] = float(error[inside].mean())
        figures[f"{method}, error where it moves, px"] = float(error[inside & (size > 0.3 * size.max())].mean())
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--weights", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    figures = defaultdict(list)
    for subject in range(1, 9):
        for take in script(subject, clips=6, frames=40, seed=args.seed):
            film = Film(*subject_face(subject, args.seed), take)
            for name, value in measure(film, args.methods, args.weights).items():
                figures[name].append(value)
    for name, values in figures.items():
        # The median time leaves out the loading of a model.
        print(f"{name:45}{(np.median if ', ms' in name else np.mean)(values):9.3f}")


if __name__ == "__main__":
    main()
