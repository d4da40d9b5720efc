"""`mer-prep check`: what a config's datasets hold, and how much disk space its run needs."""

import shutil
import sys
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import UNKNOWN, count_people, identify, joins
from mer_cache._shared.plurals import counted
from mer_prep.cli.disk_space import estimate, size_text
from mer_prep.config.files import read_yaml
from mer_prep.config.load import load_config
from mer_prep.config.schema import Spotted
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.overview import overview, problems
from mer_prep.datasets.spotted import whole_clips
from mer_prep.pipeline.fingerprinting import fingerprinted
from mer_prep.pipeline.paths import RESULTS, STATE
from mer_prep.pipeline.plan import Plan
from mer_prep.spotting.request import source_of


def check(configfile: Path | None, out: Path | None) -> None:
    user = read_yaml(configfile) if configfile else {}
    plan, clips, wholes = Plan(load_config(user)), [], []
    for name in map(str, user.get("datasets") or plan.config.datasets):
        if isinstance(dataset := plan.config.datasets[name], Spotted):
            wholes += _recordings(name, dataset)
            continue
        _count_frames(plan.clips(name))
        print(*overview(name, fingerprinted(plan, name)), sep="\n")
        clips += plan.clips(name)
    if out and not clips:
        raise InputError("--out writes a table of clips, but spotted clips are known only after a run. Omit --out.")
    for name, bundle in plan.config.bundles.items():
        if len(bundle.datasets) > 1 and plan.datasets.keys() >= set(bundle.datasets):
            rows = identify([clip.row() for dataset in bundle.datasets for clip in plan.clips(dataset) if clip.usable])
            size = f"{counted(len(rows), 'clip')}, {counted(count_people(rows), 'subject')}"
            print(f"bundle {name}: {size}", *joins(rows), sep="\n  ")
    if STATE.is_dir():
        plan.hashes.save()
    if out:
        from mer_prep.cli.clip_table import write_clip_table

        write_clip_table(clips, out)
    for name, variants in plan.config.grids.items():
        print(f"grid {name}:", *(f"  {variant}" for variant in variants), sep="\n")
    if plan.config.targets and (clips or not wholes):
        working, bundles, unknown = estimate(plan)
        free = shutil.disk_usage(RESULTS if RESULTS.exists() else ".").free
        print(
            f"disk space: about {size_text(working + bundles)} for a run, of which {size_text(bundles)} for the "
            f"bundles and {size_text(working)} for working files and reports; {size_text(free)} are free",
            *(f"  the estimate does not include all of {name}, because its size is not known yet" for name in unknown),
            sep="\n",
        )
    if lines := problems(clips + wholes):
        sys.exit("\n".join(f"error: {line}" for line in lines))


def _recordings(name: str, dataset: Spotted) -> list[Clip]:
    """Say what there is to spot. Returns each recording as one clip, with its problem if it cannot be opened."""
    try:
        recordings = dataset.recordings()
    except (InputError, OSError) as error:
        raise InputError(f"datasets.{name}: {error}") from error
    wholes = whole_clips(name, recordings, dataset.exclude)
    for recording, whole in zip(recordings, wholes, strict=True):
        try:
            if whole.usable and isinstance(source := source_of(recording), Path):
                from mer_prep.video.packets import open_video

                open_video(source)[0].close()
        except (InputError, OSError) as error:
            whole.problem = str(error)
    usable = [recording for recording, whole in zip(recordings, wholes, strict=True) if whole.usable]
    subjects, events = {r.subject for r in usable} - {UNKNOWN}, sum(len(r.events) for r in usable)
    counts = [counted(len(subjects), "subject"), counted(events, "annotated event")]
    print(f"{name}: {counted(len(usable), 'recording')} to spot", *counts, sep=", ")
    print(*(f"  excluded {whole.name}\n" for whole in wholes if whole.excluded), sep="", end="")
    return wholes


def _count_frames(clips: list[Clip]) -> None:
    """Set the offset of each clip that lasts until the end of its video, or its problem, such as being too long."""
    for clip in (clip for clip in clips if clip.usable and clip.offset is None):
        try:
            from mer_prep.video.frames import Frames

            clip.offset = Frames(str(clip.path), clip.onset or 0, None).numbers[-1]
        except InputError as error:
            clip.problem = str(error)
        except ImportError:  # only the jobs' environments can decode
            print("The videos' lengths are not checked, because that requires the prep extra.")
            return
