"""Cells of action units, against the real sheets and the counts that CD6ME publishes for them."""

import csv
import re

import pytest

from mer_cache._shared.action_units import UNITS, parse_units

# The real cells that hold a number which is not a unit of that clip.
WITH_REMARKS = {
    "subject do 2x  R2(C and then B)": None,
    "(1B+2A)or(loses AU4)": {1, 2},
    "(loses 1+2) or (4(B/C))": {4},
}


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("units", "cells"),
    [
        (
            {4, 7},
            ["4+7", "AU4+AU7", "au04 au07", "AU4AU7", "4, 7", "4;7", "4 7", "4-7", "[4, 7]", "4 and 7", "AU 4 & 7"],
        ),
        ({4, 7}, ["L4B+7R", "4or7", "(4/7)", "4(B/C)+ref(7A)", "A/L4+glare+7", "AU4_AU7", "AUs 4, 7", "4\uff0b7"]),
        ({4, 7}, ["AU4 brow lowerer, AU7 lid tightener", "4 (frames 12, 14) + 7", "left 4+7 at 12", "4+7 x2"]),
        ({4}, ["4.0", " 4 ", "4?", "AU4L", "4 (not 7)"]),
        ({30, 39, 58}, ["ADR30+AD39+M58"]),
        (set(), ["0", "AU0"]),
        (
            None,
            [None, "", "?", "nan", "N/A", "-", "-1", "soft focus", "see frame 12", "2x", "1423", "4.7", "2024-04-07"],
        ),
    ],
)
def test_what_people_type(units, cells):
    assert {cell: parse_units(cell) for cell in cells} == dict.fromkeys(cells, units)


def test_every_real_cell_gives_its_numbers(shared):
    for cell in {row["text"] for row in rows_of(shared / "au/au_strings.csv")}:
        numbers = {int(number) for number in re.findall(r"\d+", cell)}
        assert parse_units(cell) == WITH_REMARKS.get(cell, numbers or None), cell


def test_the_flags_of_megc2019(shared):
    for row in rows_of(shared / "au/megc2019_au_labels.csv"):
        assert parse_units(row["au_text"]) & set(UNITS) == {unit for unit in UNITS if row[f"AU{unit}"] == "1"}


@pytest.mark.parametrize(
    ("sheet", "published", "excess"),
    [
        ("mmew", [50, 41, 109, 70, 10, 47, 8, 38, 37, 17, 6, 11], {}),
        ("casme3", [153, 128, 274, 44, 8, 27, 50, 10, 15, 193, 6, 20], {}),
        # CD6ME's authors chose one alternative in five cells.
        ("samm", [6, 18, 23, 10, 3, 46, 5, 6, 28, 13, 4, 6], {6: 2, 12: 2, 17: 1}),
    ],
)
def test_the_counts_of_cd6me(shared, sheet, published, excess):
    assert counts_in(shared, sheet) == [n + excess.get(unit, 0) for unit, n in zip(UNITS, published, strict=True)]


def test_the_counts_of_casme2_are_within_one_of_cd6me(shared):
    published = [26, 22, 130, 2, 13, 39, 13, 16, 34, 27, 16, 25]
    assert counts_in(shared, "casme2-2014") == pytest.approx(published, abs=1)


def counts_in(shared, sheet):
    cells = [row for row in rows_of(shared / "au/au_strings.csv") if row["sheet"] == sheet]
    return [sum(int(row["rows"]) for row in cells if unit in (parse_units(row["text"]) or ())) for unit in UNITS]
