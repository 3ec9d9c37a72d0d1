"""Headless Chromium, for the pages that open from a file."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_PATIENCE = 120_000
"""Milliseconds to wait for a page. It only ends a test that has failed, so no busy machine should reach it."""


@contextmanager
def chromium():
    """A browser context, whose pages share their storage."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed: put `chromium` on the PATH")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=path).new_context()
        context.set_default_timeout(_PATIENCE)
        yield context


def until_ready(page):
    """Wait out the moment in which a labelling page's new screen takes no answer."""
    page.evaluate("new Promise((done) => setTimeout(done, state.readyAt - performance.now() + 5))")
