"""What the commands print: progress, causes of failure, help and version."""

import fcntl
import io
import logging
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
import time
import tomllib
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import yaml
from helpers import REPO, snakemake
from snakemake.cli import get_argument_parser
from snakemake_interface_logger_plugins.common import LogEvent

import mer_cache.cli
import mer_prep.cli
import mer_train.cli
from mer_cache._shared.command_line import logging_to
from mer_prep.cli.run import DIRECT
from mer_prep.cli.run.display import Display, Lines
from mer_prep.cli.run.listener import Listener
from mer_prep.cli.run.progress import Progress
from mer_prep.datasets.exclusion import with_remedy
from mer_prep.pipeline import summary
from mer_prep.pipeline.failure_report import FailureReport
from mer_prep.pipeline.jobs import Result, Spot, marker
from mer_prep.pipeline.notes import SEE_LOG
from mer_prep.pipeline.paths import NOTES
from mer_prep.pipeline.publishing import publish
from mer_prep.spotting.progress import showing_progress
from mer_train.progress import fold_progress

RUN = [sys.executable, "-P", "-c", "from mer_prep.cli import main; main()", "run"]
TARGET = "results/bundles/mine"
# A stage without a parent needs no other job. At its third clip, this one waits for as long as a file `wait` exists.
STAGE = """
import os, signal, time
from pathlib import Path
import numpy as np
from mer_prep import Stage


class Waiting(Stage):
    inputs = {}
    axes = ("x",)

    def compute(self, item):
        if "clip03" in item.name:
            if Path("stubborn").exists():
                signal.signal(signal.SIGINT, signal.SIG_IGN)
            Path(f"{os.getpid()}.pid").touch()
            while Path("wait").exists():
                time.sleep(0.05)
        return {"data": np.zeros(2, np.float32)}
"""


@pytest.fixture
def folder(project):
    config = {
        "datasets": {"mine": {"reader": "manifest", "root": "videos", "sheet": "videos/clips.csv"}},
        "features": {"zeros": {"stage": "own:Waiting"}},
        "bundles": {"mine": {"datasets": ["mine"], "features": ["zeros"]}},
    }
    (project / "my.yaml").write_text(yaml.safe_dump(config))
    (project / "own.py").write_text(STAGE)
    return project


def run(folder, *words):
    return subprocess.run([*RUN, *words, "--configfile", "my.yaml"], cwd=folder, capture_output=True, text=True)


@contextmanager
def waiting_run(folder, **options):
    """A run whose job has reached the clip at which it waits, and that job's process."""
    (folder / "wait").touch()
    command = [*RUN, TARGET, "--cores=1", "--configfile=my.yaml"]
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **options) as process:
        try:
            while not (files := list(folder.glob("*.pid"))):
                assert process.poll() is None
                time.sleep(0.05)
            yield process, psutil.Process(int(files[0].stem))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def write_page(output):
    Path(output).write_text("The page of an earlier failure.")


def has_ended(job):
    return not job.is_running() or job.status() == psutil.STATUS_ZOMBIE


def test_a_run_is_short_and_a_later_failure_starts_with_its_cause(folder):
    first = run(folder, TARGET, "--cores=1")
    assert first.returncode == 0
    assert f"To make:\n  zeros of mine: 2 subjects\n  {TARGET}\n" in first.stderr
    assert f"bundle: {TARGET}\n  zeros of 6 clips" in first.stdout
    assert len((first.stderr + first.stdout).splitlines()) < 20
    assert not re.search(r"[\x00-\x09\x0b-\x1f]|jobid", first.stderr + first.stdout)
    log = (folder / re.search(r"log: (\S+)", first.stderr)[1]).read_text()
    assert all(words in log for words in ("workflow specific profile", "rule bundle:", "(100%) done", "zeros of 6"))

    again = run(folder, TARGET, "--verbose")
    assert "Building DAG" in again.stderr
    assert f"Nothing to be done.\nbundle: {TARGET}\n" in again.stdout

    (folder / "own.py").write_text(STAGE.replace("np.zeros(2, np.float32)", "1 / 0"))
    failed = run(folder, TARGET, "--cores=2")
    cause, *rest = failed.stderr.partition("\n\n")[2].splitlines()
    assert (failed.returncode, failed.stdout, failed.stderr.count("ZeroDivisionError")) == (1, "", 1)
    assert re.match(r"error: zeros of mine \(s01\), zeros of mine \(s02\): ZeroDivisionError", cause)
    assert "Traceback" in (folder / cause.split()[-1]).read_text()
    assert rest[-2] == f"out of date: {TARGET} is from an earlier run"
    assert "Error in rule" in (folder / rest[-1].removeprefix("log: ")).read_text()


