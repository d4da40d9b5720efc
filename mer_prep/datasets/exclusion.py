"""Tell a user how to go on without a clip."""

import json

AFFECTS_RESULTS = False


def with_remedy(clip_id: str, cause: object) -> str:
    """Why a clip cannot be processed, and how to go on without it. A run's summary needs this on one line."""
    dataset, name = clip_id.split("/", 1)
    remedy = f"To go on without it, add {quoted(name)} to datasets.{dataset}.exclude."
    return " ".join(f"{clip_id}: {cause} {remedy}".splitlines())


def quoted(text: object) -> str:
    """Any text as a YAML string on one line. The jobs' conda environments have no YAML library."""
    # JSON leaves some characters as they are that YAML refuses, or reads as the end of a line.
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(str(text), ensure_ascii=False))
