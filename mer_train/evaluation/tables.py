"""Tables for a terminal, Markdown or LaTeX. Special characters in a cell are escaped."""

import re
from collections.abc import Sequence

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
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return _join([*lines, *map(one_line, notes)])


def markdown_table(rows: Rows, notes: Sequence[str] = ()) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", one_line(text))

    header, *body = (f"| {' | '.join(map(escape, row))} |" for row in rows)
    return _join([header, "|" + "---|" * len(rows[0]), *body, *(f"\n{escape(note)}" for note in notes)])


def latex_table(rows: Rows, notes: Sequence[str] = ()) -> str:
    def escape(text: str) -> str:
        return "".join(LATEX.get(character, character) for character in one_line(text))

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return _join([*lines, r"\end{tabular}", *(f"\n{escape(note)}" for note in notes)])


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _join(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
