"""The app in a real Chromium.

    def test_it(visit):                      # the shared app, with four real tokenizers
        page = visit(tab="chat", t=[SMOL])   # keywords are the URL's state; each call is a visitor

    def test_other(visit, start_app):
        server = start_app("--public", env={"TOKLAB_TOKENIZERS": "bytes"})   # stops with the test
        page = visit(server, width=390, dark=True)

A page has the owner's key, if its server has one, unless it is visited with `owner=False`.
A test fails if one of its pages logs an error or asks another host for anything. `page.problems`
lists them, and a test that provokes one on purpose clears it. TOKLAB_CHROMIUM names the browser.
"""

import contextlib
import os
import shutil
from urllib.parse import urlencode, urlsplit

import pytest

from tests.support.resources import GPT2, MBERT, SMOL, XLMR, unavailable
from tests.support.serving import serving

PATIENCE = 90_000


@pytest.fixture(scope="module")
def browser():
    """For a module at a time: Playwright's event loop would be in the way of other tests."""
    from playwright.sync_api import expect, sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
    path = os.getenv("TOKLAB_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not path:
        unavailable("Chromium is not on PATH and TOKLAB_CHROMIUM does not name it")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def app(tmp_path_factory, real):
    for source in (GPT2, SMOL, XLMR, MBERT):
        real(source)
    env = {"TOKLAB_TOKENIZERS": ",".join((GPT2, SMOL, XLMR, MBERT))}
    with serving(tmp_path_factory.mktemp("app"), env=env) as server:
        yield server


@pytest.fixture
def start_app(tmp_path_factory):
    with contextlib.ExitStack() as running:
        yield lambda *arguments, env=None: running.enter_context(
            serving(tmp_path_factory.mktemp("app"), *arguments, env=env)
        )


@pytest.fixture
def new_page(browser):
    """A blank, watched page in a browser profile of its own."""
    pages = []

    def make(*, width=1280, height=900, dark=False, **options):
        page = browser.new_context(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            **options,
        ).new_page()
        page.context.set_default_timeout(PATIENCE)
        page.problems = problems = []
        page.on("pageerror", lambda error: problems.append(f"uncaught: {error}"))
        page.on("dialog", lambda dialog: (problems.append("a script ran"), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda asked: _is_outside(asked.url) and problems.append(asked.url))
        pages.append(page)
        return page

    yield make
    problems = [problem for page in pages for problem in page.problems]
    for page in pages:
        page.context.close()
    assert not problems


@pytest.fixture
def visit(new_page, request):
    def go(server=None, *, owner=True, width=1280, height=900, dark=False, **state):
        server = server or request.getfixturevalue("app")
        page = new_page(width=width, height=height, dark=dark)
        key = {"key": server.key} if owner and server.key else {}
        page.goto(f"{server.url}#{urlencode(key | state, doseq=True)}")
        page.locator(f"#tl-tab-{state.get('tab', 'playground')}").wait_for()
        return page

    return go


def _is_outside(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and parts.hostname not in ("127.0.0.1", "localhost")
