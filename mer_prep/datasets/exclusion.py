"""How a user goes on without a clip."""

import json

AFFECTS_RESULTS = False


def with_remedy(clip_id: str, cause: object) -> str:
    """Why a clip cannot be processed, and how to go on without it."""
    dataset, name = clip_id.split("/", 1)
    quoted = json.dumps(name, ensure_ascii=False)  # as YAML reads it, whatever the name holds
    return f"{clip_id}: {cause} To go on without it, add {quoted} to datasets.{dataset}.exclude."
