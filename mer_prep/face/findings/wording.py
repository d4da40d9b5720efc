"""How findings are told. The words are kept apart from the checks, so that rewording them recomputes nothing."""

from typing import NamedTuple

from mer_prep.face.findings import Finding

WORDING = {
    "cover": ("Covered", "In frame {frame}, {share:.0%} of the face is covered or has changed beyond recognition."),
    "blink": ("Blink", "The lids close or open between the onset and frame {frame} (likeness {likeness:.2f})."),
    "turn": ("Head motion", "The head has nodded or turned by {degrees:.1f}° in frame {frame}."),
    "drift": ("Head motion", "Three quarters of the upper face move by {pixels:.1f} px or more."),
    "landmarks": (
        "Doubtful landmarks",
        "They miss the face's edges, or the face is covered (fit {fit:.2f}, best nearby {best:.2f}).",
    ),
    "still": ("No motion", "The part that moves most is only {pixels:.2f} px ahead of the rest."),
    "off peak": ("Apex off the peak", "The motion at the apex is {share:.0%} of the clip's peak."),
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
