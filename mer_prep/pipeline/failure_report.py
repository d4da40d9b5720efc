"""Write the report of a failed run, and remove it when the same config is run again.

The page is made by a process of its own, like a job. So it can use the libraries of a conda environment, and a
decoder that crashes on a damaged file cannot take the run's last lines with it.
"""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mer_prep.config.schema import Spotted, Synthetic
from mer_prep.datasets.clips import ENDS, Clip
from mer_prep.pipeline.failed_clips import Failure, take_failures
from mer_prep.pipeline.notes import SEE_LOG, read_note, write_spec
from mer_prep.pipeline.paths import RESULTS, file_name, job_script
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.publishing import read_receipt, state_file
from mer_prep.pipeline.summary import distinct

FOLDER = RESULTS / "reports" / "failures"
LONGEST = 300  # seconds that the run's last lines may have to wait for the page


class FailureReport:
    """Each config has its own page, so the run of one config never touches the page of another."""

    def __init__(self, configfiles: Sequence[Path]) -> None:
        files = [Path(file) for file in configfiles]
        self._config = " and ".join(file.name for file in files) or "the shipped config"
        self.path = FOLDER / f"{file_name('-'.join(file.stem for file in files) or 'default')}.html"
        self.lines: list[str] = []  # for the end of the run: the page's path, or why there is no page

    def remove(self) -> None:
        """A file that does not match our receipt is the user's, and stays."""
        if read_receipt(self.path).is_whole():
            self.path.unlink()

    def write(self, plan: Plan, causes: Sequence[str], environments: Iterable[Any]) -> None:
        """`causes` are all the run's errors, and `environments` are the conda environments that Snakemake has built."""
        try:
            fault = self._run(_python(environments), _contents(plan, causes) | {"config": self._config})
        except subprocess.TimeoutExpired:
            fault = f"it took more than {LONGEST} seconds."
        except Exception as error:  # The causes of the run's own failure must still be printed.
            fault = f"{type(error).__name__}: {error}"
        self.lines = [
            f"warning: the failure report was not written: {fault}" if fault else f"failure report: {self.path}"
        ]

    def _run(self, python: str, arguments: dict[str, Any]) -> str:
        """Returns the cause if the process fails."""
        output, log = state_file(self.path, ".done"), RESULTS / "logs" / f"{self.path.relative_to(RESULTS)}.log"
        function = "mer_prep.report.failures:write_failure_report"
        result = {"path": str(self.path), "digest": "", "function": function, "arguments": arguments, "watched": {}}
        write_spec(output, {"title": str(self.path), "result": result})
        log.parent.mkdir(parents=True, exist_ok=True)
        command = [python, "-I", str(job_script()), str(output), str(log)]
        with log.open("wb") as file:
            status = subprocess.run(command, stdout=file, stderr=file, timeout=LONGEST).returncode
        return (" ".join(read_note(output)) or f"its process has failed.{SEE_LOG}{log}") if status else ""


def _python(environments: Iterable[Any]) -> str:
    """Every run with conda has `light`, unless it stops while spotting in `torch`, which can also write the page."""
    built = {Path(environment.file.get_filename()).stem: environment for environment in environments}
    chosen = built.get("light") or next(iter(built.values()), None)
    return str(Path(chosen.address, "bin", "python")) if chosen else sys.executable


def _contents(plan: Plan, causes: Sequence[str]) -> dict[str, Any]:
    """The failed clips in the order of their datasets, and the causes that belong to no clip."""
    clips = [clip for clips in plan.datasets.values() for clip in clips]
    failures = [Failure(clip.clip_id, "", clip.problem) for clip in clips if clip.problem] + take_failures(causes)
    by_clip: dict[str, list[Failure]] = {}
    for failure in failures:
        by_clip.setdefault(failure.clip_id, []).append(failure)
    shown = {failure.line for failure in failures}
    return {
        "clips": [_described(plan, clip, by_clip[clip.clip_id]) for clip in clips if clip.clip_id in by_clip],
        "others": distinct(line for line in causes if line not in shown),
    }


def _described(plan: Plan, clip: Clip, failures: list[Failure]) -> dict[str, Any]:
    dataset = plan.config.datasets[clip.dataset]
    # Only a spotted event has columns. A whole recording can be excluded, but it has no values to correct.
    is_recording = isinstance(dataset, Spotted) and not clip.own_columns
    values = {key: getattr(clip, key) for key in ("clip_id", "dataset", "label", "aus", *ENDS)}
    values |= {} if isinstance(dataset, Synthetic) else {"face": clip.face}
    values |= {"path": clip.path and str(clip.path), "sheet": clip.sheet and str(clip.sheet)}
    return values | {"is_recording": is_recording, "failures": [failure._asdict() for failure in failures]}
