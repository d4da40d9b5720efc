"""Readers: from a dataset on disk to its clips. They read sheets and folders, and open a video only for timestamps."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import ENDS, Clip, FaceChoice, Unit
from mer_prep.datasets.clocks import Clocks
from mer_prep.datasets.corrections import Corrections, apply_corrections, check_corrected, mark_excluded
from mer_prep.datasets.landmark_sources import find_landmarks
from mer_prep.datasets.numbering import list_frames, settle_frames
from mer_prep.datasets.readers import casme, casme2, casme3, casme_sq, dfme, fourdme, manifest, mmew, samm, smic, smic_e
from mer_prep.datasets.readers.long import ANNOTATED, read_events
from mer_prep.datasets.synthetic import MARKER
from mer_prep.datasets.times import settle_times

READERS: dict[str, Callable[..., list[Clip]]] = {
    "casme": casme.read,
    "casme2": casme2.read,
    "casme_sq": casme_sq.read,
    "casme3": casme3.read,
    "dfme": dfme.read,
    "4dme": fourdme.read,
    "mmew": mmew.read,
    "samm": samm.read,
    "smic": smic.read,
    "smic_vis": partial(smic.read, camera="vis"),
    "smic_nir": partial(smic.read, camera="nir"),
    "smic_e": smic_e.read,
    "smic_e_vis": partial(smic_e.read, camera="vis"),
    "smic_e_nir": partial(smic_e.read, camera="nir"),
    "manifest": manifest.read,
}

# The number of clips in each known release.
RELEASES = {
    "casme2": (255,),
    "casme_sq": (57,),
    "casme3": (860, 921),
    "dfme": (2629, 1856, 474, 299),  # all that is public, and its training set and two test sets
    "4dme": (267,),
    "mmew": (300,),
    "samm": (159,),
    "smic": (164,),
    "smic_vis": (71,),
    "smic_nir": (71,),
    "smic_e": (157,),
    "smic_e_vis": (71,),
    "smic_e_nir": (71,),
    "casme_sq_long_annotated": (357,),
    "casme3_long_annotated": (4206,),
    "samm_long_annotated": (502,),
    "smic_e_long_annotated": (167,),
}


def read_dataset(
    name: str,
    reader: str,
    root: Path,
    sheet: Path | None = None,
    landmarks: Path | None = None,
    exclude: Sequence[str] = (),
    cropped: bool = False,
    face: FaceChoice | None = None,
    corrections: Corrections | None = None,
    unit: Unit | None = None,
    clocks: Clocks | None = None,
) -> list[Clip]:
    """Every clip of a dataset. One that cannot be processed has a `problem`; a wrong sheet raises."""
    options = {key: value for key, value in {"cropped": cropped, "unit": unit}.items() if value}
    read = partial(read_events, reader) if reader in ANNOTATED else READERS[reader]
    clips = read(root, sheet, **options)
    if not clips:
        raise InputError(f"{sheet or root} has no clips. Check that the sheet has rows below its header.")
    if repeated := [key for key, count in Counter(clip.name for clip in clips).items() if count > 1]:
        raise InputError(f"{clips[0].sheet} lists {repeated[0]} more than once. Give each clip its own name.")
    synthetic = (root / MARKER).exists()
    clocks = clocks or Clocks()
    for clip in clips:
        clip.dataset, clip.reader, clip.synthetic = name, reader, synthetic
        clip.corpus = None if reader == "manifest" else clip.corpus or reader
        clip.face = clip.face or face
    mark_excluded(clips, exclude)
    settle_times(clips, clocks)
    apply_corrections(clips, corrections or {})
    for clip in clips:
        if landmarks and not clip.landmarks and "landmarks" not in clip.corrected:
            find_landmarks(clip, landmarks)
        if clip.usable and clip.lacks:
            clip.problem = next(iter(clip.lacks.values()))
    if reader == "manifest":
        manifest.check_spans(clips)
    settle_clips(clips, clocks)
    return clips


def settle_clips(clips: Sequence[Clip], clocks: Clocks) -> None:
    """Match their frame numbers to what is on disk."""
    listing = lru_cache(16)(list_frames)
    for clip in clips:
        if clip.usable:
            wanted = {end: getattr(clip, end) for end in ENDS}
            try:
                settle_frames(clip, listing)
                check_corrected(clip, wanted, clocks)
            except (InputError, OSError) as error:
                clip.problem = str(error)
