"""How often each finding is made on real video, and how often displaced landmarks are flagged."""

import numpy as np

from benchmarks import chain
from benchmarks.material import Material
from benchmarks.measuring import Table
from mer_prep.face import scheme
from mer_prep.face.findings.landmarks import landmark_findings
from mer_prep.face.findings.wording import worded
from mer_prep.geometry.affine import similarity, transform

DOUBTFUL_LANDMARKS = "Doubtful landmarks"
SPAN, STRIDE = 11, 6  # frames
# The scale, the angle and the shift in eye distances.
DISPLACED = {
    "shifted by 20%": (1, 0, 0.2),
    "shifted by 10%": (1, 0, 0.1),
    "scaled by a fifth": (1.2, 0, 0),
    "turned by 11°": (1, 0.2, 0),
}


def run(material: Material) -> None:
    table, rng = Table("Findings: the fraction of spans that have each"), np.random.default_rng(material.seed)
    for frames in material.videos(None):
        for start in range(3, len(frames) - SPAN, STRIDE):
            clip = frames[start : start + SPAN]
            try:
                first = material.mesh(clip[0])
                pair = chain.run_stage("apex", chain.crop(clip, first), {"apex": SPAN - 1})
            except ValueError:  # hands hide the face
                continue
            kinds = {worded(finding).kind for finding in pair["facts"]["findings"]}
            table.add("all", {kind: kind in kinds for kind in ("Covered", "Blink", "Head motion", DOUBTFUL_LANDMARKS)})
            centre, unit = first.points.mean(axis=0), scheme.eye_distance(first.points)
            for name, (scale, angle, shift) in DISPLACED.items() if DOUBTFUL_LANDMARKS not in kinds else ():
                step = shift * unit * np.exp(2j * np.pi * rng.random())
                displaced = transform(
                    similarity(scale, angle, centre, centre + np.array([step.real, step.imag])), first.points
                )
                table.add(f"landmarks {name}", {DOUBTFUL_LANDMARKS: any(landmark_findings(clip[0], displaced))})
    for cells in table.cells.values():
        cells["spans"] = [len(cells[DOUBTFUL_LANDMARKS])]
    table.show()