def test_a_terminal_counts_the_clips_inside_a_job_and_ctrl_c_stops_it(folder):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    screen = []

    def read():
        with suppress(OSError):  # the end of a terminal's output
            screen.append(os.read(ours, 1 << 16))
            return True

    def text():
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", b"".join(screen).decode(errors="replace"))

    with waiting_run(folder, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **options) as (process, job):
        os.close(theirs)
        while not re.search(r"\[0:\d\d:\d\d\] 0 of 2 jobs done\s+zeros of mine .* 2 of 6 clips", text()):
            assert read() and len(screen) < 2000, text()
        os.write(ours, b"\x03")
        while read():
            pass
        assert (process.wait(), has_ended(job)) == (130, True)
    os.close(ours)
    assert text().splitlines()[-1].startswith("Stopped. ")
    assert "error" not in text()


def test_a_second_run_is_refused_and_sigterm_ends_even_a_job_that_ignores_interrupts(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "stubborn").touch()
    with waiting_run(folder, stderr=subprocess.PIPE, text=True) as (process, job):
        page = FailureReport([Path("my.yaml")]).path
        publish(page, "", f"{__name__}:write_page", {}, {})
        notes = {file: file.read_bytes() for file in NOTES.iterdir()}
        second = run(folder, TARGET, "--cores=2")  # which divides the subjects in another way
        assert notes and notes == {file: file.read_bytes() for file in NOTES.iterdir()}
        assert second.returncode == 1 and page.exists()
        assert re.fullmatch(r"error: this folder is locked .* --unlock\.\nlog: \S+\n", second.stderr)
        # The system may deliver a signal to any thread. Linux prefers the thread whose number is given.
        os.kill(psutil.Process(process.pid).threads()[1].id, signal.SIGTERM)
        assert process.communicate()[1].splitlines()[-1].startswith("Stopped. ")
        assert (process.returncode, has_ended(job)) == (143, True)
    assert not list(folder.glob(".snakemake/locks/*"))


def test_runs_with_different_targets_can_share_a_folder(folder):
    with waiting_run(folder, stderr=subprocess.PIPE, text=True) as (process, _):
        other = {"datasets": {"demo": {"subjects": 1, "clips": 1, "frames": 5}}}
        assert "synthesize: results/demo/raw/s01" in snakemake(folder, other, "results/demo/raw/s01")
        (folder / "wait").unlink()
        assert "error" not in process.communicate()[1]
        assert process.returncode == 0
    assert not list((folder / NOTES).iterdir())


def test_a_graph_has_the_standard_output_to_itself_and_a_warning_comes_once(folder):
    config = yaml.safe_load((folder / "my.yaml").read_text())
    config["datasets"]["mine"]["corrections"] = {"s01/clip01": {"label": "happyness"}}
    (folder / "my.yaml").write_text(yaml.safe_dump(config))
    graph = run(folder, TARGET, "--rulegraph")
    assert graph.stdout.startswith("digraph") and graph.stdout.rstrip().endswith("}")
    assert graph.stderr.count("Did you mean 'happiness'?") == 1


def test_a_dry_run_lists_the_work_and_no_job(folder):
    dry = run(folder, "-n", "--until", "bundle")
    assert (dry.returncode, dry.stderr) == (0, "")
    assert f"To make:\n  zeros of mine: 2 subjects\n  {TARGET}\nlog: " in dry.stdout
    assert "jobid" not in dry.stdout and not (folder / TARGET).exists()


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--cors 2", 2, "unrecognized arguments: --cors"),
        ("--configfile lost.yaml", 1, "lost.yaml cannot be read"),
        ("--configfile bad.yaml", 1, "bad.yaml is not valid YAML at line 1: .* indentation"),
        ("bad.yaml", 1, "bad.yaml is not a result.* --configfile"),
        ("--workflow-profile=slrum", 1, "no workflow profile 'slrum'"),
    ],
)
def test_a_bad_argument_gives_one_line(tmp_path, monkeypatch, capsys, words, status, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [])
    Path("bad.yaml").write_text("datasets: {")
    with pytest.raises(SystemExit) as ending:
        mer_prep.cli.main(["run", *words.split()])
    code = ending.value.code
    printed, code = (f"{code}\n", 1) if isinstance(code, str) else (capsys.readouterr().err, code)
    assert code == status
    assert re.fullmatch(f"error: .*{cause}.*\n", printed)


def test_snakemake_has_the_options_that_keep_the_terminal():
    assert set(DIRECT.split()) <= vars(get_argument_parser().parse_args([])).keys()


def experiment(name):
    path = Path("results/experiments", name)
    return Result(rule="experiment", output=marker(path), path=path, digest="", function="", arguments={}, watched={})


