"""Fill a template, and write the page as it is made, so that it never has to fit in memory."""

import re
from typing import Any

import jinja2

from mer_prep.report import TEMPLATES


def write_page(template: str, output: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["address"] = address
    environment.get_template(template).stream(**values).dump(output, "utf-8")


def address(name: str) -> str:
    """A name as an element's id, which a link can use as it is. Different names get different ids.

    The escape character is `~`. With `%`, a browser would try the link both as it is and decoded, and could find
    another name.
    """
    escaped = re.sub(r"[^\w./ -]", lambda found: "".join(f"~{byte:02X}" for byte in found[0].encode()), name)
    return escaped.replace(" ", "+")
