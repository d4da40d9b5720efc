"""Every apex method on clips with head drift, a nod and flicker, with a blink and without."""

from dataclasses import replace

import numpy as np

from benchmarks import chain
from benchmarks.material import Material, placed, recorded
from benchmarks.measuring import Table, timed
from mer_prep.apex import spot_apex
from mer_prep.apex.registry import METHODS
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.script import script
from mer_prep.face.detectors import Found

BLINK = "with a blink, frames"


def run(material: Material) -> None:
    table = Table("Apex methods: mean error on clips of about 70 frames")
    for subject, face in enumerate(material.faces):
        for take in script(subject, 3, 70, material.seed):
            film = Film(*placed(face, (360, 320), 0.33, 0.36), replace(take, blinks=take.clip > 1))
            faces = chain.crop([recorded(film, number) for number in take.numbers], Found(film.landmarks))
            whole = np.asarray(faces["data"])
            for name in METHODS:
                found, ms = timed(spot_apex, name, whole, faces["landmarks"], 200)
                error = abs(take.onset + found - take.apex)
                table.add(name, {BLINK if film.take.blinks else "no blink, frames": error, "ms": ms})
    table.show()
