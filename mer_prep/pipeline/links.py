"""Update the links between the pages of bundles and experiments, after one of these pages is published.

The links cannot be planned. A bundle's page does not wait for training, training may fail, and another config may have
experiments on the same bundle. So the published pages are edited to match the pages that exist.
"""

from contextlib import suppress
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.pipeline.publishing import publish, read_receipt
from mer_prep.report.related import Pages, read_pages, related


def link_pages() -> None:
    pages = read_pages()
    for page, element in pages.items():
        if element[0] != _current(page, pages) and (digest := read_receipt(page).digest):
            with suppress(InputError):  # the user has edited the page, or another job has just replaced it
                publish(page, digest, f"{__name__}:relink", {"page": page, "digest": digest}, {})


def relink(page: Path, digest: str, output: str) -> None:
    """Copy a page with its current links. It looks at the pages again, because `publish` now holds the page's lock."""
    if (receipt := read_receipt(page)).digest != digest or not receipt.is_whole():
        raise InputError(f"{page} has changed.")
    pages = read_pages()
    Path(output).write_bytes(page.read_bytes().replace(pages[page][0].encode(), _current(page, pages).encode(), 1))


def _current(page: Path, pages: Pages) -> str:
    return related(page.parent.name, pages[page]["bundle"], pages[page]["digest"], pages)
