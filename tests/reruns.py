"""Run a project again and again, and see which jobs each run does."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import yaml
from helpers import REPO, edit_sheet, snakemake

from mer_cache import open_bundle

RESULTS = ("bundles/", "experiments/", "reports/")
# Previews and reports are almost half of the jobs of a run. A test that does not read them asks for these targets.
BUNDLE, EXPERIMENT = "results/bundles/mine", "results/experiments/base"
# All forks of one process order their sets alike. A first run with this `env` shows a digest that depends on the order.
NEW_PROCESS = {"PYTHONHASHSEED": "random"}


def computed_in(folder):
    """The features that were computed, according to the logs, with the names that `jobs` gives them."""
    text = "".join(log.read_text() for log in (folder / "results/logs").rglob("*.log"))
    found = re.findall(r"^([\w.-]+), \d+ of \d+: (\w+)/(\w+)/", text, re.MULTILINE)
    return {f"{dataset}/{feature}/{subject}" for feature, dataset, subject in found}


def to_make(printed):
    """The items of the list of work that a run prints before it starts."""
    lines = printed.partition("To make:\n")[2].splitlines()
    return [line.strip() for line in takewhile(lambda line: line.startswith("  "), lines)]


def ending(printed):
    """The last paragraph that a run prints, which is its summary."""
    return printed.rpartition("\n\n")[2]


def errors(printed):
    """The errors in a run's summary."""
    return [line.removeprefix("error: ") for line in ending(printed).splitlines() if line.startswith("error: ")]


def stored(folder, stage, subject):
    """The working files of a stage."""
    return sorted(folder.glob(f"results/.store/{stage}/*/{subject}.h5"))


def jobs(features, subjects="s01 s02"):
    return {f"mine/{feature}/{subject}" for feature in features.split() for subject in subjects.split()}


@dataclass
class Finished:
    """A project whose run has ended, with a copy of the code to edit."""

    folder: Path
    config: dict
    printed: str = ""

    @property
    def code(self):
        return self.folder / "code"

    def rerun(self, *arguments, env=None):
        """Run the workflow, and return the features that it computed and the results that it made."""
        logs = self.folder / "results/logs"
        shutil.rmtree(logs, ignore_errors=True)
        self.printed = snakemake(self.folder, self.config, *arguments, code=self.code, env=env)
        results = {str(log.relative_to(logs).with_suffix("")) for log in logs.rglob("*.log")}
        return computed_in(self.folder) | {name for name in results if name.startswith(RESULTS)}

    def planned(self, *arguments):
        """What `rerun` would return, from a dry run, which is much faster. A feature is named after its stage."""
        printed = snakemake(self.folder, self.config, "--dry-run", *arguments, code=self.code)
        logs = re.findall(r"log: results/logs/(\S+)\.log", printed)
        steps = (log.split("/")[:2] for log in logs if not log.startswith((*RESULTS, "preview/")))
        features = {f"mine/{rule.replace('crop', 'faces')}/{subject}" for rule, subject in steps}
        return features | {log for log in logs if log.startswith(RESULTS)}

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


def install(target, copy=shutil.copy2):
    """Copy the code. Its compiled files stay valid only if `copy` keeps the modification times."""
    for name in ("mer_prep", "mer_cache", "mer_train", "workflow", "envs", "profiles"):
        shutil.copytree(REPO / name, target / name, copy_function=copy)
    for name in ("Snakefile", "config.yaml"):
        copy(REPO / name, target / name)


@contextmanager
def running(folder, config, *arguments, **options):
    """Start a run in its own process group, and kill the whole group at the end."""
    (folder / "my.yaml").write_text(yaml.safe_dump(config))
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        REPO / "Snakefile",
        *arguments,
        "--cores=1",
        "--configfile=my.yaml",
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(process, happened):
    while not happened():
        assert process.poll() is None, "the run ended before the moment to kill it"
        time.sleep(0.005)
