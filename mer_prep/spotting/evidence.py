"""An event's aligned faces and their flow, computed in the same way as for a clip."""

from collections.abc import Sequence

import numpy as np

from mer_prep.face.aligned import AlignedFaces, track_face
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.choice import centre_of
from mer_prep.face.framing import EYE_DISTANCE, EYE_HEIGHT, SIZE
from mer_prep.face.masks import FaceMask
from mer_prep.flow import subpixel  # noqa: F401 - it is loaded by name, which the code hash would not see
from mer_prep.flow.estimator import face_flows, load_estimator
from mer_prep.geometry.affine import scale_of
from mer_prep.spotting.events import Evidence


def evidence_of(frames: Sequence[np.ndarray], found: Found) -> Evidence:
    """From two or more RGB frames from the onset to the apex, and the face in the first. May raise `FaceLost`."""
    track, _ = track_face(frames, range(len(frames)), found, "solid")
    faces = AlignedFaces.cropped(frames, track, SIZE, EYE_DISTANCE, EYE_HEIGHT)
    onset, apex = faces[0], faces[-1]
    mask = FaceMask.of(SIZE, faces.landmarks).where_seen(faces.visibility(-1))
    [flow] = face_flows(load_estimator("subpixel"), [(onset, apex)], [mask])
    x, y = centre_of(found).tolist()
    return Evidence(onset, apex, flow, faces.landmarks.astype(np.float32), scale_of(faces.to_source), (x, y))
