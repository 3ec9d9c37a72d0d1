"""Headless Chromium, for the pages that open from a file."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed: put `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def until_ready(page):
    """Wait out the moment in which a labelling page's new screen takes no answer."""
    page.evaluate("new Promise((done) => setTimeout(done, state.readyAt - performance.now() + 5))")
