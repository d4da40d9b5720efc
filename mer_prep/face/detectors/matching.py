"""Which of a file's rows, or of a folder's files, belongs to a clip's onset. An ambiguous case is refused."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mer_cache._shared.errors import InputError

LOST_AT_THE_END = 2  # some decoders drop this many frames at the end of a video


class Numbers(NamedTuple):
    """The frame numbers of some files or rows."""

    first: int
    last: int
    size: int
    timed: bool = False  # The files are named by time, and the numbers only give their order.


@dataclass
class Place:
    """Where a clip lies in its video or its folder of frames. The onset is at `position` among all the frames."""

    onset: int
    offset: int | None
    position: int
    video: Path | None = None
    length: int | None = None  # of a clip in a folder
    folder: Sequence[int] | None = None  # its `Numbers`
    stem: str | None = None  # of the onset's file
    text_ranks: Sequence[int | None] = (None, None)  # of that file in the order of text: in the clip, and in the folder
    source: Sequence[str] = ()  # the end of the video's or the folder's path
    moved: bool = False  # The onset was corrected, and the landmarks were not.

    @cached_property
    def total(self) -> int:
        """The number of frames in the folder or the video. Some videos must be decoded for it."""
        if self.folder:
            return self.folder[2]
        from mer_prep.video.decoding import decode_from
        from mer_prep.video.packets import index_of

        assert self.video
        if not (index := index_of(self.video)).whole:
            try:
                for _ in decode_from(index, 0, 0):
                    pass
            except InputError:
                if not index.promised:  # If the file is only truncated, other tools stop at the same frame.
                    raise
        return len(index.order)

    @property
    def span(self) -> int:
        """The number of frames in the clip."""
        return self.length or (self.total if self.offset is None else self.offset + 1) - self.onset

    def is_span(self, count: int) -> bool:
        """Whether this many rows are taken to be the clip's own frames."""
        return count == self.span and not self.moved

    @property
    def sizes(self) -> str:
        clip = "the clip's onset was corrected" if self.moved else f"the clip has {self.span} frames"
        return f"{clip} and its {'video' if self.video else 'folder'} has {self.total}{' frames' * self.moved}"


def row_of(count: int, place: Place, where: object) -> int:
    """The onset's row among `count` faces that have no frame numbers."""
    if count == 1 or place.is_span(count):
        return 0
    if count != place.total:
        raise InputError(
            f"{where} holds {count} faces, but {place.sizes}, so its rows cannot be matched to frames. "
            "Give only the onset's landmarks, or give a row for every frame, with NaN where no face was found."
        )
    return place.position


def number_of(numbers: Numbers, namesake: int | None, place: Place, where: object) -> int:
    """The onset's number among files or rows that may count from 0, from 1, or as the frames do.

    `namesake` is the number of the file that is named like the onset's.
    """
    first, last, size, timed = numbers
    if not (timed or place.moved) and (first, last) == (place.onset, place.offset):
        return place.onset
    counted = None
    if first in (0, 1) and size == last - first + 1 and (place.is_span(size) or size == place.total):
        counted = first + (0 if place.is_span(size) else place.position)
    if place.folder:
        if not (timed or place.folder[3]) and (first, last) == tuple(place.folder[:2]):
            return place.onset
        if namesake is not None and (timed or counted in (None, namesake)):
            return namesake
        if namesake is None and counted is not None and not (timed and place.folder[3]):
            return counted
    elif counted is not None:
        return counted
    elif not timed and first == 0 and 0 <= place.total - 1 - last <= LOST_AT_THE_END:
        return place.onset
    elif (
        not timed
        and first > 0
        and (last == place.total or (first - 1 == place.onset and place.is_span(last - first + 1)))
    ):
        return place.onset + 1
    remedy = "Name each file like its image." if place.folder else "Give landmarks for every frame, or only the onset."
    raise InputError(
        f"{where} has landmarks for {size} frame{'s' * (size != 1)}, numbered {first} to {last}, but {place.sizes}, "
        f"so it is not clear which belong to the onset, frame {place.onset}. {remedy}"
    )


def index_in_video(indices: Iterable[int], place: Place, where: object) -> int:
    """The onset's index, where a tool has given the frames of a video these `indices`. All count from 0.

    That video is the clip's, or the clip cut out of it, or the one whose frames the clip's folder holds.
    """
    indices = sorted(set(indices))
    first, last = indices[0], indices[-1]
    if place.is_span(last + 1) and (first == 0 or place.folder):
        return 0
    if place.folder:
        clear = last + 1 == place.total
    else:
        # A table that starts at the first frame and stops early may be from a shorter cut or another frame rate.
        step = max((later - earlier for earlier, later in pairwise(indices)), default=1)
        clear = last < place.total and (first > 0 or last + step + LOST_AT_THE_END >= place.total)
        clear = clear or last == place.onset == 0
    if not clear:
        raise InputError(
            f"{where} covers {last + 1} frame{'s' * (last != 0)}, but {place.sizes}, "
            "so its rows cannot be matched to frames. "
            "Run the tool on the clip's own video or folder, and keep all its rows."
        )
    return place.position


def index_in_folder(last: int, place: Place, where: object) -> int:
    """The onset's index, from 0, where OpenFace has numbered a folder's images up to `last`, from 0 too."""
    if not place.folder:
        raise InputError(
            f"{where} was made from a folder of images, whose order it does not record, but the clip is in a video. "
            "Run OpenFace on the video, or give that folder as the clip's path."
        )
    for fits, rank in zip((place.is_span(last + 1), last + 1 == place.total), place.text_ranks, strict=True):
        if fits and rank is not None:
            return rank
    raise InputError(
        f"{where} covers {last + 1} images, but {place.sizes}, so its rows cannot be matched to frames. "
        "Run OpenFace on a folder that holds only the frames, as .jpg, .png or .bmp, and keep all its rows."
    )
