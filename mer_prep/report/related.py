"""The element that links a bundle's page to the pages of its experiments, and those pages to the bundle's.

The element names the bundle and its digest. It links only to pages that exist and that name the same two.
"""

import html
import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from mer_prep.pipeline.paths import RESULTS

# For each folder of pages, the folder that it links to, and the words before the links.
RELATED = {"bundles": ("experiments", "Experiments on this bundle:"), "experiments": ("bundles", "The bundle's clips:")}
ELEMENT = re.compile(r'<nav id="related" data-bundle="(?P<bundle>[^"]*)" data-digest="(?P<digest>\w*)">.*?</nav>')

Pages = dict[Path, re.Match[str]]


def read_pages() -> Pages:
    """The element of each page in the results folder."""
    pages = {}
    for page in sorted(page for folder in RELATED for page in (RESULTS / "reports" / folder).glob("*.html")):
        with page.open(encoding="utf-8", errors="replace") as file:
            header = "".join(takewhile(lambda line: not line.startswith("</header>"), file))
        if found := ELEMENT.search(header):
            pages[page] = found
    return pages


def related(folder: str, bundle: str, digest: str, pages: Pages) -> str:
    """The element for a page in `folder`. The config allows no character in a bundle's name that needs escaping."""
    target, words = RELATED[folder]
    links = [
        f'<a href="../{target}/{quote(page.name)}">{html.escape(page.stem)}</a>'
        for page, found in pages.items()
        if (page.parent.name, found["bundle"], found["digest"]) == (target, bundle, digest)
    ]
    text = " ".join([words, *links]) if links else ""
    return f'<nav id="related" data-bundle="{bundle}" data-digest="{digest}">{text}</nav>'
