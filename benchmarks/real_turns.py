"""The flow that is left on the nose and the cheekbones of real heads that turn."""

from typing import Any

import numpy as np

from benchmarks import chain
from benchmarks.material import Material
from benchmarks.measuring import Table, length
from mer_prep.face import scheme

SPAN, APEX, STRIDE = 13, 6, 5  # frames
TURNS = {0.3: "under 0.3°", 1: "0.3° to 1°", 2: "1° to 2°", np.inf: "over 2°"}
CROPS: dict[str, dict[str, Any]] = {
    "no stabilising": {"stabilize": False},
    "a flat head": {"head": "flat"},
    "a solid head": {},
}


def run(material: Material) -> None:
    if not material.folder:
        print("\nReal turns need --videos.")
        return
    table = Table("Real video: flow on the bridge of the nose and the cheekbones, in hundredths of an eye distance")
    for frames in material.videos(None):
        for start in range(0, len(frames) - SPAN, STRIDE):
            clip = frames[start : start + SPAN]
            try:
                found = material.mesh(clip[0])
                crops = {name: chain.crop(clip, found, **settings) for name, settings in CROPS.items()}
            except ValueError:  # hands hide the face
                continue
            solid = crops["a solid head"]
            if any(finding.check == "cover" for finding in solid["facts"]["findings"]):
                continue
            turn = next(name for limit, name in TURNS.items() if np.hypot(*solid["head_pose"][APEX, :2]) < limit)
            for name, faces in crops.items():
                flow, points = chain.flow(faces, APEX, mask=False)["data"], faces["landmarks"]
                for part, inside in _bony(flow.shape, points).items():
                    table.add(
                        f"{turn}: {part}", {name: 100 * length(flow)[inside].mean() / scheme.eye_distance(points)}
                    )
    for row, cells in sorted(table.cells.items()):
        table.cells[row]["spans"] = [len(cells["a solid head"])]
    table.show()


def _bony(shape: tuple[int, ...], landmarks: np.ndarray) -> dict[str, np.ndarray]:
    unit = scheme.eye_distance(landmarks)
    below = unit * np.array([[-0.15, 0.35], [0.15, 0.35]])
    left, right = (scheme.region(shape, eye + below, 0.1 * unit) for eye in scheme.eye_centres(landmarks))
    return {"nose": scheme.region(shape, landmarks[scheme.NOSE_RIDGE], 0.1 * unit), "cheekbones": left | right}
