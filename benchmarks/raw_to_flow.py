"""From raw frames of flat pictures that drift and flicker to the flow at the apex, beside the usual script."""

import cv2
import numpy as np

from benchmarks import chain, usual_script
from benchmarks.material import CROP, Material, recorded
from benchmarks.measuring import Table, length
from mer_prep.datasets.synthetic.film import Film, field_on_crop
from mer_prep.face import scheme
from mer_prep.geometry.affine import scale_of, transform

FACE, MOVING = "in the face, px", "where it moves, px"


def run(material: Material) -> None:
    table = Table("Flat pictures: from raw frames to flow, in pixels of the raw frame")
    for film in material.films(clips=3, frames=40, degrees=0):
        frames, apex = [recorded(film, number) for number in film.take.numbers], film.take.apex - film.take.onset
        faces = chain.crop(frames, material.mesh(frames[0]))
        flow, to_source = chain.flow(faces, apex)["data"], np.vstack([faces["to_source"], [0, 0, 1]])
        table.add("all zeros", errors(film, 0 * flow, to_source))
        left = length(transform(faces["head_motion"][apex] - film.head[apex, :2], film.landmarks)).mean()
        table.add("ours", errors(film, flow, to_source) | {"head motion left, px": left})

        crops, to_source = usual_script.crop([cv2.cvtColor(frames[end], cv2.COLOR_RGB2BGR) for end in (0, apex)])
        table.add("the usual script", errors(film, usual_script.flow(*crops), to_source))
    table.show()


def errors(film: Film, flow: np.ndarray, to_source: np.ndarray) -> dict[str, float]:
    true, landmarks = (
        field_on_crop(film.field, to_source, CROP.size),
        transform(np.linalg.inv(to_source), film.landmarks),
    )
    inside = scheme.region(CROP.size, landmarks) & ~scheme.eyes_region(CROP.size, landmarks, 0.1)
    error, size = length(flow - true) * scale_of(to_source), length(true)
    return {FACE: error[inside].mean(), MOVING: error[inside & (size > 0.3 * size.max())].mean()}