def test_an_executors_message_is_a_cause_unless_a_retry_succeeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    progress = Progress()
    progress.expect({number: [experiment(name)] for number, name in enumerate("abcd")})
    listener = Listener(Display(io.StringIO(), progress), progress, SimpleNamespace(signal=0, renew=int), "")
    Path("d.log").write_text("bash: line 1: python: command not found\n")
    for number in range(4):
        message = f"SLURM sbatch failed. The error message was 'Invalid partition'.\n    sbatch call: {number}"
        fields = {"jobid": number, "rule_msg": None if number == 3 else message, "log": ["d.log"]}
        listener.handle(logging.makeLogRecord({"event": LogEvent.JOB_ERROR, **fields}))
    listener.handle(logging.makeLogRecord({"event": LogEvent.JOB_FINISHED, "job_id": 1}))
    assert summary.errors(listener.causes()) == [
        "error: results/experiments/a, results/experiments/c: SLURM sbatch failed. "
        "The error message was 'Invalid partition'.",
        f"error: results/experiments/d: bash: line 1: python: command not found.{SEE_LOG}d.log",
    ]


def test_hundreds_of_failed_clips_do_not_hide_a_rare_cause():
    common = [with_remedy(f"d/s{n % 20}/c{n}", f"no face was found in frame {n}.") for n in range(300)]
    rare = with_remedy("d/s9/odd", "img7.jpg is cut off.")
    lines = summary.errors([*common, rare, *common])
    assert lines == [
        f"error: {common[0]}",
        "  and 299 more of this kind: d/s1/c1, d/s2/c2, d/s3/c3 and 296 more",
        f"error: {rare}",
        "There are 301 errors in all. The log lists each of them.",
    ]


def test_a_cause_of_several_lines_stays_with_its_clip():
    note = "\n".join(with_remedy(f"d/s/{clip}", "it is bad.\nCopy it.") for clip in "ab")
    assert summary.errors(note.splitlines()) == [
        f'error: d/s/{clip}: it is bad. Copy it. To go on without it, add "s/{clip}" to datasets.d.exclude.'
        for clip in "ab"
    ]


def test_a_pipe_gets_few_lines_with_the_folds_and_frames_that_jobs_log(tmp_path, monkeypatch):
    with logging_to(logging.FileHandler(tmp_path / "folds"), "mer_train"), fold_progress(26, 2) as advance:
        advance(1)
    with logging_to(logging.FileHandler(tmp_path / "frames"), "mer_prep"), showing_progress("talks/a") as advance:
        advance(1200, 9000)
    spot = Spot(rule="spot", output=Path(), name="a", dataset="talks", arguments={}, tried=False)
    progress, stream = Progress(), io.StringIO()
    progress.expect({1: [experiment("x")], 2: [spot]})
    progress.start(1, [tmp_path / "folds"])
    progress.start(2, [tmp_path / "frames"])
    assert [row.fraction for row in progress.rows()] == [3 / 26, 0, 1200 / 9000]
    display = Lines(stream, progress)
    for second in range(3600):
        monkeypatch.setattr(Progress, "seconds", second)
        display.tick()
    lines = stream.getvalue().splitlines()
    assert 5 < len(lines) < 15
    assert lines[0].startswith("[0:00:30] 0 of 2 jobs done; results/experiments/x: fold 3 of 26, about ")
    assert lines[0].endswith("talks/a: 1,200 of 9,000 frames")


def printed_by(module, words, capsys):
    with suppress(SystemExit):
        module.main(words)
    return capsys.readouterr().out


@pytest.mark.parametrize("module", [mer_prep.cli, mer_cache.cli, mer_train.cli])
def test_every_command_has_the_version_and_explains_itself(module, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = module.__name__.split(".")[0].replace("_", "-")
    version = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["version"]
    commands = re.findall(r"^    (\w+) ", printed_by(module, ["--help"], capsys), re.MULTILINE)
    assert len(commands) >= 5
    for words in ([], *([command] for command in commands)):
        assert printed_by(module, [*words, "--version"], capsys) == f"{name} {version}\n"
        text = printed_by(module, [*words, "--help"], capsys)
        assert text.split("\n\n")[1].endswith("."), text  # the description
        assert not re.search(r"^  [\w-]+( [A-Z=_,:]+)?\n(?!   )", text, re.MULTILINE), text  # an option without help
        if words in (["run"], ["fetch"]):
            assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) < 80


def test_the_version_needs_no_extra(tmp_path):
    code = """
import sys
sys.modules.update(dict.fromkeys("snakemake pydantic yaml av python_calamine rich psutil tqdm cv2 scipy numba".split()))
import mer_cache.cli, mer_prep.cli, mer_train.cli
for module, words in (mer_cache.cli, []), (mer_train.cli, []), (mer_prep.cli, []), (mer_prep.cli, ["run"]):
    try:
        module.main([*words, "--version"])
    except SystemExit as ending:
        assert ending.code == 0, ending
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).count("mer-") == 4


def test_a_run_without_a_config_says_first_that_it_is_the_demo(tmp_path):
    command = [sys.executable, "-c", "from mer_prep.cli import main; main()", "run", "--dry-run"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert printed.startswith("No --configfile was given")
