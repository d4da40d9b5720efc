"""The largest input that is accepted."""

from pathlib import Path

from mer_cache._shared.errors import InputError

AFFECTS_RESULTS = False

MAX_SIDE = 8192
MAX_FRAMES = 3000
MAX_TABLE_BYTES = 50_000_000  # of a sheet, or of landmarks as text


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"the clip has more than {MAX_FRAMES} frames. Give it an onset and an offset.")


def check_side(file: object, side: int) -> None:
    if side > MAX_SIDE:
        raise InputError(f"{file} is larger than the limit of {MAX_SIDE} pixels per side. Scale it down.")


def check_table_size(path: Path) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB. Keep only the rows that are needed.")
