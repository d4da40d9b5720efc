"""Run a project again and again, and see which jobs each run took."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from helpers import REPO, edit_sheet, snakemake

from mer_cache import open_bundle


def jobs(features, subjects="s01 s02"):
    return {f"mine/{feature}/{subject}" for feature in features.split() for subject in subjects.split()}


@dataclass
class Finished:
    """A project whose run has ended, with a copy of the code to edit."""

    folder: Path
    config: dict

    @property
    def code(self):
        return self.folder / "code"

    def rerun(self, *arguments):
        """Run the workflow, and return the jobs that it ran."""
        logs = self.folder / "results/logs"
        shutil.rmtree(logs, ignore_errors=True)
        snakemake(self.folder, self.config, *arguments, code=self.code)
        return {str(log.relative_to(logs).with_suffix("")) for log in logs.rglob("*.log")}

    def edit_code(self, name, old, new):
        text = (self.code / name).read_text()
        assert old in text
        (self.code / name).write_text(text.replace(old, new, 1))

    def edit_rows(self, change):
        edit_sheet(self.folder / "videos/clips.csv", change)

    def frames(self, clip):
        return sorted((self.folder / "videos" / clip).iterdir(), key=lambda path: int(path.stem))

    def bundle(self):
        return open_bundle(self.folder / "results/bundles/mine")


def install(target):
    for name in ("mer_prep", "mer_cache", "mer_train", "workflow", "envs", "profiles"):
        shutil.copytree(REPO / name, target / name, copy_function=shutil.copyfile)
    for name in ("Snakefile", "config.yaml"):
        shutil.copyfile(REPO / name, target / name)
