"""`mer-prep spot`: find the events in recordings, with no config. Finished recordings are kept beside the outputs."""

import argparse
import gc
import json
import logging
import multiprocessing
import os
import signal
import sys
import traceback
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from mer_cache._shared.code_hash import OWN_ROOT, code_of
from mer_cache._shared.cores import usable_cores
from mer_cache._shared.errors import InputError
from mer_cache._shared.memory import keep_freed_memory
from mer_cache._shared.weights import DEFAULT_FOLDER, fetch
from mer_prep.cli.shared_folder import SharedFolder
from mer_prep.datasets.clips import FACE_CHOICES, parse_face
from mer_prep.datasets.own_recordings import find_recordings
from mer_prep.datasets.recordings import Recording
from mer_prep.pipeline.file_hashes import FileHashes, state_of
from mer_prep.pipeline.store import DIGITS, is_final
from mer_prep.spotting.events import LONGEST_MICRO
from mer_prep.spotting.progress import showing_progress
from mer_prep.spotting.request import Spotting, described
from mer_prep.spotting.results.outputs import EVENTS, PAGE, output_names, summary, write_outputs
from mer_prep.spotting.results.stored import NAME, Found, read_found, write_problem

STORE = ".store"
TYPES = f"An event is a movement of the face. A micro event lasts at most {LONGEST_MICRO} s; a macro event is longer."

log = logging.getLogger(__name__)

Work = tuple[str, Path, dict[str, Any]]  # a recording's name, its file in the store, and the stage's arguments


def spot(args: argparse.Namespace) -> None:
    spotting, out = _spotting(args), args.out
    recordings, folder = find_recordings(args.paths, args.fps), SharedFolder(out)
    if all(recording.problem for recording in recordings):
        raise InputError("\nerror: ".join(str(recording.problem) for recording in recordings))
    folder.check_replaceable(output_names([recording.name for recording in recordings]))
    files, due = _plan(recordings, spotting, out / STORE)
    if kept := sum(file not in due for file in files.values()):
        log.info("Recordings whose results from an earlier run are reused: %d of %d.", kept, len(recordings))
    _spot_all(list(due.values()), args.cores or usable_cores())

    spotted = [
        (described(r, files.get(r.name)), Found(r.problem) if r.problem else read_found(files[r.name]))
        for r in recordings
    ]
    if not all(found.problem for _, found in spotted):
        with folder.replacing() as new:
            write_outputs(spotted, new)
        places = f"Table of events: {out / EVENTS}", f"Report, to open in a browser: {out / PAGE}"
        print(*summary(spotted), TYPES, *places, sep="\n", flush=True)
    if errors := [f"error: {recording['name']}: {found.problem}" for recording, found in spotted if found.problem]:
        sys.exit("\n".join(errors))


def _spotting(args: argparse.Namespace) -> Spotting:
    if (face := args.face and parse_face(args.face)) is None and args.face:
        raise InputError(f"--face {args.face!r} is invalid. Give {FACE_CHOICES}, such as 320,240.")
    settings = {}
    for word in args.set:
        import yaml

        key, equals, text = word.partition("=")
        if not equals:
            raise InputError(f"--set {word!r} has no value. Give it as {word}=VALUE.")
        try:
            settings[key] = json.loads(json.dumps(yaml.safe_load(text), default=str))  # as a config would give it
        except yaml.YAMLError:
            settings[key] = text
    spotting = Spotting(args.weights or DEFAULT_FOLDER, face or None, args.method, settings)
    spotting.check()
    return spotting


def _plan(recordings: list[Recording], spotting: Spotting, store: Path) -> tuple[dict[str, Path], dict[Path, Work]]:
    """Each recording's file in the store, and the work for the missing files. Sets `problem` on invalid recordings."""
    if not all(weights.path.is_file() for weights in spotting.weights):
        log.info("Downloading the face models to %s. This is needed only once.", spotting.folder)
    models = [fetch(weights) for weights in spotting.weights]
    hashes = FileHashes(store / "contents.json")
    code = code_of(spotting.own_modules, memo=hashes.scans)
    # Our source counts as plain files. With `code_of`, each new output folder would cost 0.4 s of parsing.
    source = [file for package in ("mer_cache", "mer_prep") for file in sorted((OWN_ROOT / package).rglob("*.py"))]
    how = [code.digest, hashes.identify([source, models], {})]
    files, due = {}, dict[Path, Work]()
    for recording in (recording for recording in recordings if not recording.problem):
        try:
            digest, arguments = spotting.request(recording, hashes, how)
        except (InputError, OSError) as error:
            recording.problem = str(error)
            continue
        files[recording.name] = file = store / digest[:DIGITS] / NAME
        if not is_final(file):
            arguments["watched"] |= {str(module): state_of(module) for module in code.files}
            due.setdefault(file, (recording.name, file, arguments))
    hashes.save()
    return files, due


def _spot_all(waiting: list[Work], cores: int) -> None:
    """Each recording has its own process, so that even a crash of the decoder does not affect the others."""
    if waiting:
        import_module("mer_prep.stages.spot")  # once, before the processes are forked
        gc.freeze()  # otherwise each process's garbage collector would touch, and so copy, the libraries' objects
    context, count = multiprocessing.get_context("fork"), len(waiting)
    running: dict[int, tuple[Any, Path]] = {}  # by the line of its progress bar
    try:
        while waiting or running:
            while waiting and len(running) < cores:
                (name, file, arguments), line = waiting.pop(0), min(set(range(len(running) + 1)) - running.keys())
                title = f"{name} ({count - len(waiting)} of {count})" if count > 1 else name
                file.unlink(missing_ok=True)  # it holds the problem of an earlier attempt
                process = context.Process(target=_spot_one, args=(title, file, arguments, line))
                process.start()
                running[line] = process, file
            ended = wait([process.sentinel for process, _ in running.values()])
            for line in [line for line, (process, _) in running.items() if process.sentinel in ended]:
                process, file = running.pop(line)
                process.join()
                for partial in file.parent.glob(".*.partial"):  # left by a killed process
                    partial.unlink(missing_ok=True)
                if not file.exists():
                    ending = f"its process ended with exit code {process.exitcode}"
                    write_problem(file, f"{ending}. It may have run out of memory. Try again with fewer --cores.")
    finally:
        for process, _ in running.values():
            process.kill()


def _spot_one(title: str, file: Path, arguments: dict[str, Any], line: int) -> None:
    from mer_prep.stages.spot import spot_recording

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends its processes itself
    keep_freed_memory()
    command = os.getppid()

    def progress(frames: int, total: int | None) -> None:
        if os.getppid() != command:  # the command was killed
            sys.exit(1)
        show(frames, total)

    try:
        with showing_progress(title, line) as show:
            spot_recording(file, progress, **arguments)
    except InputError as error:
        write_problem(file, str(error))
    except Exception as error:
        traceback.print_exc()
        write_problem(file, f"{type(error).__name__}: {error}")
