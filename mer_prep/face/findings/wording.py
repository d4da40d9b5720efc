"""The text of findings. The words are kept apart from the checks, so that rewording them recomputes nothing."""

from typing import NamedTuple

from mer_prep.face.findings import Finding

WORDING = {
    "cover": ("Covered", "In frame {frame}, {share:.0%} of the face is covered (occluded) or cannot be recognised."),
    "blink": (
        "Blink",
        "The eyelids close or open between the onset and frame {frame}. "
        "The eyes in these two frames have a correlation of {likeness:.2f}, where 1 means no change.",
    ),
    "turn": ("Head motion", "The head nods or turns by {degrees:.1f}° between the onset and frame {frame}."),
    "drift": ("Head motion", "After alignment, three quarters of the upper face move by {pixels:.1f} px or more."),
    "landmarks": (
        "Doubtful landmarks",
        "The landmarks do not follow the face's edges, or the face is covered. "
        "Their correlation with the edges is {fit:.2f}, and {best:.2f} at the best position nearby.",
    ),
    "still": ("No motion", "The skin that moves most moves only {pixels:.2f} px further than the upper face."),
    "off peak": ("Apex off the peak", "The motion at the apex is only {share:.0%} of the clip's largest motion."),
}


class Worded(NamedTuple):
    kind: str
    reason: str
    severity: float


def worded(finding: Finding) -> Worded:
    """It also takes a finding that has been through JSON, as a list."""
    check, severity, facts = finding
    kind, sentence = WORDING[check]
    return Worded(kind, sentence.format(**facts), severity)
