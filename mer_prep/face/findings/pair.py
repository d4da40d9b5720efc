"""All findings between an onset and an apex."""

from collections.abc import Sequence

import numpy as np

from mer_prep.face.findings import Finding
from mer_prep.face.findings.motion import drift_findings
from mer_prep.face.findings.recording import blink_findings, cover_findings, turn_findings


def pair_findings(
    earlier: list[Finding],
    faces: Sequence[np.ndarray],
    numbers: Sequence[int],
    landmarks: np.ndarray,
    pose: np.ndarray,
    cover: float,
) -> list[Finding]:
    """`pose` and `cover` are the apex's. Of the `earlier` findings, a blink or a turn elsewhere no longer matters."""
    kept = [finding for finding in earlier if finding.check not in ("blink", "turn")]
    covered = any(finding.check == "cover" for finding in kept)
    return [
        *kept,
        *(() if covered else cover_findings(np.array([cover]), numbers[1:])),
        *blink_findings(faces, numbers, landmarks),
        *(list(turn_findings(pose[None], numbers[1:])) or drift_findings(faces[0], faces[1], landmarks)),
    ]
