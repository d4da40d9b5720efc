"""The F1 of the shipped model of action units: `python -m benchmarks.actions DATA`.

It is scored on the published inputs of real clips, and on rendered clips that go through our alignment and flow.
"""

import argparse
import csv
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks import chain
from benchmarks.material import Material
from benchmarks.measuring import Table, timed
from benchmarks.scanned import EXPRESSIONS, ScannedFilm, load_head
from mer_cache._shared.action_units import UNITS
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_prep import action_units
from mer_prep.face.actions import PRESENT

# Clips without an action: how far the head turns, in degrees, and how far the eyes close.
IDLE = {"a still face": (0, 0), "a turn of 1°": (1, 0), "half a blink": (0.4, 0.5), "a blink": (0.4, 1)}


def real_clips(data: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each clip with coded units: its image of u, v and strain, its 12 units, and if it is in the design half."""
    with (data / "au/megc2019_au_labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    images = np.load(data / "megc2019/flow28.npz")["x"][[int(row["index"]) for row in rows]]
    coded = np.array([[row[f"AU{unit}"] == "1" for unit in UNITS] for row in rows])
    return images, coded, np.array([row["design"] == "True" for row in rows])


def rendered_clips(material: Material) -> Iterator[tuple[str, tuple[int, ...], np.ndarray]]:
    """What happens in a clip, its units, and its flow."""
    assert material.head
    head = load_head(material.head)
    blink = head["actions"][np.char.startswith(head["action_names"], "eyeBlink")].sum(axis=0, dtype=float)
    kinds = ["actions"] * len(EXPRESSIONS) + list(IDLE)
    for (n, person), (k, kind) in product(enumerate(material.real_faces), enumerate(kinds)):
        degrees, closed = IDLE.get(kind, (0.4, 0))
        film = ScannedFilm(head, person, material.seed + 2 * len(EXPRESSIONS) * n + k, degrees, frames=6, drift=1)
        if kind in IDLE:
            film.action, film.aus = closed * blink, ()
        frames = [film.frame(t) for t in range(len(film.strength))]
        yield kind, film.aus, chain.flow(chain.crop(frames, material.mesh(frames[0])), film.apex)["data"]


def add_scores(table: Table, name: str, true: np.ndarray, given: np.ndarray) -> None:
    scores = f1_score(true, given >= PRESENT, average=None)
    for unit, score in zip(UNITS, scores, strict=True):
        table.add(f"AU{unit}", {name: score})
    table.add("mean F1", {name: scores.mean()})
    table.add("mean F1 of always saying yes", {name: f1_score(true, np.ones_like(true), average="macro")})
    table.add("mean AUC", {name: roc_auc_score(true, given)})
    table.add("clips", {name: len(true)})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.actions", description=__doc__)
    parser.add_argument(
        "data",
        type=Path,
        help="a folder with megc2019/flow28.npz, au/megc2019_au_labels.csv, head/ict_head.npz, and videos in faces/",
    )
    parser.add_argument("--weights", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--seed", type=int, default=100)
    args = parser.parse_args()
    scores, others = Table("Action units: F1"), Table("Rendered clips")
    images, coded, design = real_clips(args.data)
    given = np.array([list(action_units(image).values()) for image in images])
    for name, chosen in {"real": design | ~design, "design half": design, "other half": ~design}.items():
        add_scores(scores, name, coded[chosen], given[chosen])

    material = Material(args.data / "faces", args.weights.absolute(), args.seed, args.data / "head/ict_head.npz")
    acted = []
    for kind, units, flow in rendered_clips(material):
        found, time = timed(action_units, flow)
        others.add(kind, {"fraction with any unit": max(found.values()) >= PRESENT, "ms": time})
        if units:
            acted.append(([unit in units for unit in UNITS], list(found.values())))
    add_scores(scores, "rendered", *map(np.array, zip(*acted, strict=True)))
    scores.show()
    others.show()


if __name__ == "__main__":
    main()
