"""Fill a template, and write the page as it is made, so that it never has to fit in memory."""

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
    environment.get_template(template).stream(**values).dump(output, "utf-8")
