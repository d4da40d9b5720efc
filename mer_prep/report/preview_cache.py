"""Read the stored previews of all subjects."""

import json
from collections.abc import Iterable
from typing import Any

from mer_cache._shared.errors import InputError
from mer_prep.stages.records import Spec, WorkingFile


def read_previews(files: Iterable[Spec]) -> dict[str, Any]:
    """Each clip's entry, which is about 20 kB."""
    entries, problems = {}, []
    for spec in files:
        with WorkingFile(spec) as file:
            problems += file.about["problems"].values()
            for clip_id in file.about["clips"].keys() - file.about["problems"].keys():
                entries[clip_id] = json.loads(next(file.views(clip_id))[1]["data"])
    if problems:
        raise InputError("\n".join(problems))
    return entries
