"""What all stages that give a sequence of faces share. The faces are computed on demand and never stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mer_prep.geometry.affine import transform
from mer_prep.stages.base import GRID, Record, Stage

if TYPE_CHECKING:
    from mer_prep.datasets.clips import Clip

SAMPLED_FRAMES = 10  # a preview shows the one of these that differs most from the first


class Faces(Stage):
    gives: ClassVar[tuple[str, ...]] = ("faces",)
    axes = ("time", "y", "x", "rgb")
    units = "RGB values from 0 to 255"
    extras = GRID
    step_extras = ("frame", "head_motion", "head_pose")
    passes_on = ("visibility", "cover")

    def preview(self, record: Mapping[str, Any]) -> Any:
        import cv2

        from mer_prep.report.pictures import flicking

        faces = record["data"]
        sampled = {int(p): faces[int(p)] for p in np.unique(np.linspace(0, len(faces) - 1, SAMPLED_FRAMES).astype(int))}
        furthest = max(sampled, key=lambda position: cv2.norm(sampled[0], sampled[position], cv2.NORM_L1))
        return flicking(sampled[0], sampled[furthest], f"frame {record['frame'][furthest]}")


class Steps(Sequence[Any]):
    """Like an array with an entry for each frame, but each entry is computed on demand."""

    def __init__(self, count: int, make: Callable[[int], Any]) -> None:
        self._positions, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self._make(self._positions[index])
        if isinstance(index, slice):
            return np.array([self._make(position) for position in self._positions[index]])
        return np.asarray(self)[index]

    def __iter__(self) -> Iterator[Any]:
        return map(self._make, self._positions)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        whole = np.empty(self.shape, dtype or np.asarray(self[0]).dtype)
        for position, entry in enumerate(self):
            whole[position] = entry
        return whole

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *np.shape(self[0]))


def read_faces(record: Mapping[str, Any], positions: Sequence[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The faces at `positions` (by default all) and their visibility. Reading both together warps each face once."""
    data, visibility = record["data"], record["visibility"]
    positions = range(len(data)) if positions is None else positions
    faces, seen = np.empty((len(positions), *data.shape[1:]), np.uint8), []
    for index, position in enumerate(positions):
        faces[index] = data[position]
        seen.append(visibility[position])
    return faces, np.array(seen)


def regridded(record: Mapping[str, Any], to_old: np.ndarray) -> Record:
    """The `GRID` extras of a record, for a new grid. `to_old` maps the new grid's pixels to the old grid."""
    landmarks = transform(np.linalg.inv(to_old), record["landmarks"]).astype(np.float32)
    return {"to_source": record["to_source"] @ to_old, "landmarks": landmarks}


def raw_frames(clip: "Clip", last: int | None) -> dict[str, Any]:
    """The arguments of `Frames`, from the onset to `last`."""
    assert clip.path
    if clip.files is None:
        source: object = clip.path
    else:
        source = [(n, clip.path / name) for n, name in clip.files.items() if last is None or n <= last]
    return {"source": source, "onset": clip.onset, "offset": last}
