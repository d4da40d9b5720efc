"""`mer-prep run`: Snakemake, with our Snakefile and profiles, in any folder."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from mer_prep.pipeline.paths import workflow_folder


def run(arguments: list[str]) -> None:
    import_module("snakemake")
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--workflow-profile", default="default")
    known, rest = parser.parse_known_args(arguments)
    options = [
        "--snakefile",
        str(workflow_folder() / "Snakefile"),
        "--workflow-profile",
        _profile(known.workflow_profile),
    ]
    # -P: a file in the working folder must not stand in for a library.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *options, *rest])


def _profile(name: str) -> str:
    """Snakemake would take any file or folder of that name for the profile, such as a `slurm` that holds logs."""
    folders = (Path(name), Path("profiles", name), workflow_folder() / "profiles" / name)
    found = (folder for folder in folders if any(folder.glob("config*.yaml")) or any(folder.glob("profile*.yaml")))
    return str(next(found, name))
