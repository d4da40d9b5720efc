"""The error that knows which frame it is about."""

from mer_cache._shared.errors import InputError

AFFECTS_RESULTS = False


class FrameError(InputError):
    """One frame of a clip cannot be used. The report of a failed run shows the frame with this number."""

    def __init__(self, message: str, frame: int | None = None) -> None:
        super().__init__(message)
        self.frame = frame


def frame_of(error: InputError) -> int | None:
    return error.frame if isinstance(error, FrameError) else None
