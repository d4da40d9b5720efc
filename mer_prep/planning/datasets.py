"""Read the datasets of a configuration, and say what was found."""

from collections import Counter

from mer_prep.clips import Clip
from mer_prep.config import Config
from mer_prep.errors import InputError, with_remedy


def read_clips(config: Config, name: str) -> list[Clip]:
    try:
        return config.datasets[name].read(name)
    except (InputError, OSError) as error:
        raise InputError(f"datasets.{name}: {error}") from error


def summary(name: str, clips: list[Clip]) -> list[str]:
    usable = [clip for clip in clips if clip.usable]
    labels = Counter(clip.label or "(no label)" for clip in usable)
    estimated = sum(clip.apex is None for clip in usable)
    return [
        f"{name}: {len(usable)} clips, {len({c.subject for c in usable})} subjects, {estimated} with no apex given",
        *(["  " + ", ".join(f"{label} {count}" for label, count in labels.most_common())] if usable else []),
        *(f"  repaired {clip.name}: {'; '.join(clip.repairs)}" for clip in usable if clip.repairs),
        *(f"  excluded {clip.name}" for clip in clips if clip.excluded),
    ]


def problems(clips: list[Clip]) -> list[str]:
    return [with_remedy(clip.clip_id, clip.problem) for clip in clips if clip.problem]
