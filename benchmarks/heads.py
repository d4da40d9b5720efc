"""From raw frames of solid heads to the flow and the apex, beside the usual script."""

from itertools import product
from typing import Any

import cv2
import numpy as np

from benchmarks import chain, usual_script
from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.scanned import EXPRESSIONS, ScannedFilm, error, load_head
from mer_prep.face.detectors import Found

DEGREES = (0, 0.4, 1, 2)
# Each has the arguments of its films.
COURSES: dict[str, dict[str, Any]] = {
    "an even turn": {},
    "with drift": {"drift": 2.5},
    "turning with the expression": {"follows": True},
}


def run(material: Material) -> None:
    if not material.head:
        print("\nSolid heads need --head.")
        return
    head, people = load_head(material.head), material.real_faces or material.faces
    flows, apexes = Table("Solid heads: error in the face, px"), Table("Solid heads: error of the apex, frames")
    clips = [(person, material.seed + len(EXPRESSIONS) * n + k) for n, person in enumerate(people) for k in range(12)]
    for (person, seed), degrees, (course, options) in product(clips, DEGREES, COURSES.items()):
        film, column = ScannedFilm(head, person, seed, degrees, **options), f"{degrees}°"
        frames = [film.frame(t) for t in range(len(film.strength))]
        found = material.mesh(frames[0])
        crops = {f"ours, {course}": chain.crop(frames, found)}
        if not options:
            crops["ours, from dlib's points"] = chain.crop(frames, material.dlib(frames[0]))
            crops["ours, from the true points"] = chain.crop(frames, Found(film.landmarks))
            crops["ours, with a flat head"] = chain.crop(frames, found, head="flat")
            boxes, to_source = usual_script.crop([cv2.cvtColor(frames[t], cv2.COLOR_RGB2BGR) for t in (0, film.apex)])
            flows.add("the usual script", {column: error(film, usual_script.flow(*boxes), to_source)})
            flows.add("all zeros", {column: error(film, np.zeros((*boxes[0].shape[:2], 2)), to_source)})
            apexes.add("the middle frame", {column: abs(len(frames) // 2 - film.apex)})
        for row, faces in crops.items():
            flows.add(row, {column: error(film, chain.flow(faces, film.apex)["data"], faces["to_source"])})
            apexes.add(row, {column: abs(chain.spotted(faces) - film.apex)})
    flows.show()
    apexes.show()
