"""The spotter on recordings whose events are known, beside He's: its F1, its CPU time and its memory."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.long_video import repeat
from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import cost
from benchmarks.recordings import ScannedRecording, course, write_video
from benchmarks.scanned import EYE_DISTANCE, load_head
from mer_prep.api import open_video, spot
from mer_prep.datasets.synthetic.actions import expression_field
from mer_prep.face.scheme import eye_distance
from mer_prep.geometry.affine import pixel_grid
from mer_prep.spotting.events import Event, type_of
from mer_prep.spotting.scoring import Interval, any_hit, by_type

SECONDS = 30
RATES = {30: 14, 25: 4, 60: 2, 200: 1}  # frames a second, and the recordings at that rate
ADDED = [(1, 2), (4,), (12,), (6, 12), (9, 10), (4, 9), (2,), (10,)]
SIZES, PASSES = (1, 2, 3, 5), 3  # in pixels of a face whose eyes are `EYE_DISTANCE` apart
REPOSITORY = Path(__file__).resolve().parents[1]


def run(material: Material) -> None:
    if material.still:
        added_events(material, material.still)
    if not material.head:
        print("\nSpotting on solid heads needs --head.")
        return
    with TemporaryDirectory() as name:
        for fps in RATES:
            solid_heads(material, Path(name), fps)
        memory(material, Path(name, "30-0.mp4"))


def solid_heads(material: Material, folder: Path, fps: int) -> None:
    """The spotter's constants were chosen on the faces with odd indices. He's runs only at 30 frames a second."""
    assert material.head
    head, faces = load_head(material.head), material.faces[::2]
    found: dict[str, list[Interval]] = defaultdict(list)
    costs = Table(f"The whole command at {fps} frames a second")
    for index in range(RATES[fps]):
        person = faces[(fps + index) % len(faces)]
        recording = ScannedRecording(head, person, material.seed + 100 * fps + index, SECONDS, fps)
        video = folder / f"{fps}-{index}.mp4"
        write_video(video, recording.frames(), fps, quality=(23, 20, 26)[index % 3], gop=(2 * fps, 250)[index % 2])
        found["true"] += [Interval(video.name, event.onset, event.offset, event.type) for event in recording.events]
        for row, (spans, figures) in {
            "ours": _ours(material, video),
            **({"He's": _hes(video)} if fps == 30 else {}),
        }.items():
            found[row] += [Interval(video.name, *span, type_of((span[1] - span[0]) / fps)) for span in spans]
            costs.add(row, {"CPU ms a frame": 1000 * figures["CPU s"] / recording.count})
    table = Table(f"Solid heads at {fps} frames a second, by the MEGC rule")
    for row in costs.cells:
        for kind, counts in by_type(found[row], found["true"], any_hit).items():
            table.add(
                f"{row}, {kind}", {"true": counts.true, "spotted": counts.spotted, "hit": counts.tp, "F1": counts.f1}
            )
    table.show()
    costs.show()


def memory(material: Material, video: Path) -> None:
    table = Table("One recording, repeated")
    for minutes in (1, 60):
        repeat(video, joined := video.with_stem(f"{minutes}-minutes"), minutes * 60 // SECONDS, SECONDS)
        table.add(f"{minutes} min", _ours(material, joined)[1])
    table.show()


def added_events(material: Material, video: Path) -> None:
    """Micro events are warped into a real video, wherever nothing is reported without them."""
    opened = open_video(video)
    frames, fps = list(opened), opened.fps or 30
    plain = spot(frames, fps, weights=material.weights, progress=False)
    print(f"\nWithout added events: {[(*event[:3], round(event.score, 2)) for event in plain.events]}")
    print(f"Blinks: {[blink[:2] for blink in plain.blinks]}. Unseen: {plain.unseen}")
    known, table = [_interval(event) for event in plain.events], Table("Micro events that were added to a real video")
    for size in SIZES:
        totals = np.zeros(4)
        for seed in range(PASSES):
            true: list[Interval] = []
            warped = _warped(material, frames, fps, size, known, true, material.seed + seed)
            found = [_interval(event) for event in spot(warped, fps, weights=material.weights, progress=False).events]
            counts = by_type(found, true, any_hit)
            others = [new for new in found if not any(_touch(new, old) for old in (*true, *known))]
            totals += len(true), counts["micro"].tp, counts["any type"].tp, len(others)
        table.add(f"{size} px", dict(zip(("added", "hit as micro", "hit", "new and false"), totals, strict=True)))
    table.show()


def _warped(
    material: Material,
    frames: Sequence[np.ndarray],
    fps: float,
    size: float,
    known: Sequence[Interval],
    true: list[Interval],
    seed: int,
) -> Iterator[np.ndarray]:
    """Adds each event to `true`."""
    rng, grid, done = np.random.default_rng(seed), pixel_grid(frames[0].shape), 0
    while True:
        onset, length = done + round(fps * rng.uniform(0.6, 2.5)), int(fps * rng.uniform(0.3, 0.5))
        event = Interval("", onset, onset + length, "micro")
        yield from frames[done:onset]
        if event.offset >= len(frames):
            yield from frames[onset:]
            return
        done = onset
        if not any(_touch(event, other) for other in known):
            points = material.mesh(frames[onset]).points
            peak, apex = size * eye_distance(points) / EYE_DISTANCE, round(length * rng.uniform(0.25, 0.6))
            field = expression_field(grid.shape, points, ADDED[rng.integers(len(ADDED))], peak, rng)
            for frame, strength in zip(frames[onset:], course(rng, length, 0, apex, apex, length), strict=False):
                yield cv2.remap(
                    frame, (grid - strength * field).astype("f"), None, cv2.INTER_LANCZOS4, None, cv2.BORDER_REPLICATE
                )
            true.append(event)
            done = event.offset


def _interval(event: Event) -> Interval:
    return Interval("", event.onset, event.offset, event.type)


def _touch(first: Interval, second: Interval) -> bool:
    return first.onset <= second.offset and second.onset <= first.offset


def _ours(material: Material, video: Path) -> tuple[list[tuple[int, int]], dict[str, float]]:
    out, start = video.with_suffix(""), "from mer_prep.cli import main; main()"
    figures = cost(REPOSITORY, "-c", start, "spot", str(video), f"--out={out}", f"--weights={material.weights}")
    return _spans(out / "events.csv"), figures


def _hes(video: Path) -> tuple[list[tuple[int, int]], dict[str, float]]:
    out = video.with_suffix(".csv")
    start = f"import runpy, sys; sys.stdout = open({str(out)!r}, 'w')"
    start += "; runpy.run_module('benchmarks.he_spotter', run_name='__main__'); sys.stdout.flush()"
    figures = cost(REPOSITORY, "-c", start, str(video))
    return _spans(out), figures


def _spans(table: Path) -> list[tuple[int, int]]:
    with table.open(newline="") as file:
        return [(int(row["onset"]), int(row["offset"])) for row in csv.DictReader(file)]
