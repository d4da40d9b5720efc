"""Find a workbook's formulas that have no saved value, which calamine reads as empty cells or as 0."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

Place = tuple[str, int, int]  # a worksheet's title, and a row and column from 0

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def unsaved_formulas(path: Path) -> list[Place]:
    """A script writes such formulas, and they stay so until a spreadsheet program has saved the file."""
    try:
        with ZipFile(path) as book:
            return list(_in_ods(book) if "content.xml" in book.namelist() else _in_xlsx(book))
    except (BadZipFile, KeyError, ValueError, ElementTree.ParseError):  # an .xls is no archive
        return []


def _in_xlsx(book: ZipFile) -> Iterator[Place]:
    workbook = ElementTree.fromstring(book.read("xl/workbook.xml"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    # XlsxWriter stores 0 for each formula, and asks for all to be calculated when the file is opened.
    stale = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in workbook.iterfind("{*}calcPr"))
    for sheet in workbook.iterfind(".//{*}sheet"):
        target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
        xml = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
        if not re.search(rb"<(\w+:)?f[\s/>]", xml):
            continue
        number = 0
        for row in ElementTree.fromstring(xml).iterfind(".//{*}row"):
            number, column = int(row.get("r", number + 1)), 0
            for cell in row:
                column = _column(cell.get("r", "")) or column + 1
                value = cell.findtext("{*}v")
                unsaved = (not value and cell.get("t") not in ("str", "inlineStr")) or (stale and value == "0")
                if unsaved and cell.find("{*}f") is not None:
                    yield sheet.get("name", ""), number - 1, column - 1


def _column(reference: str) -> int:
    """The column number of a cell reference, such as 28 for AB7."""
    letters = reference.rstrip("0123456789")
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _in_ods(book: ZipFile) -> Iterator[Place]:
    if b"formula=" not in (xml := book.read("content.xml")):
        return
    for sheet in ElementTree.fromstring(xml).iter(f"{TABLE}table"):
        number = 0
        for row in sheet.iter(f"{TABLE}table-row"):
            column = 0
            for cell in row:
                saved = len(cell) or any(key.startswith(OFFICE) and key.endswith("value") for key in cell.attrib)
                if cell.get(f"{TABLE}formula") and not saved:
                    yield sheet.get(f"{TABLE}name", ""), number, column
                column += int(cell.get(f"{TABLE}number-columns-repeated", 1))
            number += int(row.get(f"{TABLE}number-rows-repeated", 1))
