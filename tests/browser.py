"""Open pages in Chromium. A test file imports the fixtures `chromium` and `visit`."""

import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP = {"viewport": {"width": 1100, "height": 700}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def chromium():
    """A function that gives the tab of the phone or of the desktop, and a list of the faults in both.

    The tests share these tabs, because a new one costs a second.
    """
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if not path:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs Chromium on the PATH")
    faults = []

    @cache
    def tab(phone):
        page = browser.new_page(**PHONE if phone else DESKTOP)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield tab, faults


@pytest.fixture
def visit(chromium):
    """A function that opens a file in place of the last one. A script's error or a network request fails the test."""
    tab, faults = chromium
    faults.clear()

    def open_page(file, address="", phone=False, color_scheme="light", reduced_motion="no-preference"):
        page = tab(phone)
        page.goto("about:blank")  # or a new address in the same file would not load it again
        page.mouse.move(0, 0)
        page.emulate_media(color_scheme=color_scheme, reduced_motion=reduced_motion)
        page.goto(file.as_uri() + (address and f"#{address}"))
        return page

    yield open_page
    assert not faults
