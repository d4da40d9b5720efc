"""Each action unit's name in FACS, and how far the shipped model can be trusted on it."""

from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    f1: float  # on the real clips of docs/action-units.md


UNIT_TABLE = {
    1: Unit("inner brow raiser", 0.72),
    2: Unit("outer brow raiser", 0.81),
    4: Unit("brow lowerer", 0.87),
    5: Unit("upper lid raiser", 0.15),
    6: Unit("cheek raiser", 0.12),
    7: Unit("lid tightener", 0.68),
    9: Unit("nose wrinkler", 0.61),
    10: Unit("upper lip raiser", 0.47),
    12: Unit("lip corner puller", 0.61),
    14: Unit("dimpler", 0.33),
    15: Unit("lip corner depressor", 0.72),
    17: Unit("chin raiser", 0.76),
}
