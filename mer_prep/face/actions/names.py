"""Each action unit's name in FACS, and how far the shipped model can be trusted on it."""

from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    f1: float  # on the real clips of docs/action-units.md


UNIT_TABLE = {
    1: Unit("inner brow raiser", float("nan")),
    2: Unit("outer brow raiser", float("nan")),
    4: Unit("brow lowerer", float("nan")),
    5: Unit("upper lid raiser", float("nan")),
    6: Unit("cheek raiser", float("nan")),
    7: Unit("lid tightener", float("nan")),
    9: Unit("nose wrinkler", float("nan")),
    10: Unit("upper lip raiser", float("nan")),
    12: Unit("lip corner puller", float("nan")),
    14: Unit("dimpler", float("nan")),
    15: Unit("lip corner depressor", float("nan")),
    17: Unit("chin raiser", float("nan")),
}
