"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any


def csv_table(records: Sequence[dict[str, Any]], header: Sequence[str] = ()) -> str:
    """Numbers stay numbers. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    A table that may have no records needs its `header`.
    """

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    file = io.StringIO()
    rows = [list(header or records[0]), *(record.values() for record in records)]
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a text either.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([cell(value) for value in row] for row in rows)
    return file.getvalue()
