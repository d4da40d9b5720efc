"""The clips of long recordings: one for each event that was spotted."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mer_prep.datasets.clips import ENDS, Clip
from mer_prep.datasets.clocks import Clocks
from mer_prep.datasets.corrections import Corrections, apply_corrections, mark_excluded
from mer_prep.datasets.numbering import list_frames
from mer_prep.datasets.readers import settle_clips
from mer_prep.datasets.recordings import EventType, Recording
from mer_prep.spotting.results.stored import Found, clip_name
from mer_prep.spotting.scoring import Interval, hits

KEPT = ("onset_s", "apex_s", "offset_s", "type", "score")  # of an event, as columns of its clip


def whole_clips(dataset: str, recordings: Sequence[Recording], exclude: Sequence[str]) -> list[Clip]:
    """Each recording as one clip, which has its problem, or is excluded with its subject or as `subject/recording`."""
    clips = [_whole(dataset, recording) for recording in recordings]
    mark_excluded(clips, [entry for entry in exclude if _names_any(entry, clips)])
    return clips


def to_spot(dataset: str, recordings: Sequence[Recording], exclude: Sequence[str]) -> list[Recording]:
    wholes = whole_clips(dataset, recordings, exclude)
    return [recording for recording, whole in zip(recordings, wholes, strict=True) if whole.usable]


def read_spotted(
    dataset: str,
    recordings: Sequence[Recording],
    found: Mapping[str, Found | None],
    kind: EventType | None,
    exclude: Sequence[str],
    corrections: Corrections,
) -> list[Clip]:
    """The events of one `kind`, or all. A recording that is excluded or has a problem is listed as one clip.

    `found` has None for a recording that is still to be spotted. Its first two frames stand in for its events.
    """
    clips, wholes = [], whole_clips(dataset, recordings, exclude)
    for recording, whole in zip(recordings, wholes, strict=True):
        if not whole.usable:
            clips.append(whole)
        elif (spotted := found[recording.name]) is None:
            numbers = list(list_frames(whole.path)) if whole.path and whole.path.is_dir() else [0, 1]
            clips.append(replace(whole, onset=numbers[0], offset=numbers[:2][-1]))
        elif spotted.problem:
            clips.append(replace(whole, problem=spotted.problem))
        else:
            clips += (c for c in _events(dataset, recording, spotted) if kind in (None, c.own_columns["type"]))
    if clips and None not in found.values():
        mark_excluded(clips, [entry for entry in exclude if not _names_any(entry, wholes)])
        apply_corrections(clips, corrections)
    settle_clips(clips, Clocks())
    return clips


def _events(dataset: str, recording: Recording, found: Found) -> list[Clip]:
    """A clip that hits an annotated event has its label and units. The units that were read are no annotation."""
    clips = [_whole(dataset, recording) for _ in found.events]
    for clip, event in zip(clips, found.events, strict=True):
        clip.clip, clip.face = clip_name(recording.name, event), event["face"]
        clip.onset, clip.apex, clip.offset = (event[end] for end in ENDS)
        if event["unread"]:  # and so no stage could process it
            clip.excluded = "the face could not be followed from its onset to its apex"
        clip.own_columns = {"recording": recording.name, "spotted_aus": event["aus"]} | {k: event[k] for k in KEPT}
    spotted = [Interval("", event["onset"], event["offset"]) for event in found.events]
    true = [Interval("", event.onset, event.offset) for event in recording.events]
    # The annotation that overlaps most comes last.
    for annotated, hit, _ in sorted(hits(spotted, true), key=lambda hit: hit[2]):
        annotation, clip = recording.events[annotated], clips[hit]
        clip.label, clip.aus, clip.objective = annotation.label, annotation.aus, annotation.objective
    return clips


def _whole(dataset: str, recording: Recording) -> Clip:
    clip = Clip(recording.subject, recording.name, recording.path, fps=recording.fps, problem=recording.problem)
    return replace(clip, dataset=dataset, corpus=recording.corpus, sheet=recording.sheet)


def _names_any(entry: str, clips: Sequence[Clip]) -> bool:
    name = unicodedata.normalize("NFC", entry)
    return any(name in (c.subject, c.name, c.clip_id, f"{c.dataset}/{c.subject}") for c in clips)
