"""The largest input that is accepted."""

from mer_prep.errors import InputError

MAX_SIDE = 8192
MAX_FRAMES = 3000


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"the clip has more than {MAX_FRAMES} frames. Give it an onset and an offset.")
