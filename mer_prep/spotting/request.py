"""What the spotting of a recording depends on, for the command and for the workflow. It imports nothing heavy."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mer_cache._shared.errors import InputError
from mer_cache._shared.hashes import digest
from mer_cache._shared.plugins import check_call, module_of
from mer_cache._shared.weights import Weights
from mer_prep.datasets.clips import FaceChoice
from mer_prep.datasets.numbering import list_frames
from mer_prep.datasets.recordings import Recording
from mer_prep.face.actions import SHIPPED_WEIGHTS
from mer_prep.face.detectors.registry import METHODS
from mer_prep.pipeline.file_hashes import FileHashes

AFFECTS_RESULTS = False  # the stage's arguments are hashed by their values


class Spotting(NamedTuple):
    """How to spot. `spotter` is a user's own function with its `settings`, and `folder` holds the weights."""

    folder: Path
    face: FaceChoice | None = None
    spotter: str | None = None
    settings: Mapping[str, Any] = {}

    def check(self) -> None:
        if self.spotter:
            check_call(self.spotter, list(self.settings), "frames, their rate")
        elif self.settings:
            raise InputError("only a spotter of your own takes settings. Name its method, or remove the settings.")

    @property
    def weights(self) -> list[Weights]:
        return METHODS["mesh"].weights(self.folder)

    @property
    def own_modules(self) -> tuple[str, ...]:
        return (module_of(self.spotter),) if self.spotter else ()

    @property
    def files(self) -> dict[str, Path]:
        """The settings that name a file, such as a checkpoint. The file's contents are hashed too."""
        texts = {key: value for key, value in self.settings.items() if isinstance(value, str)}
        return {key: Path(text) for key, text in texts.items() if os.path.isfile(text)}  # noqa: PTH113 - takes any text

    def request(self, recording: Recording, hashes: FileHashes, how: Any) -> tuple[str, dict[str, Any]]:
        """The digest of the work, and the arguments of `spot_recording`. `how` identifies the code and weights."""
        source = source_of(recording)
        given: dict[str, Any] = {"source": source, "fps": recording.fps, "face": self.face}
        given |= {"spotter": self.spotter, "settings": dict(self.settings)}
        watched: dict[str, str | None] = {}
        identity = digest([hashes.identify([given, self.files, SHIPPED_WEIGHTS], watched), how])
        given["source"] = [(n, str(file)) for n, file in source] if isinstance(source, list) else str(source)
        return identity, given | {"weights": [str(file.path) for file in self.weights], "watched": watched}


def source_of(recording: Recording) -> Path | list[tuple[int, Path]]:
    """The recording's video file, or the number and file of each of its frames."""
    assert recording.path
    if not recording.path.is_dir():
        return recording.path
    if not recording.fps:
        raise InputError(f"{recording.path} is a folder of frames, so give its frame rate with --fps or the key `fps`.")
    return [(number, recording.path / name) for number, name in list_frames(recording.path).items()]


def described(recording: Recording, file: Path | None) -> dict[str, Any]:
    """A recording as `write_outputs` takes it, with its `file` in the store."""
    about = {"subject": recording.subject, "name": recording.name, "fps": recording.fps}
    return about | {"path": str(recording.path and recording.path.absolute()), "file": str(file)}
