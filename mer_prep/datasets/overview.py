"""Summarise what a reader has found."""

import os
from collections import Counter

from mer_cache._shared.people import UNKNOWN, count_people, identify, joins
from mer_cache._shared.plurals import counted
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.exclusion import with_remedy
from mer_prep.datasets.readers import RELEASES


def overview(name: str, clips: list[Clip]) -> list[str]:
    if not clips:
        return [f"{name}: no clips"]
    usable = [clip for clip in clips if clip.usable]
    labels = Counter(clip.label or "(no label)" for clip in usable)
    estimated = sum(clip.apex is None for clip in usable)
    rows, unknown = identify([clip.row() for clip in usable]), sum(clip.subject == UNKNOWN for clip in usable)
    remedy = f"fill in the subjects in {clips[0].sheet}" if clips[0].sheet else "give each person a subfolder"
    warning = f"  warning: the subject is {UNKNOWN!r} for {counted(unknown, 'clip')}. Before training, {remedy}."
    subjects = counted(count_people(rows), "subject")
    return [
        f"{name}: {counted(len(usable), 'clip')}, {subjects}, {counted(estimated, 'apex frame')} to estimate",
        *(["  labels: " + ", ".join(f"{label} {count}" for label, count in labels.most_common())] if usable else []),
        *([warning] if unknown else []),
        *(f"  {line}" for line in joins(rows)),
        *_origin(clips),
        *(f"  repaired {clip.name}: {'; '.join(clip.repairs)}" for clip in usable if clip.repairs),
        *(f"  excluded {clip.name}" for clip in clips if clip.excluded),
    ]


def _origin(clips: list[Clip]) -> list[str]:
    """For a published dataset: which of its variants and sheets were found, and whether it is all there."""
    first, lines = clips[0], []
    if first.corpus and (folders := [clip.path for clip in clips if clip.path]):
        lines.append(
            f"  frames from {os.path.commonpath(folders) or '.'}" + (f", sheet {first.sheet}" if first.sheet else "")
        )
    if not first.synthetic and (sizes := RELEASES.get(first.reader)) and len(clips) not in sizes:
        lines.append(f"  warning: this copy has {counted(len(clips), 'clip')}, but the published one has {sizes[0]}")
    return lines


def problems(clips: list[Clip]) -> list[str]:
    return [with_remedy(clip.clip_id, clip.problem) for clip in clips if clip.problem]
