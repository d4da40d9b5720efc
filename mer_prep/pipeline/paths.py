"""Where the workflow lives, and where it puts things."""

import re
from functools import cache
from pathlib import Path

from mer_cache._shared.hashes import digest

AFFECTS_RESULTS = False

RESULTS = Path("results")
STORE = RESULTS / ".store"
STATE = RESULTS / ".state"
NOTES = STATE / ".jobs"
RAW, SPOTTED = "raw", "spotted"
RESERVED = ["benchmarks", "bundles", "experiments", "logs", "reports"]


@cache
def workflow_folder() -> Path:
    """The folder of the Snakefile: inside the package once installed, beside it in a clone."""
    package = Path(__file__).resolve().parents[1]
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parent


def job_script() -> Path:
    return workflow_folder() / "workflow" / "scripts" / "run_job.py"


def raw_folder(dataset: str) -> Path:
    return RESULTS / dataset / RAW


def file_name(text: str) -> str:
    """A safe file name for any text. A short text of letters and digits is not changed."""
    if re.fullmatch(r"\w[\w.-]{0,59}", text):
        return text
    return re.sub(r"\W+", "_", text)[:40] + "-" + digest(text)[:10]
