"""Link the pages of bundles and experiments to each other, after any of them is published.

The links cannot be planned: a bundle's page does not wait for training, training may fail, and another config may have
made experiments on the same bundle. So each page has one line for its links, which is rewritten to match the pages that
exist. That line also names the version of the bundle, and only pages of the same version are linked.
"""

import html
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from mer_cache._shared.errors import InputError
from mer_prep.pipeline.paths import RESULTS
from mer_prep.pipeline.publishing import publish, read_receipt

REPORTS = RESULTS / "reports"
# For each folder of pages, the folder that it links to, and the words before the links.
RELATED = {"bundles": ("experiments", "Experiments on this bundle:"), "experiments": ("bundles", "Clips and findings:")}
LINE = re.compile(r'(<nav id="related" data-bundle="[^"]*">).*</nav>')

Lines = dict[Path, re.Match[str]]


def link_pages() -> None:
    lines = _read_lines()
    for page, line in lines.items():
        receipt = read_receipt(page)
        if receipt.digest and line[0] != _linking(page, lines):
            with suppress(InputError):  # the user has edited the page, or another job has just replaced it
                publish(page, receipt.digest, f"{__name__}:relink", {"page": page, "digest": receipt.digest}, {})


def relink(page: Path, digest: str, output: str) -> None:
    """Copy a page with its links brought up to date. `publish` holds the page's lock meanwhile."""
    if (receipt := read_receipt(page)).digest != digest or not receipt.is_whole():
        raise InputError(f"{page} has changed.")
    lines = _read_lines()
    Path(output).write_bytes(page.read_bytes().replace(lines[page][0].encode(), _linking(page, lines).encode(), 1))


def _read_lines() -> Lines:
    lines = {}
    for page in sorted(page for folder in RELATED for page in (REPORTS / folder).glob("*.html")):
        with page.open(encoding="utf-8", errors="replace") as file:
            header = "".join(takewhile(lambda line: not line.startswith("</header>"), file))
        if found := LINE.search(header):
            lines[page] = found
    return lines


def _linking(page: Path, lines: Lines) -> str:
    """The line that the page should have."""
    (folder, words), start = RELATED[page.parent.name], lines[page][1]
    related = [other for other, line in lines.items() if other.parent.name == folder and line[1] == start]
    links = "".join(f' <a href="../{folder}/{quote(other.name)}">{html.escape(other.stem)}</a>' for other in related)
    return f"{start}{words + links if related else ''}</nav>"
