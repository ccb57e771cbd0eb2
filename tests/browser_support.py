"""Headless Chromium, with no network."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=offline)


def printed(page):
    """The text of each A4 page, and the file's size."""
    content = page.pdf(format="A4")
    sheets = pytest.importorskip("pypdfium2").PdfDocument(content)
    return [each.get_textpage().get_text_range() for each in sheets], len(content)


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
