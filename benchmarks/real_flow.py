"""Flow on real video, where no true flow is known: how well it explains the frames, and agrees with its reverse."""

import cv2
import numpy as np

from benchmarks import chain
from benchmarks.material import CROP, Material
from benchmarks.measuring import Table, length
from benchmarks.peers import flow_methods
from mer_prep.face import scheme
from mer_prep.face.detectors import Found
from mer_prep.flow.subpixel import grey
from mer_prep.geometry.affine import pixel_grid, transform
from mer_prep.geometry.resample import sample

FRAMES, GAP = 70, 2


def run(material: Material) -> None:
    if not material.folder:
        print("\nReal video pairs need --videos.")
        return
    methods, tables = flow_methods(material.weights, ["subpixel"]), dict[str, Table]()
    for frames in material.videos(FRAMES):
        points = np.array([material.dlib(frame).points for frame in frames])
        crop = chain.crop(frames, Found(points[0]))
        faces, to_source = crop["data"], np.vstack([crop["to_source"], [0, 0, 1]])
        for kind, start in _starts(points).items():
            landmarks = transform(cv2.invertAffineTransform(crop["head_motion"][start] @ to_source), points[start])
            inside, bridge = (
                scheme.region(CROP.size, landmarks),
                scheme.region(CROP.size, landmarks[scheme.NOSE_BRIDGE], 8),
            )
            first, second = faces[start], faces[start + GAP]
            for name, method in methods.items():
                forward, backward = method(first, second), method(second, first)
                landing = pixel_grid(CROP.size) + forward
                residual = np.abs(sample(grey(second), landing) - grey(first))[inside].mean()
                back = cv2.remap(backward, landing, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                figures = {
                    "residual, grey levels": residual,
                    "forward-backward, px": length(forward + back)[inside].mean(),
                    "worst residual / unwarped": residual / np.abs(grey(second) - grey(first))[inside].mean(),
                    "worst flow on the nose's bridge, px": length(forward)[bridge].mean(),
                }
                tables.setdefault(kind, Table(f"Real video: {kind}")).add(name, figures)
    for table in tables.values():
        table.show()


def _starts(points: np.ndarray) -> dict[str, int]:
    """The first frames of a video's pairs, chosen by its landmarks."""
    eyes = length(points[:, scheme.UPPER_LIDS] - points[:, scheme.LOWER_LIDS]).mean(axis=1)
    mouth = length(points[:, scheme.UPPER_LIP] - points[:, scheme.LOWER_LIP]).mean(axis=1)
    return {
        "any moment": FRAMES // 2,
        "the eyes closing fastest": int((eyes[GAP:] - eyes[:-GAP]).argmin()),
        "the mouth opening fastest": int((mouth[GAP:] - mouth[:-GAP]).argmax()),
    }
