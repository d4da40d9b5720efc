"""What clips cost when they are stored in one long video, beside the same clips cut out beforehand."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks.material import Material, recorded
from benchmarks.measuring import Table
from benchmarks.projects import run_workflow

RATE, PART, PARTS = 25, 750, 40  # 20 minutes, as 40 times the same 30 seconds
CLIPS, LENGTH = 200, 13
ONSETS = [150 * clip + 7 * (clip % 15) for clip in range(CLIPS)]


def run(material: Material) -> None:
    film = next(material.films(clips=1, frames=70))
    shown = [recorded(film, number) for number in film.take.numbers]
    frames = ([*shown, *shown[::-1]] * PART)[:PART]
    table = Table(f"{CLIPS} clips of {LENGTH} frames, from H.264 at 640×480 to a flow bundle")
    for gap in (None, 50, 250):
        with TemporaryDirectory() as name:
            (root := Path(name, "clips")).mkdir()
            rows = _cut_out(root, frames) if gap is None else _in_one(root, frames, gap)
            (root / "clips.csv").write_text("\n".join(["subject,clip,path,onset,apex,offset", *rows]))
            row = "cut out" if gap is None else f"in one video, a key frame in {gap}"
            table.add(row, run_workflow(Path(name), material, {"flow": {}}))
    table.show()


def _cut_out(root: Path, frames: Sequence[np.ndarray]) -> list[str]:
    for start in {onset % PART for onset in ONSETS}:
        _encode(root / f"from-{start}.mp4", frames[start : start + LENGTH], LENGTH)
    for onset in ONSETS:
        shutil.copyfile(root / f"from-{onset % PART}.mp4", root / f"{onset}.mp4")
    return [f"p,{onset},{onset}.mp4,0,{LENGTH // 2},{LENGTH - 1}" for onset in ONSETS]


def _in_one(root: Path, frames: Sequence[np.ndarray], gap: int) -> list[str]:
    _encode(root / "part.mp4", frames, gap)
    repeat(root / "part.mp4", root / "long.mp4", PARTS, PART / RATE)
    return [f"p,{onset},long.mp4,{onset},{onset + LENGTH // 2},{onset + LENGTH - 1}" for onset in ONSETS]


def repeat(video: Path, joined: Path, times: int, seconds: float) -> None:
    """A video that lasts `seconds`, several times in a row and without encoding it again."""
    with av.open(str(joined), "w") as whole:
        for index in range(times):
            with av.open(str(video)) as part:
                source = part.streams.video[0]
                stream = whole.streams.video[0] if index else whole.add_stream_from_template(source)
                for packet in (packet for packet in part.demux(source) if packet.size):
                    shift = round(index * seconds / packet.time_base)
                    packet.pts, packet.dts, packet.stream = (packet.pts or 0) + shift, (packet.dts or 0) + shift, stream
                    whole.mux(packet)


def _encode(path: Path, frames: Sequence[np.ndarray], gap: int) -> None:
    """With x264's defaults, apart from the `gap` between key frames."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", RATE, {"g": str(gap)}, height=frames[0].shape[0], width=frames[0].shape[1])
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode(None))
