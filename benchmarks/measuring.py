"""Time a call, and gather figures into a table."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The result of a call, and its CPU time in milliseconds."""
    start = time.process_time()
    result = function(*arguments)
    return result, 1000 * (time.process_time() - start)


def length(field: np.ndarray) -> np.ndarray:
    return np.linalg.norm(field, axis=-1)


class Table:
    """Each cell is the mean of the figures added to it, or their largest if its column is called "worst ..."."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, row: str, figures: dict[str, Any]) -> None:
        for column, figure in figures.items():
            self.cells[row][column].append(float(figure))

    def __getitem__(self, place: tuple[str, str]) -> float:
        row, column = place
        return float((np.max if column.startswith("worst") else np.mean)(self.cells[row][column]))

    def show(self) -> None:
        columns = list(dict.fromkeys(column for cells in self.cells.values() for column in cells))
        lines = [["", *columns], ["---"] * (1 + len(columns))]
        for row, cells in self.cells.items():
            lines.append([row, *(f"{float(f'{self[row, c]:.3g}'):g}" if c in cells else "" for c in columns)])
        print(f"\n### {self.title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
