"""Tables of text as a terminal, Markdown, LaTeX or a spreadsheet takes them. Any text in a cell stays text."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

Rows = Sequence[Sequence[str]]

LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after a row's end they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def text_table(rows: Rows, notes: Sequence[str] = ()) -> str:
    """The first row is the header, here and below."""
    cells = [[_one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return _join([*lines, *map(_one_line, notes)])


def markdown_table(rows: Rows, notes: Sequence[str] = ()) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", _one_line(text))

    header, *body = (f"| {' | '.join(map(escape, row))} |" for row in rows)
    return _join([header, "|" + "---|" * len(rows[0]), *body, *(f"\n{escape(note)}" for note in notes)])


def latex_table(rows: Rows, notes: Sequence[str] = ()) -> str:
    def escape(text: str) -> str:
        return "".join(LATEX.get(character, character) for character in _one_line(text))

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return _join([*lines, r"\end{tabular}", *(f"\n{escape(note)}" for note in notes)])


def csv_table(records: Sequence[dict[str, Any]]) -> str:
    """Numbers stay numbers. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    file = io.StringIO()
    rows = [list(records[0]), *(record.values() for record in records)]
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a text either.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([cell(value) for value in row] for row in rows)
    return file.getvalue()


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _join(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
