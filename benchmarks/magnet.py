"""The gain of our MagNet weights and of the published ones, and the motion that each adds to a still pair."""

from dataclasses import replace

import numpy as np

from benchmarks.material import CROP, Material, placed, recorded
from benchmarks.measuring import Table, length
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.script import script
from mer_prep.face import scheme
from mer_prep.flow import estimate_flow
from mer_prep.magnify.magnifier import Magnifier
from mer_prep.magnify.weights import SHIPPED_WEIGHTS, published_weights

FACTORS = (2, 4)


def run(material: Material) -> None:
    files = [("ours", SHIPPED_WEIGHTS), ("published", published_weights(material.weights).path)]
    files.append(("published", material.weights / "magnet.safetensors"))
    magnifiers = {name: Magnifier(path) for name, path in files if path.exists()}
    table = Table("MagNet: the ideal gain is 1 + a")
    for subject, person in enumerate(material.faces):
        image, landmarks = placed(person, CROP.size, CROP.eye_distance, CROP.eye_height)
        inside = scheme.region(CROP.size, landmarks)
        for take, peak in zip(script(subject, 2, 10, material.seed), (0.8, 2), strict=True):
            film = Film(image, landmarks, replace(take, peak=peak, blinks=False), drift=0, flicker=0, degrees=0)
            first, second = recorded(film, take.onset), recorded(film, take.apex)
            film.field, true = 0 * film.field, film.field * (length(film.field) > 0.3 * peak)[..., None]
            still = recorded(film, take.apex)
            for name, magnifier in magnifiers.items():
                for a, frame in zip(FACTORS, magnifier.frames(first, second, FACTORS), strict=True):
                    gain = np.vdot(estimate_flow(first, frame), true) / np.vdot(true, true)
                    table.add(name, {f"gain at a = {a}": gain})
                for a, frame in zip(FACTORS, magnifier.frames(first, still, FACTORS), strict=True):
                    table.add(name, {f"still pair at a = {a}, px": length(estimate_flow(first, frame))[inside].mean()})
    table.show()
