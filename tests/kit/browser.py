"""Real Chromium, driven by Playwright. A test asks for the `page` fixture."""

import shutil

import pytest

from kit.tools import missing, needs_packages

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    needs_packages("playwright")
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        missing("chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A tab that lists what it asked for in `page.requested`. A script error or a dialog fails the test."""
    context = browser.new_context(viewport={"width": 1200, "height": 900})
    context.set_default_timeout(120_000)
    tab, surprises = context.new_page(), []
    tab.requested = []
    tab.on("request", lambda request: tab.requested.append(request.url))
    tab.on("pageerror", surprises.append)
    tab.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
    yield tab
    context.close()
    assert surprises == []
